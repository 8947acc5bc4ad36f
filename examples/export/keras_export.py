# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "tensorflow", "tf2onnx"]
# ///
"""Export the classifier from Keras.

Usage: python keras_export.py
Run it beside the files that keras_classifier.py writes.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default

import keras

for name in ["classifier.keras"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

seconds = {}


@contextmanager
def clock(route: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[route] = time.perf_counter() - start


# %% native
model = keras.saving.load_model("classifier.keras")
with clock("keras_savedmodel"):
    model.export("keras_savedmodel", verbose=False)

# %% onnx
model(keras.ops.zeros((2, 32, 32, 3)))  # it must have been called once
with clock("keras_onnx"):
    model.export("keras.onnx", format="onnx", verbose=False)

# %% phone
with clock("keras_litert"):
    model.export("keras.tflite", format="litert", verbose=False)
