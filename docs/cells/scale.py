"""The chapter on scaling up."""

from collections.abc import Iterator
from html import escape
from typing import Any

import fwguide
from fwguide import label, number
from fwguide.report.html import Html
from fwguide.report.text import listed

from .common import timing_guard

_DEVICES = ("#3b7dd8", "#e08a1e", "#3a9d5d", "#b356c9")
_SHOWN = ("embed_tokens", "0.q_proj", "0.o_proj", "0.up_proj", "0.down_proj", "1.q_proj")

# The examples save their results under short keys. These are the labels that readers see.
_STRATEGIES = {
    "data parallel": "Data parallel",
    "fully sharded": "FSDP",
    "tensor parallel": "Tensor parallel",
    "both": "FSDP + tensor parallel",
    "pipeline": "Pipeline parallel",
}
_TECHNIQUES = {
    "plain": "baseline",
    "checkpointing": "activation checkpointing",
    "accumulation": "gradient accumulation",
    "bfloat16": "mixed precision",
}
_COMPILATIONS = {
    "whole": "whole model",
    "regional": "regional compilation",
    "unrolled": "Python loop",
    "scan": "with scan",
}
_LOSSES = "Every parallelism strategy gives the same losses as one device, in float64"


class Sharding:
    def __init__(self) -> None:
        topic = fwguide.load("sharding")
        self.plans, self.whole = topic.values("plans"), topic.values("one_bytes")
        self.gap = number(topic.check(_LOSSES).difference, ".0e")

    def share(self, plan: str) -> str:
        found = self.plans.get("pytorch")
        return number(found[plan]["bytes"] / self.whole["pytorch"] if found else None, ".0%")

    def table(self) -> Html:
        rows = [
            [
                f"{_STRATEGIES[name]} in {label(key)}",
                f"{plan['bytes'] / 1e3:,.0f} ({plan['bytes'] / self.whole[key]:.0%})",
                ", ".join(f"{n} {kind}" for kind, n in sorted(plan["collectives"].items())),
            ]
            for name in dict.fromkeys(name for plans in self.plans.values() for name in plans)
            for key, plans in self.plans.items()
            if (plan := plans.get(name))
        ]
        columns = [
            "Strategy",
            "Memory per device in kB (share of the unsharded size)",
            "Communication operations in one training step",
        ]
        caption = "Memory for weights and optimiser state, and communication, by strategy"
        return fwguide.table(columns, rows, caption)

    def guards(self) -> Iterator[Html | None]:
        if plans := self.plans.get("pytorch"):
            calls = plans["fully sharded"]["collectives"]
            yield fwguide.guard(
                calls.keys() == {"all-gather", "reduce-scatter"},
                "FSDP2 uses only all-gather and reduce-scatter",
            )
        if plans := self.plans.get("flax"):
            calls = plans["fully sharded"]["collectives"]
            yield fwguide.guard(
                "reduce-scatter" not in calls, "XLA uses no reduce-scatter on a CPU"
            )

    def pictures(self) -> Iterator[Html]:
        """For each framework, the main weights; and folded beneath, every weight."""
        for key, plans in self.plans.items():
            names = list(plans["both"]["parts"][0])
            main = [n for end in _SHOWN for n in names if n.endswith(f"{end}.weight")]
            title = f"Weight shards on each device in {label(key)}"
            summary = f"<summary>Show all the weights in {label(key)}</summary>"
            rest = f"<details>{summary}{_grid(title, plans, names)}</details>"
            yield Html(_grid(title, plans, main) * (key in ("pytorch", "flax")) + rest)


def _grid(title: str, plans: dict[str, Any], names: list[str]) -> str:
    rows = [
        [
            f"`{name.removesuffix('.weight')}`",
            *(Html(_parts([d.get(name) for d in plan["parts"]])) for plan in plans.values()),
        ]
        for name in names
    ]
    return fwguide.table(["Weight", *(_STRATEGIES[name] for name in plans)], rows, title).markup


