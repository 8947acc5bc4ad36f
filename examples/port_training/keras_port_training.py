# /// script
# requires-python = ">=3.11"
# dependencies = ["keras", "numpy", "tensorflow"]
# ///
"""Optimisers, schedules and initialisers: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
import os

os.environ["KERAS_BACKEND"] = "tensorflow"

import keras
import numpy as np
import tensorflow as tf
from keras import initializers as init
from keras import layers, ops, optimizers
from keras.optimizers import schedules

keras.utils.set_random_seed(0)

# %% adam_epsilon
w, adam = keras.Variable(0.0), optimizers.Adam(0.1)
for _ in range(2):
    adam.apply([ops.array(1e-6)], [w])
default = w.numpy()
w, adam = keras.Variable(0.0), optimizers.Adam(0.1)
for step in (1, 2):
    adam.epsilon = 1e-8 * (1 - 0.999**step) ** 0.5
    adam.apply([ops.array(1e-6)], [w])
fixed = w.numpy()
print(default, fixed)


# %% adamw_decay
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(1.0)
    for gradient in [0.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.AdamW(0.1))
fixed = run(optimizers.AdamW(0.1, weight_decay=0.01))
print(default, fixed)


# %% adam_decay
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(1.0)
    for gradient in [0.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Adam(0.1, weight_decay=0.01))
fixed = default
print(default, fixed)

# %% sgd_decay
w = keras.Variable(1.0)
sgd = optimizers.SGD(0.1, 0.9, weight_decay=0.1)
for _ in range(2):
    sgd.apply([ops.array(0.0)], [w])
default = w.numpy()
w, sgd = keras.Variable(1.0), optimizers.SGD(0.1, 0.9)
for _ in range(2):
    with tf.GradientTape() as tape:
        penalty = keras.regularizers.L2(0.1 / 2)(w)
    sgd.apply(tape.gradient(penalty, [w]), [w])
fixed = w.numpy()
print(default, fixed)


# %% sgd_momentum
def run(rescale: float) -> float:
    w, sgd = keras.Variable(0.0), optimizers.SGD(0.1, 0.9)
    sgd.apply([ops.array(1.0)], [w])
    sgd.learning_rate = 0.01
    sgd.momentums[0].assign(sgd.momentums[0] * rescale)
    sgd.apply([ops.array(1.0)], [w])
    return float(w.numpy())


default, fixed = run(1), run(0.01 / 0.1)
print(default, fixed)


# %% default_rate
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [1.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.SGD())
fixed = run(optimizers.SGD(0.001))
print(default, fixed)


# %% rmsprop
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [0.01]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.RMSprop(0.01))
fixed = run(optimizers.RMSprop(0.01, rho=0.99, epsilon=1e-16))
print(default, fixed)


# %% adagrad
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [0.01]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Adagrad(0.1))
fixed = default
print(default, fixed)


# %% adadelta
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [1.0, 1.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Adadelta())
fixed = run(optimizers.Adadelta(1.0, rho=0.9, epsilon=1e-6))
print(default, fixed)


# %% amsgrad
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [1.0, 0.1]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Adam(0.1, amsgrad=True))
fixed = default
print(default, fixed)


# %% nadam_keras
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(0.0)
    for gradient in [1.0, -2.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Nadam(0.1))
fixed = default
print(default, fixed)


# %% lion
def run(optimizer: keras.Optimizer) -> float:
    w = keras.Variable(1.0)
    for gradient in [1.0]:
        optimizer.apply([ops.array(gradient)], [w])
    return float(w.numpy())


default = run(optimizers.Lion(0.1))
fixed = default
print(default, fixed)


# %% clipnorm
def run(**clip: float) -> list:
    weights = [keras.Variable(0.0), keras.Variable(0.0)]
    gradients = [ops.array(3.0), ops.array(4.0)]
    optimizers.SGD(1.0, **clip).apply(gradients, weights)
    return [-w.numpy() for w in weights]


default, fixed = run(clipnorm=1), run(global_clipnorm=1)
print(default, fixed)

# %% cosine_end
schedule = schedules.CosineDecay(1.0, 2)
default = [float(schedule(step)) for step in range(5)]
fixed = default
print(default, fixed)

# %% warmup
schedule = schedules.CosineDecay(
    0.0, 3, warmup_target=1.0, warmup_steps=1
)
default = [float(schedule(step)) for step in range(5)]
fixed = default
print(default, fixed)

# %% restarts
schedule = schedules.CosineDecayRestarts(1.0, 2)
default = [float(schedule(step)) for step in range(5)]
schedule = schedules.CosineDecayRestarts(1.0, 2, t_mul=1.0)
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% staircase
schedule = schedules.ExponentialDecay(1.0, 2, 0.5)
default = [float(schedule(step)) for step in range(5)]
schedule = schedules.ExponentialDecay(1.0, 2, 0.5, staircase=True)
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% milestones
schedule = schedules.PiecewiseConstantDecay([2], [1.0, 0.5])
default = [float(schedule(step)) for step in range(5)]
schedule = schedules.PiecewiseConstantDecay([1], [1.0, 0.5])
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% polynomial
schedule = schedules.PolynomialDecay(1.0, 4)
default = [float(schedule(step)) for step in range(5)]
schedule = schedules.PolynomialDecay(1.0, 4, 0.0)
fixed = [float(schedule(step)) for step in range(5)]
print(default, fixed)

# %% dense_init
like_torch = init.VarianceScaling(1 / 3, "fan_in", "uniform")
both = (
    layers.Dense(100),
    layers.Dense(100, kernel_initializer=like_torch),
)
for layer in both:
    layer.build((None, 400))
default, fixed = (ops.std(layer.kernel) for layer in both)
print(default, fixed)

# %% embedding_init
ids, unit = np.arange(400), init.RandomNormal(stddev=1.0)
default = ops.std(layers.Embedding(400, 100)(ids))
fixed = ops.std(layers.Embedding(400, 100, unit)(ids))
print(default, fixed)

# %% recurrent_init
cell = layers.SimpleRNNCell(50)
cell.build((None, 1))
default = np.linalg.norm(cell.recurrent_kernel.numpy(), -2)
fixed = default
print(default, fixed)

# %% he_normal
limit = 2.3 * (2 / 400) ** 0.5
whole = init.VarianceScaling(2.0, "fan_in", "untruncated_normal")
default, fixed = (
    np.mean(abs(draw((400, 100))) > limit)
    for draw in (init.HeNormal(), whole)
)
print(default, fixed)

# %% truncated
default = ops.std(init.TruncatedNormal(stddev=0.02)((40000,)))
fixed = default
print(default, fixed)

# %% normal_scale
draws = init.RandomNormal(), init.RandomUniform()
default = [ops.std(draw((40000,))) for draw in draws]
draws = init.RandomNormal(0, 1), init.RandomUniform(0, 1)
fixed = [ops.std(draw((40000,))) for draw in draws]
print(default, fixed)
