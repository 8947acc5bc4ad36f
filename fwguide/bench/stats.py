"""Intervals and verdicts. A value is one process's figure; the arithmetic is on logarithms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, median, stdev

import numpy as np

from fwguide.bench.files import Benchmark

INTERVAL = 0.95
CONFIDENCE = 0.99  # for samples that were not taken in turns
LEVEL = 0.10  # two cases are level if the whole interval of their ratio is this close to 1
NOISY = 0.10  # of spread between processes, or of the cores used by other programs
# Timers and a machine's moods are not steadier than this, however close a few samples fall.
LEAST_SPREAD = 0.01
BORROWED = 2  # the rounds that the other cases' spread of speeds counts for, beside a pair's own
CAUTION = 2  # on that variance, so that a pair with twice the others' spread errs no more often
TOGETHER = 3  # with so many rounds in the same sitting, a pair's other rounds are left out
_IN_TURNS = ("speed", "epoch")  # the metrics that drift from one sitting to the next
Cell = tuple[str, int, int, float]  # a case, a round, a sitting and a figure


@dataclass(frozen=True)
class Estimate:
    """A geometric mean or a ratio, with its interval. One process gives no bounds."""

    value: float
    low: float = 0
    high: float = math.inf

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.high)

    @property
    def decided(self) -> bool:
        """For a ratio: whether the interval leaves out 1."""
        return self.low > 1 or self.high < 1

    def within(self, margin: float) -> bool:
        return 1 - margin <= self.low and self.high <= 1 + margin

    @property
    def verdict(self) -> str:
        """For a ratio of speeds."""
        if self.decided:
            return "faster" if self.low > 1 else "slower"
        return "level" if self.within(LEVEL) else "undecided"

    def inverse(self) -> "Estimate":
        return Estimate(1 / self.value, 1 / self.high, 1 / self.low if self.low else math.inf)


@dataclass(frozen=True)
class Scatter:
    """What is left of a run's speeds without each case's level and each sitting's drift."""

    squares: float = 0  # summed, of the logarithms
    freedom: int = 0


def _moments(values: Sequence[float]) -> tuple[float, float]:
    """The mean logarithm, and the square of its standard error."""
    logs = [math.log(value) for value in values]
    centre, n = fmean(logs), len(logs)
    variance = math.fsum((x - centre) ** 2 for x in logs) / (n - 1) if n > 1 else math.inf
    return centre, max(variance, LEAST_SPREAD**2) / n


def _estimate(centre: float, variance: float, freedom: float, level: float) -> Estimate:
    from scipy.special import stdtrit  # Student's t; imported late to keep `fwguide list` quick

    half = float(stdtrit(freedom, (1 + level) / 2)) * math.sqrt(variance)
    if not half < 100:
        return Estimate(math.exp(centre))
    return Estimate(math.exp(centre), math.exp(centre - half), math.exp(centre + half))


def mean(values: Sequence[float]) -> Estimate:
    return _estimate(*_moments(values), len(values) - 1, INTERVAL)


def ratio(a: Sequence[float], b: Sequence[float]) -> Estimate:
    """a / b, with Welch's interval."""
    (mean_a, var_a), (mean_b, var_b) = _moments(a), _moments(b)
    if min(len(a), len(b)) < 2:
        return Estimate(math.exp(mean_a - mean_b))
    freedom = (var_a + var_b) ** 2 / (var_a**2 / (len(a) - 1) + var_b**2 / (len(b) - 1))
    return _estimate(mean_a - mean_b, var_a + var_b, freedom, CONFIDENCE)


def paired(ratios: Sequence[float], confidence: float, run: Scatter | None = None) -> Estimate:
    """From one ratio for each round.

    Three or four rounds say little about a pair's spread, so the rest of the `run` lends its own
    (a moderated t). That may raise the pair's spread, and never lowers it.
    """
    (centre, variance), n = _moments(ratios), len(ratios)
    if run is None or n < 2 or (spare := run.freedom - (n - 1)) < 1:
        return _estimate(centre, variance, n - 1, confidence)
    own, lent = variance * n * (n - 1), min(spare, BORROWED)
    others = (2 * run.squares - own) / spare  # a ratio has the scatter of two cases
    blended = (own + lent * CAUTION * others) / (n - 1 + lent) / n
    return _estimate(centre, max(variance, blended), n - 1 + lent, confidence)


