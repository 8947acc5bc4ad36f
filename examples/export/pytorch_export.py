# /// script
# requires-python = ">=3.11"
# dependencies = ["executorch", "onnx", "onnxscript", "torch"]
# ///
"""Export the classifier from PyTorch.

Usage: python pytorch_export.py
Run it beside the files that pytorch_classifier.py writes.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is on by default

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import (
    XnnpackPartitioner,
)
from executorch.exir import to_edge_transform_and_lower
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


# %% native
model = load_model()
example = (torch.zeros(2, 3, 32, 32),)
shapes = ({0: torch.export.Dim("batch", max=64)},)
with clock("pytorch_program"):
    program = torch.export.export(model, example, dynamic_shapes=shapes)
    torch.export.save(program, "pytorch.pt2")

# %% onnx
with clock("pytorch_onnx"):
    torch.onnx.export(
        model,
        example,
        "pytorch.onnx",
        dynamic_shapes=shapes,
        external_data=False,  # or the weights go to a second file
        verbose=False,
    )

# %% phone
with clock("pytorch_executorch"):
    program = torch.export.export(model, example, dynamic_shapes=shapes)
    edge = to_edge_transform_and_lower(
        program, partitioner=[XnnpackPartitioner()]
    )
    Path("pytorch.pte").write_bytes(edge.to_executorch().buffer)

# %% dead_ends
torchscript = batch_of_one = "works"
try:
    torch.jit.script(model).save("pytorch.ts")
except AttributeError as error:
    torchscript = f"AttributeError: {error}"
print(torchscript)

try:
    one = (torch.zeros(1, 3, 32, 32),)
    torch.export.export(model, one, dynamic_shapes=shapes)
except Exception as error:
    batch_of_one = " ".join(str(error).split("\n")[:2])
print(batch_of_one)
