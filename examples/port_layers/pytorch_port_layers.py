# /// script
# requires-python = ">=3.11"
# dependencies = ["torch"]
# ///
"""Layers and activations: each part gives a default result and a fixed one.

A part needs only the imports, so it can be copied alone.
"""

# %% imports
from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

# %% bn_momentum
x = torch.tensor([[1.0], [2.0], [6.0]])
norm = nn.BatchNorm1d(1)
norm(x)
default = norm.running_mean
fixed = default
print(default, fixed)

# %% bn_variance
x = torch.tensor([[1.0], [2.0], [6.0]])
norm = nn.BatchNorm1d(1)
norm(x)
default = norm.running_var
fixed = default
print(default, fixed)

# %% bn_epsilon
x = torch.tensor([[0.0], [0.02]])
default = nn.BatchNorm1d(1)(x)
fixed = default
print(default, fixed)

# %% bn_mode
x = torch.tensor([[1.0], [3.0]])
norm = nn.BatchNorm1d(1, momentum=0)
default, fixed = norm(x), norm.eval()(x)
print(default, fixed)

# %% bn_axis
x = torch.tensor([[[1.0, 2.0], [5.0, 9.0]]])  # (batch, time, channels)
norm = nn.BatchNorm1d(2)
default, fixed = norm(x), norm(x.mT).mT
print(default, fixed)

# %% ln_epsilon
x = torch.tensor([[0.0, 0.02]])
default = nn.LayerNorm(2)(x)
fixed = default
print(default, fixed)

# %% gn_epsilon
x = torch.tensor([[[0.0], [0.02]]])  # (batch, length, channels)
norms = nn.GroupNorm(1, 1), nn.InstanceNorm1d(1)
default = [norm(x.mT).mT for norm in norms]
fixed = default
print(default, fixed)

# %% instance_affine
default = len(list(nn.InstanceNorm1d(1).parameters()))
fixed = default
print(default, fixed)

# %% rms_epsilon
x = torch.tensor([[0.001, 0.002]])
default, fixed = nn.RMSNorm(2)(x), nn.RMSNorm(2, eps=1e-6)(x)
print(default, fixed)

# %% rms_scaling
x = torch.tensor([[1.0, 3.0]])
default = nn.RMSNorm(2, eps=1e-6)(x)
fixed = default
print(default, fixed)

# %% fast_variance
x = torch.tensor([[10000.0, 10001.0, 10002.0]])
default = nn.LayerNorm(3)(x)
fixed = default
print(default, fixed)

# %% normalize_axis
x = torch.tensor([[[3.0, 4.0], [6.0, 8.0]]])
default, fixed = F.normalize(x), F.normalize(x, dim=-1)
print(default, fixed)

# %% normalize_epsilon
x = torch.tensor([[3e-9, 4e-9]])
default = F.normalize(x)
fixed = default
print(default, fixed)

# %% dropout_mode
x = torch.tensor([1.0] * 100)
dropout = nn.Dropout(0.5)
default, fixed = dropout(x).max(), dropout.eval()(x).max()
print(default, fixed)

# %% conv_padding
x = torch.tensor([[[1.0], [2.0], [3.0], [4.0]]])
default = F.conv1d(x.mT, torch.ones(1, 1, 3)).mT
fixed = default
print(default, fixed)

# %% conv_kernel
x = torch.ones((1, 3, 3, 1))
default = F.conv2d(x.permute(0, 3, 1, 2), torch.ones(1, 1, 3, 3))
fixed = default
print(default, fixed)

# %% same_padding
x = torch.tensor([[[1.0], [2.0], [3.0], [4.0]]])
default = F.conv1d(x.mT, torch.ones(1, 1, 3), stride=2, padding=1).mT
fixed = default
print(default, fixed)

# %% transposed_kernel
x = torch.tensor([[[1.0], [10.0]]])
kernel = torch.tensor([[[1.0]], [[2.0]], [[3.0]]])
default = F.conv_transpose1d(x.mT, kernel.permute(2, 1, 0), stride=2).mT
fixed = default
print(default, fixed)

# %% transposed_same
x = torch.tensor([[[1.0], [10.0]]])
kernel = torch.tensor([[[1.0]], [[2.0]], [[3.0]]])
conv = partial(
    F.conv_transpose1d, x.mT, kernel.permute(2, 1, 0), stride=2
)
default = conv(padding=1, output_padding=1).mT
fixed = conv()[..., :-1].mT
print(default, fixed)

# %% pool_stride
x = torch.tensor([[[1.0], [2.0], [3.0], [4.0]]])
default = nn.MaxPool1d(2)(x.mT).mT
fixed = default
print(default, fixed)

# %% pool_padding
x = torch.tensor([[[3.0], [6.0], [9.0]]])
default = nn.AvgPool1d(3, 1, 1)(x.mT).mT
fixed = nn.AvgPool1d(3, 1, 1, count_include_pad=False)(x.mT).mT
print(default, fixed)

# %% flatten
x = torch.tensor(
    [[[1.0, 2.0], [10.0, 20.0]]]
)  # (batch, channels, length)
default, fixed = nn.Flatten()(x), nn.Flatten()(x.mT)
print(default, fixed)

# %% pixel_shuffle
x = torch.tensor(
    [[[[0.0, 1, 2, 3, 4, 5, 6, 7]]]]
)  # one pixel, 8 channels
default = nn.PixelShuffle(2)(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
fixed = default
print(default, fixed)

# %% gelu
x = torch.tensor(1.0)
default = F.gelu(x)
fixed = default
print(default, fixed)

# %% leaky_relu
x = torch.tensor([-1.0])
default = [nn.LeakyReLU()(x), F.leaky_relu(x)]
fixed = default
print(default, fixed)

# %% prelu
x = torch.tensor([[-1.0, -2.0]])
default = nn.PReLU()(x)
fixed = default
print(default, fixed)

# %% hard_sigmoid
x = torch.tensor(1.0)
default = F.hardsigmoid(x)
fixed = default
print(default, fixed)

# %% softmax_axis
x = torch.tensor([[[1.0, 2.0]]])
default, fixed = nn.Softmax()(x), nn.Softmax(dim=-1)(x)
print(default, fixed)
