# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "numpy", "tensorflow"]
# ///
"""Record every layer's output in Keras: a port with a planted mistake.

Usage: python keras_divergence.py
Run it beside the files that pytorch_divergence.py writes.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
from keras import layers

for name in ["given.npz"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

x, *weights = np.load("given.npz").values()


# %% record
def record(model: keras.Model, *inputs: np.ndarray) -> dict:
    """Each innermost layer's output, by name, in the order of the calls."""
    outputs, leaves = {}, {}

    def find(parent: keras.Layer, prefix: str) -> None:
        for layer in parent.layers:
            if hasattr(layer, "layers"):
                find(layer, f"{prefix}{layer.name}.")
            else:
                leaves[layer] = prefix + layer.name

    def spy(call: Callable, name: str) -> Callable:
        def keep(*args: object, **kwargs: object) -> object:
            value, key = call(*args, **kwargs), name
            while key in outputs:  # the layer is called again
                key += "+"
            first = keras.tree.flatten(value)[0]
            outputs[key] = keras.ops.convert_to_numpy(first)
            return value

        return keep

    find(model, "")
    calls = {layer: layer.call for layer in leaves}
    try:
        for layer, name in leaves.items():
            layer.call = spy(layer.call, name)
        model(*inputs)
    finally:
        for layer, call in calls.items():
            layer.call = call
    return outputs


# %% model
model = keras.Sequential([keras.Input((8, 8, 8))])
for i, stride in enumerate([1, 1, 2, 1], start=1):
    model.add(layers.Conv2D(8, 3, stride, "same", name=f"conv{i}"))
    model.add(layers.BatchNormalization(epsilon=1e-5, name=f"norm{i}"))
    model.add(layers.Activation("gelu", name=f"act{i}"))
model.add(layers.GlobalAveragePooling2D(name="flat"))
model.add(layers.Dense(5, name="head"))
model.set_weights(weights)

np.savez("keras.npz", **record(model, x))
