# /// script
# requires-python = ">=3.11"
# dependencies = ["flax", "jax", "numpy"]
# ///
"""Record a Flax NNX model and its copy, in training mode.

It also needs fwguide, installed from a clone or a wheel.
"""

import jax
import numpy as np
from flax import nnx

import fwguide

# %% record
rngs = nnx.Rngs(0)
model = nnx.Sequential(
    nnx.Linear(3, 8, rngs=rngs),
    nnx.relu,
    nnx.BatchNorm(8, rngs=rngs),
    nnx.Linear(8, 2, rngs=rngs),
)
twin = nnx.clone(model)
x = rngs.normal((4, 3))

recording = fwguide.record(model, x)
print(recording)

# A plain call would have moved BatchNorm's statistics.
untouched = all(
    map(np.array_equal, jax.tree.leaves(model), jax.tree.leaves(twin))
)
agree = fwguide.diff(recording, fwguide.record(twin, x)).agree
print(f"{untouched=}, {agree=}")
