# /// script
# requires-python = ">=3.11"
# dependencies = ["setuptools", "torch"]
# ///
"""Compile the classifier ahead of time. It needs a C++ compiler.

Usage: python pytorch_ahead_export.py
Run it beside the files that pytorch_classifier.py writes.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import nn

for name in ["classifier.pt"]:
    if not Path(name).exists():
        print(f"{name} is missing.", __doc__, file=sys.stderr)
        sys.exit(2)

seconds = {}


@contextmanager
def clock(route: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[route] = time.perf_counter() - start


def make_model(classes: int) -> nn.Module:
    layers = []
    for inputs, width in [(3, 16), (16, 32), (32, 64)]:
        layers += [
            nn.Conv2d(inputs, width, 3, padding=1, bias=False),
            nn.BatchNorm2d(width),
            nn.ReLU(),
            nn.MaxPool2d(2),
        ]
    head = [nn.AvgPool2d(4), nn.Flatten(), nn.Linear(64, classes)]
    return nn.Sequential(*layers, *head)


def load_model() -> nn.Module:
    state = torch.load("classifier.pt")
    model = make_model(len(state["14.bias"]))
    model.load_state_dict(state)
    return model.eval()


model = load_model()
example = (torch.zeros(2, 3, 32, 32),)
shapes = ({0: torch.export.Dim("batch", max=64)},)

# %% compiled
with clock("pytorch_aotinductor"):
    program = torch.export.export(model, example, dynamic_shapes=shapes)
    torch._inductor.aoti_compile_and_package(
        program, package_path="compiled.pt2"
    )
