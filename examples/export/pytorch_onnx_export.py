# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "onnxruntime"]
# ///
"""Run pytorch.onnx in ONNX Runtime, without the model's code.

Usage: python pytorch_onnx_export.py
Run it beside the files that pytorch_export.py writes.
"""

import os
import sys
from pathlib import Path
from timeit import repeat

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default

import numpy as np
import onnxruntime as ort

for name in ["pytorch.onnx", "heldout.npz"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

data = np.load("heldout.npz")
images, expected = data["probe"], data["expected"]
images = images.transpose(0, 3, 1, 2).copy()  # channels first

# %% onnx
FILE = "pytorch.onnx"
session = ort.InferenceSession(FILE)


def predict(images: np.ndarray) -> np.ndarray:
    return session.run(None, {session.get_inputs()[0].name: images})[0]


# %% measure
logits = predict(images)  # a batch of 7
size = Path(FILE).stat().st_size
calls = repeat(lambda: predict(images[:1]), number=1, repeat=550)
latency = np.percentile(calls[50:], [25, 50, 75])
print("largest difference:", np.abs(logits - expected).max())
