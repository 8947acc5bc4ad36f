"""Small configurations of Transformers' models, with random weights."""

from typing import Any

import numpy as np
import transformers

from .trial import Case, floats, tokens

TITLE = "Transformers"
PADDED = {"input_ids": tokens(2, 12), "attention_mask": np.array([[1] * 12, [1] * 9 + [0] * 3])}
TRANSLATION = PADDED | {"decoder_input_ids": tokens(2, 5)}
IMAGES = {"pixel_values": floats(2, 3, 32, 32)}
WAVES = {"input_values": floats(2, 800)}

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ENCODER = SIZES | {"intermediate_size": 64}
VOCABULARY = {"vocab_size": 64, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
TEXT = ENCODER | VOCABULARY
DECODER = TEXT | {"num_key_value_heads": 2, "head_dim": 8}
EXPERTS = DECODER | {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
VISION = ENCODER | {"image_size": 32, "patch_size": 8}
AUDIO = ENCODER | {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 16}
T5 = VOCABULARY | {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4}
BART = VOCABULARY | {"d_model": 32, "decoder_start_token_id": 1}
for side in ("encoder", "decoder"):
    BART |= {f"{side}_layers": 2, f"{side}_attention_heads": 4, f"{side}_ffn_dim": 64}


def case(
    name: str, inputs: dict[str, Any], sizes: dict[str, Any], training: bool = False, **more: Any
) -> Case:
    def build() -> Any:
        kind = getattr(transformers, name)
        return kind(kind.config_class(**sizes, **more)).train(training)

    return Case(build, kwargs=inputs)


STANDARD: list[tuple[str, dict[str, Any], dict[str, Any]]] = [
    ("AlbertModel", PADDED, TEXT),
    ("BertForMaskedLM", PADDED, TEXT),
    ("DebertaV2Model", PADDED, TEXT),
    ("ElectraForPreTraining", PADDED, TEXT),
    ("ModernBertModel", PADDED, TEXT | {"cls_token_id": 1, "sep_token_id": 2}),
    ("RobertaForSequenceClassification", PADDED, TEXT),
    ("BloomForCausalLM", PADDED, SIZES | VOCABULARY),
    ("FalconForCausalLM", PADDED, SIZES | VOCABULARY),
    ("Gemma3ForCausalLM", PADDED, DECODER),
    ("GPT2LMHeadModel", PADDED, SIZES | VOCABULARY),
    ("GPTNeoXForCausalLM", PADDED, TEXT),
    ("LlamaForCausalLM", PADDED, DECODER),
    ("MambaForCausalLM", PADDED, VOCABULARY | {"hidden_size": 32, "num_hidden_layers": 2}),
    ("MistralForCausalLM", PADDED, DECODER | {"sliding_window": 4}),
    ("OPTForCausalLM", PADDED, SIZES | VOCABULARY | {"ffn_dim": 64}),
    ("Phi3ForCausalLM", PADDED, DECODER),
    ("Qwen3ForCausalLM", PADDED, DECODER),
    ("GptOssForCausalLM", PADDED, DECODER | {"num_local_experts": 4, "num_experts_per_tok": 2}),
    ("MixtralForCausalLM", PADDED, DECODER),
    ("Qwen3MoeForCausalLM", PADDED, EXPERTS | {"num_experts": 8}),
    ("SwitchTransformersModel", TRANSLATION, T5 | {"num_decoder_layers": 2, "num_experts": 16}),
    ("BartForConditionalGeneration", TRANSLATION, BART),
    ("MarianMTModel", TRANSLATION, BART),
    ("T5ForConditionalGeneration", TRANSLATION, T5),
    ("CLIPModel", PADDED | IMAGES, {"text_config": TEXT, "vision_config": VISION}),
    ("ConvNextModel", IMAGES, {"hidden_sizes": [8, 16, 24, 32], "depths": [1, 1, 1, 1]}),
    ("Dinov2Model", IMAGES, SIZES | {"image_size": 32, "patch_size": 8}),
    ("SegformerForSemanticSegmentation", IMAGES, {"depths": [1, 1, 1, 1]}),
    ("SiglipVisionModel", IMAGES, VISION),
    ("ViTForImageClassification", IMAGES, VISION),
    ("ViTMAEForPreTraining", IMAGES, VISION | {"decoder_num_hidden_layers": 1}),
    ("HubertModel", WAVES, AUDIO),
    ("Wav2Vec2ForCTC", WAVES, AUDIO),
    (
        "WhisperForConditionalGeneration",
        {"input_features": floats(2, 80, 20), "decoder_input_ids": tokens(2, 5)},
        BART | {"max_source_positions": 10},
    ),
]
CASES = {name: case(name, inputs, sizes) for name, inputs, sizes in STANDARD} | {
    "LlamaForCausalLM, dynamic RoPE": case(
        "LlamaForCausalLM",
        PADDED,
        DECODER,
        max_position_embeddings=8,
        rope_parameters={"rope_type": "dynamic", "factor": 4.0, "rope_theta": 10_000.0},
    ),
    "BertForMaskedLM, training": case(
        "BertForMaskedLM", PADDED | {"labels": tokens(2, 12)}, TEXT, training=True
    ),
    # It masks its input with NumPy's random numbers, and sets cuDNN's flags for its loss.
    "Wav2Vec2ForCTC, training": case(
        "Wav2Vec2ForCTC",
        {"input_values": floats(2, 8000), "labels": tokens(2, 4, below=30)},
        AUDIO,
        training=True,
    ),
}
