"""Models of timm, with random weights."""

from typing import Any

import timm

from .trial import Case, floats

TITLE = "timm"


def case(name: str, size: int = 64, training: bool = False, **settings: Any) -> Case:
    def build() -> Any:
        return timm.create_model(name, num_classes=10, **settings).train(training)

    return Case(build, (floats(2 if training else 1, 3, size, size),))


ANY_SIZE = [
    "convnextv2_atto",
    "dla46_c",
    "edgenext_xx_small",
    "efficientvit_b0",
    "fastvit_t8",
    "ghostnet_050",
    "hrnet_w18_small",
    "mambaout_femto",
    "mobilenetv4_conv_small_050",
    "mobilevit_xxs",
    "poolformer_s12",
    "pvt_v2_b0",
    "regnetx_002",
    "repvit_m0_9",
    "resnest14d",
    "test_nfnet",
    "tf_efficientnet_lite0",
    "xcit_nano_12_p16_224",
]
SHALLOW = [
    "beit_base_patch16_224",
    "cait_xxs24_224",
    "deit_tiny_distilled_patch16_224",
    "eva02_tiny_patch14_224",
    "vit_tiny_patch16_224",
]
CASES = {name: case(name) for name in ANY_SIZE}
CASES |= {name: case(name, 112, img_size=112, depth=2) for name in SHALLOW}
CASES |= {
    "levit_128s": case("levit_128s", 224),  # it caches its attention biases in a dictionary
    "swin_tiny_patch4_window7_224": case(
        "swin_tiny_patch4_window7_224", img_size=64, embed_dim=24, depths=(2, 2, 2, 2)
    ),
    "gmlp_ti16_224": case("gmlp_ti16_224", img_size=64),
    "resnet18, training": case("resnet18", training=True, drop_path_rate=0.2, drop_rate=0.2),
    "resnet10t, features only": case("resnet10t", features_only=True),
}
