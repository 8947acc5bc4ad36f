# /// script
# requires-python = ">=3.11"
# dependencies = ["numpy", "torch"]
# ///
"""Record every layer's output in PyTorch: the original of a port."""

from collections import OrderedDict

import numpy as np
import torch
from torch import nn


# %% record
def record(model: nn.Module, *inputs: torch.Tensor) -> dict:
    """Each innermost layer's output, by name, in the order of the calls."""
    outputs, names = {}, {m: name for name, m in model.named_modules()}

    def keep(layer: nn.Module, _: tuple, value: object) -> None:
        name = names[layer]
        while name in outputs:  # the layer is called again
            name += "+"
        value = value[0] if isinstance(value, tuple) else value
        # A copy, because the next layer may work in place.
        outputs[name] = value.numpy(force=True).copy()

    leaves = [m for m in names if not any(True for _ in m.children())]
    hooks = [layer.register_forward_hook(keep) for layer in leaves]
    try:
        model(*inputs)
    finally:
        for hook in hooks:
            hook.remove()
    return outputs


# %% model
torch.manual_seed(0)
parts = OrderedDict()
for i, stride in enumerate([1, 1, 2, 1], start=1):
    parts[f"conv{i}"] = nn.Conv2d(8, 8, 3, stride, padding=1)
    parts[f"norm{i}"] = norm = nn.BatchNorm2d(8)
    norm.running_mean.normal_(0, 0.1)
    norm.running_var.uniform_(0.1, 0.5)
    parts[f"act{i}"] = nn.GELU()
parts["pool"], parts["flat"] = nn.AvgPool2d(4), nn.Flatten()
parts["head"] = nn.Linear(8, 5)
model = nn.Sequential(parts).eval()

x = torch.randn(2, 8, 8, 8)
np.savez("original.npz", **record(model, x))

# %% weights
axes = {4: (2, 3, 1, 0), 2: (1, 0), 1: (0,)}
state = [v for v in model.state_dict().values() if v.ndim]
arrays = [v.numpy().transpose(axes[v.ndim]) for v in state]
np.savez("given.npz", x.permute(0, 2, 3, 1).numpy(), *arrays)
