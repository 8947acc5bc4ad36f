"""Models of `keras.applications`, with random weights: the smallest of most families."""

import keras

from .trial import Case, floats

TITLE = "Keras Applications"
# The side of the image, for each model.
SIDES = {
    "ConvNeXtTiny": 32,
    "DenseNet121": 32,
    "EfficientNetB0": 32,
    "InceptionV3": 75,
    "MobileNet": 32,
    "MobileNetV2": 32,
    "MobileNetV3Small": 32,
    "ResNet50": 32,
    "VGG16": 32,
    "Xception": 71,
}


def case(name: str, side: int) -> Case:
    build = getattr(keras.applications, name)
    shape = (side, side, 3)
    return Case(lambda: build(weights=None, input_shape=shape, classes=10), (floats(1, *shape),))


CASES = {name: case(name, side) for name, side in SIDES.items()}
