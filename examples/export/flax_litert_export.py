# /// script
# requires-python = ">=3.11"
# dependencies = ["ai-edge-litert", "numpy"]
# ///
"""Run flax.tflite in LiteRT, without the model's code.

Usage: python flax_litert_export.py
Run it beside the files that flax_export.py writes.
"""

import sys
from pathlib import Path
from timeit import repeat

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

for name in ["flax.tflite", "heldout.npz"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

data = np.load("heldout.npz")
images, expected = data["probe"], data["expected"]

# %% phone
FILE = "flax.tflite"
interpreter = Interpreter(FILE)
(given,) = interpreter.get_input_details()
(result,) = interpreter.get_output_details()


def predict(images: np.ndarray) -> np.ndarray:
    interpreter.resize_tensor_input(given["index"], images.shape)
    interpreter.allocate_tensors()  # quick if the shape is as before
    interpreter.set_tensor(given["index"], images)
    interpreter.invoke()
    return interpreter.get_tensor(result["index"])


# %% measure
logits = predict(images)  # a batch of 7
size = Path(FILE).stat().st_size
calls = repeat(lambda: predict(images[:1]), number=1, repeat=550)
latency = np.percentile(calls[50:], [25, 50, 75])
print("largest difference:", np.abs(logits - expected).max())

# %% check
file = schema.ModelT.InitFromPackedBuf(Path(FILE).read_bytes())
used = [operation.builtinCode for operation in file.operatorCodes]
folded = schema.BuiltinOperator.SUB not in used  # BatchNorm's x - mean
