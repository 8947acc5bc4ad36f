# /// script
# requires-python = ">=3.11"
# dependencies = ["flax", "jax", "numpy"]
# ///
"""Record every layer's output in Flax: a faithful port.

Usage: python flax_divergence.py
Run it beside the files that pytorch_divergence.py writes.
"""

import sys
from pathlib import Path

import jax
import numpy as np
from flax import nnx

for name in ["given.npz"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

x, *weights = np.load("given.npz").values()


# %% record
def record(model: nnx.Module, *inputs: jax.Array) -> dict:
    """Each module's output, by name. Plain functions are not modules."""
    capture = nnx.capture(
        model, nnx.Intermediate, method_outputs=nnx.Intermediate
    )
    outputs = {}
    for (*path, method), calls in nnx.to_flat_state(
        capture(*inputs)[1]
    ):
        if path and method == "__call__":
            for i, value in enumerate(calls.get_value()):
                name = ".".join(map(str, path)) + "+" * i
                outputs[name] = np.asarray(jax.tree.leaves(value)[0])
    return outputs


# %% model
class Port(nnx.Module):
    def __init__(self, rngs: nnx.Rngs) -> None:
        given = iter(weights)
        for i, stride in enumerate([1, 1, 2, 1], start=1):
            conv = nnx.Conv(8, 8, (3, 3), stride, padding=1, rngs=rngs)
            norm = nnx.BatchNorm(8, use_running_average=True, rngs=rngs)
            for target in (
                conv.kernel,
                conv.bias,
                norm.scale,
                norm.bias,
                norm.mean,
                norm.var,
            ):
                target[...] = next(given)
            setattr(self, f"conv{i}", conv)
            setattr(self, f"norm{i}", norm)
        self.head = nnx.Linear(8, 5, rngs=rngs)
        self.head.kernel[...], self.head.bias[...] = given

    def __call__(self, x: jax.Array) -> jax.Array:
        for i in range(1, 5):
            x = getattr(self, f"norm{i}")(getattr(self, f"conv{i}")(x))
            x = nnx.gelu(x, approximate=False)
        return self.head(x.mean(axis=(1, 2)))


np.savez("flax.npz", **record(Port(nnx.Rngs(0)), x))
