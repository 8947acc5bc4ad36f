"""The machine's limit: one training step's arithmetic, done as a single matrix product."""

from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]


def matmul(flops: int, gpu: bool, onednn: bool) -> tuple[Call, Call]:
    """A step, and the way to wait for it.

    `torch.mm` calls MKL on x86, which on some of AMD's processors has half of oneDNN's speed.
    """
    import torch

    device = torch.accelerator.current_accelerator() if gpu and not onednn else "cpu"
    rows = max(1, round(flops / (2 * 1024**2)))
    a = torch.randn(rows, 1024, device=device)
    b = torch.randn(1024, 1024, device=device)
    if onednn:
        a, b = a.to_mkldnn(), b.to_mkldnn()
        return lambda: torch.nn.functional.linear(a, b), lambda: None
    out = a @ b
    return lambda: torch.mm(a, b, out=out), lambda: out[0, 0].item()
