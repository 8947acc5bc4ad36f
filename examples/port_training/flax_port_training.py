# /// script
# requires-python = ">=3.11"
# dependencies = ["flax", "jax", "numpy", "optax"]
# ///
"""Optimisers, schedules and initialisers: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx
from jax.nn import initializers as init


# %% adam_epsilon
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1e-6, 1e-6]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.adam(0.1))
fixed = default
print(default, fixed)


# %% adamw_decay
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(1.0)
    state = optimizer.init(w)
    for gradient in jnp.array([0.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.adamw(0.1))
fixed = run(optax.adamw(0.1, weight_decay=0.01))
print(default, fixed)


# %% adam_decay
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(1.0)
    state = optimizer.init(w)
    for gradient in jnp.array([0.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.adamw(0.1, weight_decay=0.01))
fixed = default
print(default, fixed)


# %% sgd_decay
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(1.0)
    state = optimizer.init(w)
    for gradient in jnp.array([0.0, 0.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(
    optax.chain(optax.add_decayed_weights(0.1), optax.sgd(0.1, 0.9))
)
fixed = default
print(default, fixed)


# %% sgd_momentum
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1.0, 1.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.sgd(lambda step: 0.1 / 10**step, 0.9))
fixed = default
print(default, fixed)


# %% rmsprop
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([0.01]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.rmsprop(0.01))
fixed = run(optax.rmsprop(0.01, decay=0.99, eps_in_sqrt=False))
print(default, fixed)


# %% adagrad
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([0.01]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.adagrad(0.1))
fixed = default
print(default, fixed)


# %% adadelta
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1.0, 1.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.adadelta(1.0))
fixed = default
print(default, fixed)


# %% amsgrad
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1.0, 0.1]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.amsgrad(0.1))
fixed = run(
    optax.amsgrad(
        lambda t: 0.1 * (1 - 0.999 ** (t + 1)) ** 0.5,
        bias_correction_nu=False,
    )
)
print(default, fixed)


# %% nadam_optax
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1.0, -2.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.nadam(0.1))
fixed = default
print(default, fixed)


# %% radam
def run() -> float:
    optimizer, w = optax.radam(1), jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.ones(7):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run()
with jax.enable_x64(True):
    fixed = run()
print(default, fixed)


# %% radam_epsilon
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(0.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1e-7] * 7):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.radam(0.01))
fixed = run(optax.radam(0.01, eps=1e-16))
print(default, fixed)


# %% lion
def run(optimizer: optax.GradientTransformation) -> float:
    w = jnp.array(1.0)
    state = optimizer.init(w)
    for gradient in jnp.array([1.0]):
        change, state = optimizer.update(gradient, state, w)
        w += change
    return w.item()


default = run(optax.lion(0.1))
fixed = run(optax.lion(0.1, weight_decay=0))
print(default, fixed)

# %% clipnorm
gradients = [jnp.array(3.0), jnp.array(4.0)]
default, _ = optax.clip_by_global_norm(1).update(gradients, ())
fixed = default
print(default, fixed)

# %% cosine_end
schedule = optax.cosine_decay_schedule(1.0, 2)
default = [float(schedule(step)) for step in range(5)]
fixed = default
print(default, fixed)

# %% warmup
schedule = optax.warmup_cosine_decay_schedule(0.0, 1.0, 1, 3)
default = [float(schedule(step)) for step in range(5)]
schedule = optax.warmup_cosine_decay_schedule(0.0, 1.0, 1, 1 + 3)
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% staircase
schedule = optax.exponential_decay(1.0, 2, 0.5)
default = [float(schedule(step)) for step in range(5)]
schedule = optax.exponential_decay(1.0, 2, 0.5, staircase=True)
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% milestones
schedule = optax.piecewise_constant_schedule(1.0, {2: 0.5})
default = [float(schedule(step)) for step in range(5)]
fixed = default
print(default, fixed)

# %% polynomial
schedule = optax.linear_schedule(1.0, 0.0, 4)
default = [float(schedule(step)) for step in range(5)]
fixed = default
print(default, fixed)

# %% dense_init
like_torch = init.variance_scaling(1 / 3, "fan_in", "uniform")
linear = partial(nnx.Linear, 400, 100, rngs=nnx.Rngs(0))
default = linear().kernel[...].std()
fixed = linear(kernel_init=like_torch).kernel[...].std()
print(default, fixed)

# %% embedding_init
embed = partial(nnx.Embed, 400, 100, rngs=nnx.Rngs(0))
default = embed().embedding[...].std()
fixed = embed(embedding_init=init.normal(1.0)).embedding[...].std()
print(default, fixed)

# %% recurrent_init
kernel = nnx.SimpleCell(1, 50, rngs=nnx.Rngs(0)).dense_h.kernel[...]
default = np.linalg.norm(kernel, -2)
fixed = default
print(default, fixed)

# %% he_normal
limit = 2.3 * (2 / 400) ** 0.5
whole, key = (
    init.variance_scaling(2, "fan_in", "normal"),
    jax.random.key(0),
)
default, fixed = (
    jnp.mean(abs(draw(key, (400, 100))) > limit)
    for draw in (init.he_normal(), whole)
)
print(default, fixed)

# %% truncated
default = init.truncated_normal(0.02)(jax.random.key(0), (40000,)).std()
fixed = default
print(default, fixed)

# %% normal_scale
given = jax.random.key(0), (40000,)
default = [draw()(*given).std() for draw in (init.normal, init.uniform)]
fixed = [draw(1)(*given).std() for draw in (init.normal, init.uniform)]
print(default, fixed)
