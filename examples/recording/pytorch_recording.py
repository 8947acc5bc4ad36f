# /// script
# requires-python = ">=3.11"
# dependencies = ["timm", "torch", "torchvision", "transformers"]
# ///
"""Record a timm model and its copy, in training mode.

It also needs fwguide, installed from a clone or a wheel.
"""

import copy

import timm
import torch

import fwguide

# %% record
torch.manual_seed(0)
model = timm.create_model("resnet10t").train()
twin = copy.deepcopy(model)
x = torch.randn(2, 3, 64, 64)

recording = fwguide.record(model, x)
print(recording)

# A plain call would have moved BatchNorm's statistics.
untouched = all(map(torch.equal, model.buffers(), twin.buffers()))
agree = fwguide.diff(recording, fwguide.record(twin, x)).agree
print(f"{untouched=}, {agree=}")