def round_ratios(benchmark: Benchmark, a: str, b: str, metric: str = "speed") -> list[float]:
    return _round_ratios(benchmark, a, b, metric)[0]


def _round_ratios(benchmark: Benchmark, a: str, b: str, metric: str) -> tuple[list[float], bool]:
    """Also whether the two took turns with each other for all of them."""
    first, second = (dict(benchmark.by_round(case, metric)) for case in (a, b))
    ratios = {number: first[number] / second[number] for number in first if number in second}
    if metric not in _IN_TURNS:
        return list(ratios.values()), False
    here, there = benchmark.sittings(a), benchmark.sittings(b)
    close = [ratio for number, ratio in ratios.items() if here[number] == there[number]]
    if len(close) >= min(TOGETHER, len(ratios)):
        return close, True
    return list(ratios.values()), False


def compare(benchmark: Benchmark, a: str, b: str, metric: str = "speed") -> Estimate | None:
    """One case's figure over another's; None unless both were measured."""
    if confidence := benchmark.about.confidence:
        ratios, together = _round_ratios(benchmark, a, b, metric)
        run = scatter(benchmark) if ratios and together else None
        return paired(ratios, confidence, run) if ratios else None
    first, second = benchmark.values(a, metric), benchmark.values(b, metric)
    return ratio(first, second) if first and second else None


def _cells(benchmark: Benchmark, metric: str) -> tuple[Cell, ...]:
    cells = []
    for case in benchmark.cases:
        sittings = benchmark.sittings(case) if metric in _IN_TURNS else {}
        cells += [(case, n, sittings.get(n, 0), x) for n, x in benchmark.by_round(case, metric)]
    return tuple(cells)


@lru_cache(maxsize=16)  # every comparison in a run asks for the same
def _drift(cells: tuple[Cell, ...]) -> tuple[list[float], Scatter]:
    """How far the machine's mood moved each cell's logarithm, by least squares."""
    cases, rounds, sittings = (
        np.array([[key == one for one in dict.fromkeys(keys)] for key in keys], float)
        for keys in ([c[0] for c in cells], [c[1] for c in cells], [c[1:3] for c in cells])
    )
    logs = np.log([cell[3] for cell in cells])
    # Scaled down, so that a sitting's drift is the last thing to explain a difference: cases that
    # never sat together keep their plain means.
    moods = np.hstack([rounds, 1e-3 * sittings])
    design = np.hstack([cases, moods])
    fit, _, rank, _ = np.linalg.lstsq(design, logs)
    drift = moods @ fit[cases.shape[1] :]
    left = Scatter(float(np.sum((logs - design @ fit) ** 2)), len(cells) - int(rank))
    return (drift - drift.mean()).tolist(), left


def steadied(benchmark: Benchmark, metric: str = "speed") -> dict[str, list[float]]:
    """Each case's figures, without the drift that all the cases of a sitting shared.

    Only the undecided cases are in the later rounds, so plain means would be of different times.
    """
    cells = _cells(benchmark, metric)
    drift = _drift(cells)[0] if benchmark.about.confidence and cells else [0.0] * len(cells)
    found: dict[str, list[float]] = {}
    for (case, _, _, value), shift in zip(cells, drift, strict=True):
        found.setdefault(case, []).append(value / math.exp(shift))
    return found


def scatter(benchmark: Benchmark) -> Scatter:
    return _drift(_cells(benchmark, "speed"))[1]


def noise(benchmark: Benchmark) -> str:
    """Why the machine counts as noisy, or "" if it does not."""
    speeds = steadied(benchmark).values()
    spread = median([stdev(map(math.log, v)) for v in speeds if len(v) > 1] or [0])
    load = fmean([sample.other_load for sample in benchmark.samples] or [0])
    reasons = [f"speed typically varied by {spread:.0%} between processes"] * (spread > NOISY)
    reasons += [f"other programs used {load:.0%} of the CPU"] * (load > NOISY)
    return " and ".join(reasons)


def break_even(benchmark: Benchmark, eager: str, compiled: str) -> int | None:
    """The steps after which compiling has paid; None if its mean speed is no higher."""
    gain = compare(benchmark, compiled, eager)
    if gain is None or gain.value <= 1:
        return None
    step = benchmark.cases[eager].batch_size / mean(steadied(benchmark)[eager]).value
    first = [mean(benchmark.values(case, "compile")).value for case in (eager, compiled)]
    return max(1, math.ceil(1 + (first[1] - first[0]) / (step - step / gain.value)))
