"""Models of torchvision, with random weights."""

from typing import Any

import numpy as np
from torchvision import models

from .trial import Case, floats

TITLE = "torchvision"
IMAGES, CLIP = floats(2, 3, 64, 64), floats(1, 3, 4, 32, 32)
TARGETS = [{"boxes": np.array([[8, 8, 40, 48]], "float32"), "labels": np.array([1])}] * 2
DETECTOR: dict[str, Any] = {"weights_backbone": None, "num_classes": 3}
SMALL_DETECTOR: dict[str, Any] = DETECTOR | {"min_size": 64, "max_size": 64}
FEW_BOXES: dict[str, Any] = {"rpn_post_nms_top_n_test": 8, "box_detections_per_img": 2}


def case(name: str, *args: Any, training: bool = False, **settings: Any) -> Case:
    return Case(lambda: models.get_model(name, **settings).train(training), args or (IMAGES,))


CLASSIFIERS = [
    "convnext_tiny",
    "densenet121",
    "efficientnet_b0",
    "mnasnet0_5",
    "mobilenet_v2",
    "mobilenet_v3_small",
    "regnet_y_400mf",
    "resnet18",
    "resnext50_32x4d",
    "shufflenet_v2_x0_5",
    "squeezenet1_1",
    "swin_v2_t",
]
CASES = {name: case(name) for name in CLASSIFIERS} | {
    "efficientnet_b0, training": case("efficientnet_b0", training=True),
    "googlenet, training": case("googlenet", training=True, init_weights=False),
    "VisionTransformer": Case(lambda: models.VisionTransformer(64, 16, 2, 2, 32, 64), (IMAGES,)),
    "lraspp_mobilenet_v3_large": case("lraspp_mobilenet_v3_large", weights_backbone=None),
    "deeplabv3_mobilenet_v3_large": case(
        "deeplabv3_mobilenet_v3_large", weights_backbone=None, aux_loss=True
    ),
    "fasterrcnn_mobilenet_v3_large_fpn": case(
        "fasterrcnn_mobilenet_v3_large_fpn", list(IMAGES), **SMALL_DETECTOR, **FEW_BOXES
    ),
    "maskrcnn_resnet50_fpn": case(
        "maskrcnn_resnet50_fpn", [IMAGES[0]], **SMALL_DETECTOR, **FEW_BOXES
    ),
    "retinanet_resnet50_fpn, training": case(
        "retinanet_resnet50_fpn", list(IMAGES), TARGETS, training=True, **SMALL_DETECTOR
    ),
    "ssdlite320_mobilenet_v3_large": case("ssdlite320_mobilenet_v3_large", [IMAGES[0]], **DETECTOR),
    "r2plus1d_18": case("r2plus1d_18", CLIP),
    "mc3_18": case("mc3_18", CLIP),
    "raft_small": case("raft_small", floats(1, 3, 128, 128), floats(1, 3, 128, 128, seed=1), 2),
}
