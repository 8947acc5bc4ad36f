"""What recording and comparing cost on a published Llama. Transformers' is the original."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import fwguide

from . import score, zoo

TOKENS = np.random.default_rng(0).integers(3, 10_000, (1, 32))
LONG = np.random.default_rng(0).integers(3, 10_000, (1, 160))
DEPTH = 21


def run(path: Path, framework: str, args: list[str]) -> dict[str, Any]:
    script, own, (name, part) = import_module(f"{framework}_llm"), zoo.hooks(framework), args
    if part == "original":
        model = import_module("transformers").LlamaForCausalLM.from_pretrained(
            name, dtype="float32"
        )
        fwguide.record(model, TOKENS).save("original.npz")
        return {}
    if part == "long":
        return _long_input(script.open_model(script.fetch(name)), framework)
    model, tokens = script.open_model(folder := script.fetch(name)), TOKENS.astype("int32")
    compare, record = fwguide.diff, fwguide.record
    seconds = {"forward": _seconds(lambda: own.forward(model, tokens))}
    seconds["record"] = _seconds(lambda: record(model, tokens).save("port.npz"))
    seconds["compare"] = _seconds(lambda: compare("original.npz", "port.npz"))
    right = compare("original.npz", "port.npz")
    megabytes = Path("port.npz").stat().st_size / 1e6

    kind = zoo.edited(f"{framework}_llm", *own.LLAMA["Rotary pairing"]).Attention
    with score.recast(own.find(model, zoo.in_block(framework, DEPTH, "self_attn")), kind):
        record(model, tokens).save("port.npz")
    seconds["explain"] = _seconds(lambda: compare("original.npz", "port.npz"))
    wrong = compare("original.npz", "port.npz")
    short = compare("original.npz", record(script.open_model(folder, "bfloat16"), tokens))
    return {
        "seconds": seconds,
        "megabytes": megabytes,
        "agree": [right.agree, short.agree],
        "margins": [max(p.error / p.limit for p in found.points) for found in (right, short)],
        "found": [wrong.first and wrong.first.original, *(cause.id for cause in wrong.causes)],
    }


def _long_input(model: Any, framework: str) -> dict[str, Any]:
    """The slowest kind of pair: a large recording, and a mistake that no convention explains."""
    hooks = zoo.hooks(framework)
    original = fwguide.record(model, LONG)
    wrong = zoo.edited(f"{framework}_llm", *hooks.LLAMA["Keys are not rotated"]).Attention
    with score.recast(hooks.find(model, zoo.in_block(framework, 1, "self_attn")), wrong):
        port = fwguide.record(model, LONG)
    seconds = {
        "compare": _seconds(lambda: fwguide.diff(original, original)),
        "explain": _seconds(lambda: fwguide.diff(original, port)),
    }
    return {"seconds": seconds, "megabytes": sum(array.nbytes for array in port.arrays) / 1e6}


def _seconds(call: Callable[[], object]) -> float:
    """The median of three, after one that warms up."""
    times = []
    for _ in range(4):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return float(np.median(times[1:]))
