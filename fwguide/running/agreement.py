"""Verdicts on checks, from the plain values that the runs kept."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from fwguide.running.results import Run, Verdict
from fwguide.topics.manifest import Check


def judge(check: Check, runs: list[Run]) -> Verdict:
    by_name = {run.name: run for run in runs if run.status == "passed"}
    for name in by_name.keys() & check.own.keys():
        stand_in = dict.fromkeys(check.names, by_name[name].values[check.own[name]])
        by_name[name] = replace(by_name[name], values=stand_in)
    present = [by_name[name] for name in check.runs if name in by_name]
    verdict = Verdict(
        kind=check.kind,
        title=check.title or ", ".join(check.reads),
        region=check.region,
        status="passed",
        runs=[run.name for run in present],
        absent=[name for name in check.runs if name not in by_name],
        tolerance=check.tolerance,
        relative=check.relative,
        against=check.against,
        sides=[ran for side in check.sides if (ran := [n for n in side if n in by_name])],
        recorded=[run.name for run in present if run.recorded],
    )
    for run in present:
        for name in check.names:
            if flaw := _flaw(run.values[name], check.allow_nan):
                return replace(verdict, status="failed", reason=f"`{name}` of {run.name} {flaw}")
    too_few = len(present) < check.least_runs
    too_few |= not by_name.keys() >= check.own.keys()
    if check.kind == "differ":
        too_few |= len(verdict.sides) < 2 if check.sides else check.runs[0] in verdict.absent
    if too_few:
        return replace(verdict, status="not run", reason=f"{', '.join(verdict.absent)} did not run")
    rule = {"agree": _agree, "differ": _differ, "expect": _expect}[check.kind]
    rule = _against if check.against else _sides if check.sides else rule
    return rule(check, present, verdict)


def _agree(check: Check, runs: list[Run], verdict: Verdict) -> Verdict:
    gaps = [
        (*distance(a.values[name], b.values[name], check.relative), name, a.name, b.name)
        for a, b in combinations(runs, 2)
        for name in check.names
    ]
    size, detail, name, first, second = max(gaps)
    verdict = replace(verdict, difference=size if math.isfinite(size) else None)
    if size <= check.tolerance:
        return verdict
    pairs = [{a, b} for gap, _, _, a, b in gaps if gap > check.tolerance]
    common = set.intersection(*pairs)
    who = f"{common.pop()} disagrees with the others: " if len(common) == 1 else ""
    reason = f"{who}`{name}` differs between {first} and {second} {_by(check, size, detail)}"
    return replace(verdict, status="failed", reason=reason)


def _against(check: Check, runs: list[Run], verdict: Verdict) -> Verdict:
    size, detail, name, run = max(
        (*distance(run.values[name], run.values[check.against], check.relative), name, run.name)
        for run in runs
        for name in check.names
    )
    verdict = replace(verdict, difference=size if math.isfinite(size) else None)
    if size <= check.tolerance:
        return verdict
    reason = f"`{name}` of {run} differs from its `{check.against}` {_by(check, size, detail)}"
    return replace(verdict, status="failed", reason=reason)


def _by(check: Check, size: float, detail: str) -> str:
    if math.isfinite(size):
        return f"{detail} by {size:.3g}, tolerance {check.tolerance:g}".strip()
    return detail


def _sides(check: Check, runs: list[Run], verdict: Verdict) -> Verdict:
    """Runs on one side must agree, and runs on different sides must not."""
    side = {name: i for i, names in enumerate(check.sides) for name in names}
    across, surprises = [], []
    for a, b in combinations(runs, 2):
        for name in check.names:
            size = distance(a.values[name], b.values[name], check.relative)[0]
            opposed = side[a.name] != side[b.name]
            across += [size] * opposed
            if opposed != (size > check.tolerance):
                now = "no longer differs" if opposed else "now differs"
                surprises.append(f"`{name}` {now} between {a.name} and {b.name}")
    verdict = replace(verdict, difference=min(across) if math.isfinite(min(across)) else None)
    return replace(verdict, status="changed", reason="; ".join(surprises)) if surprises else verdict


def _differ(check: Check, runs: list[Run], verdict: Verdict) -> Verdict:
    first, *others = runs
    size, name, other = min(
        (distance(first.values[name], run.values[name], check.relative)[0], name, run.name)
        for run in others
        for name in check.names
    )
    verdict = replace(verdict, difference=size if math.isfinite(size) else None)
    if size > check.tolerance:
        return verdict
    reason = f"`{name}` no longer differs between {first.name} and {other}"
    return replace(verdict, status="changed", reason=reason)


def _expect(check: Check, runs: list[Run], verdict: Verdict) -> Verdict:
    surprises = []
    for run in runs:
        for name, wanted in check.equals.items():
            if distance(wanted, run.values[name], check.relative)[0] > check.tolerance:
                surprises.append((name, run, repr(wanted)))
        for name, wanted in check.contains.items():
            if wanted not in str(run.values[name]):
                surprises.append((name, run, f"text containing {wanted!r}"))
    reason = "; ".join(
        f"`{name}` of {run.name} is {run.values[name]!r:.200}, expected {wanted}"
        for name, run, wanted in surprises
    )
    return replace(verdict, status="changed", reason=reason) if surprises else verdict


def _numbers(value: Any) -> np.ndarray | None:
    try:
        array = np.asarray(value)
    except ValueError:  # ragged
        return None
    return array if array.dtype.kind in "biuf" else None


def _flaw(value: Any, allow_nan: bool) -> str:
    """Why a value is no evidence of agreement, if it is not."""
    if value is None:
        return "is None"
    if (array := _numbers(value)) is not None:
        if array.size == 0:
            return "is empty"
        return "" if allow_nan or np.isfinite(array).all() else "contains NaN or infinity"
    if not value:
        return "is empty"
    items = [] if isinstance(value, str) else value.values() if isinstance(value, dict) else value
    return next((flaw for item in items if (flaw := _flaw(item, allow_nan))), "")


def difference(a: Any, b: Any) -> float:
    """The largest difference between two kept values; infinite if they are unlike in shape."""
    return distance(a, b)[0]


def differs(a: Any, b: Any, tolerance: float = 0) -> bool:
    """Whether two kept values are unlike in shape, or further apart than the tolerance."""
    return difference(a, b) > tolerance


def distance(a: Any, b: Any, relative: bool = False) -> tuple[float, str]:
    """The largest difference between two values, and where it is; infinite if they are unlike."""
    x, y = _numbers(a), _numbers(b)
    if x is not None and y is not None:
        if x.shape != y.shape:
            return math.inf, f"in shape: {x.shape} and {y.shape}"
        same = (x == y) | (np.isnan(x) & np.isnan(y))
        if x.dtype.kind == "f" or y.dtype.kind == "f":
            x, y = x.astype(float), y.astype(float)
            if not (same | (np.isfinite(x) & np.isfinite(y))).all():
                return math.inf, "in the positions of NaN or infinity"
        else:
            x, y = x.astype(object), y.astype(object)  # large integers are not exact as floats
        x, y = x[~same], y[~same]
        gaps = abs(x - y) / (np.maximum(abs(x), abs(y)) if relative else 1)
        return float(gaps.max(initial=0)), ""
    if isinstance(a, dict) and isinstance(b, dict):
        if a.keys() != b.keys():
            return math.inf, f"in its keys: {', '.join(sorted(a.keys() ^ b.keys()))}"
        gaps = ((*distance(a[key], b[key], relative), key) for key in a)
        size, detail, key = max(gaps, default=(0, "", ""))
        return size, f"at {key!r} {detail}".strip()
    if isinstance(a, list) and isinstance(b, list):
        if len(a) != len(b):
            return math.inf, f"in length: {len(a)} and {len(b)}"
        parts = (distance(i, j, relative) for i, j in zip(a, b, strict=True))
        return max(parts, default=(0, ""))
    return (0, "") if a == b else (math.inf, f"in value: {a!r:.80} and {b!r:.80}")
