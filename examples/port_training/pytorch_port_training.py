# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "torch"]
# ///
"""Optimisers, schedules and initialisers: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.optim import lr_scheduler

torch.manual_seed(0)


# %% adam_epsilon
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.Adam([w], **options)
    for gradient in [1e-6, 1e-6]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1)
fixed = default
print(default, fixed)


# %% adamw_decay
def run(**options: float) -> float:
    w = torch.tensor(1.0)
    optimizer = torch.optim.AdamW([w], **options)
    for gradient in [0.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1)
fixed = default
print(default, fixed)


# %% adam_decay
def run(**options: float) -> float:
    w = torch.tensor(1.0)
    optimizer = torch.optim.Adam([w], **options)
    for gradient in [0.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1, weight_decay=0.01)
fixed = run(lr=0.1, weight_decay=0.01, decoupled_weight_decay=True)
print(default, fixed)


# %% sgd_decay
def run(**options: float) -> float:
    w = torch.tensor(1.0)
    optimizer = torch.optim.SGD([w], **options)
    for gradient in [0.0, 0.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1, momentum=0.9, weight_decay=0.1)
fixed = default
print(default, fixed)

# %% sgd_momentum
w = torch.tensor(0.0)
sgd = torch.optim.SGD([w], momentum=0.9)
for rate in (0.1, 0.01):
    sgd.param_groups[0]["lr"], w.grad = rate, torch.tensor(1.0)
    sgd.step()
default = w
fixed = default
print(default, fixed)


# %% default_rate
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.SGD([w], **options)
    for gradient in [1.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run()
fixed = default
print(default, fixed)


# %% rmsprop
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.RMSprop([w], **options)
    for gradient in [0.01]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.01)
fixed = default
print(default, fixed)


# %% adagrad
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.Adagrad([w], **options)
    for gradient in [0.01]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1)
fixed = run(lr=0.1, initial_accumulator_value=0.1)
print(default, fixed)


# %% adadelta
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.Adadelta([w], **options)
    for gradient in [1.0, 1.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run()
fixed = default
print(default, fixed)


# %% amsgrad
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.Adam([w], **options)
    for gradient in [1.0, 0.1]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1, amsgrad=True)
fixed = default
print(default, fixed)


# %% nadam_keras
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.NAdam([w], **options)
    for gradient in [1.0, -2.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1)
fixed = run(lr=0.1, momentum_decay=1)
print(default, fixed)


# %% nadam_optax
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.NAdam([w], **options)
    for gradient in [1.0, -2.0]:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.1)
fixed = run(lr=0.1, momentum_decay=1e4)
print(default, fixed)


# %% radam
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.RAdam([w], **options)
    for gradient in [1.0] * 7:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=1)
fixed = default
print(default, fixed)


# %% radam_epsilon
def run(**options: float) -> float:
    w = torch.tensor(0.0)
    optimizer = torch.optim.RAdam([w], **options)
    for gradient in [1e-7] * 7:
        w.grad = torch.tensor(gradient)
        optimizer.step()
    return w.item()


default = run(lr=0.01)
fixed = run(lr=0.01, eps=1e-16)
print(default, fixed)

# %% clipnorm
weights = [torch.tensor(0.0), torch.tensor(0.0)]
weights[0].grad, weights[1].grad = torch.tensor(3.0), torch.tensor(4.0)
nn.utils.clip_grad_norm_(weights, 1)
default = [w.grad for w in weights]
fixed = default
print(default, fixed)


# %% cosine_end
def rates(kind: type, *args: object) -> list:
    sgd = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule, seen = kind(sgd, *args), []
    for _ in range(5):
        seen += schedule.get_last_lr()
        sgd.step()
        schedule.step()
    return seen


default = rates(lr_scheduler.CosineAnnealingLR, 2)
fixed = rates(
    lr_scheduler.LambdaLR,
    lambda t: (1 + np.cos(np.pi * min(t / 2, 1))) / 2,
)
print(default, fixed)


# %% restarts
def rates(kind: type, *args: object) -> list:
    sgd = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule, seen = kind(sgd, *args), []
    for _ in range(5):
        seen += schedule.get_last_lr()
        sgd.step()
        schedule.step()
    return seen


default = rates(lr_scheduler.CosineAnnealingWarmRestarts, 2)
fixed = default
print(default, fixed)


# %% staircase
def rates(kind: type, *args: object) -> list:
    sgd = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule, seen = kind(sgd, *args), []
    for _ in range(5):
        seen += schedule.get_last_lr()
        sgd.step()
        schedule.step()
    return seen


default = rates(lr_scheduler.StepLR, 2, 0.5)
fixed = default
print(default, fixed)


# %% milestones
def rates(kind: type, *args: object) -> list:
    sgd = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule, seen = kind(sgd, *args), []
    for _ in range(5):
        seen += schedule.get_last_lr()
        sgd.step()
        schedule.step()
    return seen


default = rates(lr_scheduler.MultiStepLR, [2], 0.5)
fixed = default
print(default, fixed)


# %% polynomial
def rates(kind: type, *args: object) -> list:
    sgd = torch.optim.SGD([torch.zeros(1)], 1.0)
    schedule, seen = kind(sgd, *args), []
    for _ in range(5):
        seen += schedule.get_last_lr()
        sgd.step()
        schedule.step()
    return seen


default = rates(lr_scheduler.PolynomialLR, 4)
fixed = default
print(default, fixed)

# %% dense_init
default = nn.Linear(400, 100).weight.std()
fixed = default
print(default, fixed)

# %% embedding_init
default = nn.Embedding(400, 100).weight.std()
fixed = default
print(default, fixed)

# %% recurrent_init
kernel = nn.RNN(1, 50).weight_hh_l0
default = torch.linalg.svdvals(kernel).min()
fixed = torch.linalg.svdvals(nn.init.orthogonal_(kernel)).min()
print(default, fixed)

# %% he_normal
limit = 2.3 * (2 / 400) ** 0.5
weights = nn.init.kaiming_normal_(torch.empty(100, 400))
default = (weights.abs() > limit).float().mean()
fixed = default
print(default, fixed)

# %% truncated
draw = partial(nn.init.trunc_normal_, torch.empty(40000), std=0.02)
default, fixed = draw().std(), draw(a=-0.04, b=0.04).std()
print(default, fixed)

# %% normal_scale
draws = nn.init.normal_, nn.init.uniform_
default = [draw(torch.empty(40000)).std() for draw in draws]
fixed = default
print(default, fixed)
