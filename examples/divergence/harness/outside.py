"""Models from timm and Transformers, with fresh, briefly trained and published weights."""

import copy
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import torch
from torch import nn

TEXT = "A port gives other numbers than its original, and nobody can say at which layer it began."
STEPS = 40
SMALL = {
    "vocab_size": 100,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
}


class Scores(nn.Module):  # type: ignore[misc]
    """A model that returns only its main output, after a step that a trial may replace."""

    def __init__(self, model: Any, **options: Any) -> None:
        super().__init__()
        self.model, self.options = model, options
        self.finish: Callable[[Any], Any] = lambda y: y

    def forward(self, x: Any) -> Any:
        y = self.model(x, **self.options)
        return self.finish(y if isinstance(y, torch.Tensor) else y[0])


def models(source: str) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield each model's name, the state of its weights, the model and its input."""
    torch.manual_seed(0)
    if source == "published":
        for name, model, x in _published():
            yield name, "published", model.eval(), x
        return
    for name, model, x in _small():
        yield name, "fresh", model.eval(), x
        yield name, "trained", _trained(copy.deepcopy(model), x).eval(), x


def _small() -> Iterator[tuple[str, Any, Any]]:
    timm, transformers = import_module("timm"), import_module("transformers")
    images, tokens = torch.randn(4, 3, 40, 40), torch.randint(3, 100, (2, 12))
    vision: dict[str, tuple[str, dict[str, Any]]] = {
        "ResNet": ("resnet18", {"channels": (8, 16, 24, 32)}),
        "ConvNeXt": ("convnext_atto", {"dims": (8, 16, 24, 32), "depths": (2, 2, 2, 2)}),
        "ViT": ("test_vit", {"img_size": 40, "patch_size": 8, "depth": 3}),
    }
    for name, (architecture, sizes) in vision.items():
        yield name, Scores(timm.create_model(architecture, num_classes=10, **sizes)), images
    llama = transformers.LlamaConfig(**SMALL, num_key_value_heads=2)
    yield "Llama", Scores(transformers.LlamaForCausalLM(llama), use_cache=False), tokens
    yield "BERT", Scores(transformers.BertForMaskedLM(transformers.BertConfig(**SMALL))), tokens


def _trained(model: Any, x: Any) -> Any:
    """Teach it random labels for its input, which moves every weight from where it started."""
    optimiser = torch.optim.Adam(model.train().parameters(), 3e-3)
    *positions, classes = model(x).shape
    labels = torch.randint(classes, positions)
    for _ in range(STEPS):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x).flatten(0, -2), labels.flatten()).backward()
        optimiser.step()
    return model


def _published() -> Iterator[tuple[str, Any, Any]]:
    timm, transformers = import_module("timm"), import_module("transformers")
    resnet = timm.create_model("resnet18.a1_in1k", pretrained=True)
    # Smooth, as a photograph is.
    images = nn.functional.interpolate(torch.randn(2, 3, 8, 8), 64, mode="bicubic")
    yield "ResNet-18", Scores(resnet), images
    for name, address, kind, options in (
        (
            "MiniLM",
            "sentence-transformers/all-MiniLM-L6-v2",
            "AutoModel",
            {"add_pooling_layer": False},
        ),
        ("SmolLM2", "HuggingFaceTB/SmolLM2-135M-Instruct", "AutoModelForCausalLM", {}),
    ):
        model = getattr(transformers, kind).from_pretrained(address, dtype="float32", **options)
        tokenizer = transformers.AutoTokenizer.from_pretrained(address)
        yield name, Scores(model, use_cache=False), tokenizer(TEXT, return_tensors="pt").input_ids
