# /// script
# requires-python = ">=3.11"
# dependencies = ["jax"]
# ///
"""Images: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports

import jax
import jax.numpy as jnp

# %% antialias
x = jnp.array([8.0, 0, 0, 0, 8, 0, 0, 0])
default = jax.image.resize(x, (2,), "bilinear")
fixed = default
print(default, fixed)

# %% bicubic
x = jnp.array([0.0, 1.0])
default = jax.image.resize(x, (4,), "bicubic")
fixed = default
print(default, fixed)

# %% nearest
x = jnp.array([0.0, 1, 2, 3, 4])
default = jax.image.resize(x, (2,), "nearest")
fixed = default
print(default, fixed)

# %% align_corners
x = jnp.array([0.0, 3.0])
default = jax.image.resize(x, (4,), "bilinear")
fixed = jax.scipy.ndimage.map_coordinates(x, [jnp.linspace(0, 1, 4)], 1)
print(default, fixed)

# %% pad_order
x = jnp.array([[1.0, 2.0], [3.0, 4.0]])
default = jnp.pad(x, ((1, 0), (0, 0)))
fixed = default
print(default, fixed)

# %% meshgrid
x = jnp.array([0, 1])
default = jnp.meshgrid(x, x)[0]
fixed = default
print(default, fixed)