def _parts(devices: list[list[float] | None]) -> str:
    """A square for each device: the whole weight, with that device's part filled."""
    shapes, words = "", []
    for i, part in enumerate(devices):
        if part:
            top, left, height, width = (20 * share for share in part)
            box = f'x="{24 * i + 1 + left:g}" y="{1 + top:g}" width="{width:g}" height="{height:g}"'
            shapes += f'<rect {box} fill="{_DEVICES[i]}"/>'
        shapes += f'<path d="M{24 * i + 1} 1h20v20h-20z" fill="none" stroke="currentColor"/>'
        words.append(
            f"{part[2]:.0%} of the rows and {part[3]:.0%} of the columns" if part else "nothing"
        )
    alt = (
        f"Each device stores {words[0]}"
        if len(set(words)) == 1
        else f"In order, the devices store: {'; '.join(words)}"
    )
    return f'<svg role="img" aria-label="{alt}" width="96" height="22">{shapes}</svg>'


class Memory:
    def __init__(self) -> None:
        topic = fwguide.load("footprint")
        self.measured = topic.values("measured")
        self.rounding = number(max(topic.values("rounding").values(), default=None), ".1%")

    def of_plain(self, way: str, what: str = "activations", key: str = "pytorch") -> str:
        rows = self.measured.get(key)
        return number(rows[way][what] / rows["plain"][what] if rows else None, ".0%")

    def guard(self) -> Html | None:
        sizes = [
            (ways["bfloat16"]["activations"], ways["plain"]["activations"])
            for key, ways in self.measured.items()
            if key == "pytorch"
        ]
        less = all(plain / 2 < low < plain for low, plain in sizes)
        return fwguide.guard(less, "bfloat16 saves less than half of PyTorch's activations")

    def table(self) -> Html:
        parts = ("weights", "gradients", "moments", "activations")
        rows = [
            [
                f"{label(key)}, {_TECHNIQUES[way]}",
                *(row[p] / 1e6 for p in parts),
                self.of_plain(way, "flops", key),
            ]
            for key, ways in self.measured.items()
            for way, row in ways.items()
        ]
        columns = [
            "Framework and technique",
            "Weights (MB)",
            "Gradients (MB)",
            "Optimiser state (MB)",
            "Activations (MB)",
            "FLOPs, relative to baseline",
        ]
        caption = (
            "Memory for one training step of a four-block Llama with float32 weights, "
            "on eight sequences of 128 tokens"
        )
        return fwguide.table(columns, rows, caption)


class Depth:
    def __init__(self) -> None:
        topic = fwguide.load("depth")
        self.seconds = topic.values("seconds")
        self._live = not all(run.recorded for run in topic.runs)
        self.depths: list[int] = next(iter(topic.values("depths").values()), [])
        self.span = " to ".join(map(str, self.depths[:1] + self.depths[-1:]))

    def growth(self, key: str, way: str) -> str:
        own = self.seconds.get(key, {}).get(way)
        return f"{own[0]:.1f} s to {own[-1]:.1f} s" if own else "(not run)"

    def charts(self) -> Iterator[Html | None]:
        for key, ways in self.seconds.items():
            series = {f"{key}:{_COMPILATIONS[way]}": seconds for way, seconds in ways.items()}
            title = f"Time of the first training step in {label(key)}, including compilation"
            yield fwguide.line_chart(series, title, "transformer blocks", "seconds", self.depths)
            whole, repeated = (seconds[-1] / seconds[0] for seconds in ways.values())
            sentence = "compile time grows much with depth only when the whole model is compiled"
            yield timing_guard(repeated < 1.5 < whole, sentence, self._live)


class Profiles:
    def __init__(self) -> None:
        self.topic = fwguide.load("profiling")
        shares = self.topic.values("share")
        self.shares = listed([f"{s:.0%} in {label(k)}" for k, s in shares.items()]) or "(not run)"

    def traces(self) -> Html:
        links = [
            f'<a download="{key}-trace.json.gz" '
            f'href="data:application/gzip;base64,{escape(trace)}">{label(key)}</a>'
            for key, trace in self.topic.values("trace").items()
        ]
        return Html(f"<p>Download the traces: {listed(links) or 'none was produced'}.</p>")


def bridges() -> Html:
    topic = fwguide.load("bridges")
    rows = [
        [topic.label(key), *(answer.partition(":")[0] for answer in outcome.values())]
        for key, outcome in topic.values("outcome").items()
    ]
    return fwguide.table(["Bridge", "Correct outputs", "Gradients work", "Compilation works"], rows)
