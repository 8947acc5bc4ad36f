"""How far the instrument can be trusted, worked out from a `--calibrate` run's raw samples."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from fwguide.bench import stats
from fwguide.bench.files import Benchmark, Sample
from fwguide.bench.stopping import ALWAYS, FULL, QUICK, Plan, enough
from fwguide.bench.workload import PLAIN, SLOWED, TWIN

DRAWS = 4000
PLANS = {  # with the most rounds that each gets
    "A default build": (QUICK, QUICK.most),
    "A default build, cut short": (QUICK, ALWAYS),
    "With --full": (FULL, FULL.most),
}


@dataclass(frozen=True)
class Trial:
    """What a plan makes of one pair of cases."""

    plan: str
    slowdown: float  # planted in the second; 0 if both are the same
    called: float  # the share of benchmarks that name a winner: with a slowdown, the right one
    rounds: float  # that they took, on average


def trials(benchmark: Benchmark) -> list[Trial]:
    """Replay each plan on rounds drawn from the run. Empty unless it has enough of them."""
    planted = {TWIN: 0.0} | dict(sorted(benchmark.about.slowdowns.items(), key=lambda c: c[1]))
    planted = {case: slowdown for case, slowdown in planted.items() if benchmark.values(case)}
    found = []
    for name, (plan, most) in PLANS.items():
        run = replace(benchmark, samples=[_shortened(s, plan.laps) for s in benchmark.samples])
        speeds = [dict(run.by_round(case)) for case in (PLAIN, *planted)]
        rounds = [[s[n] for s in speeds] for n in speeds[0] if all(n in s for s in speeds)]
        if TWIN not in planted or len(rounds) < 2 * QUICK.most:
            return []
        rounds += [[b, a, *rest] for a, b, *rest in rounds]  # which is the twin was our choice
        for other, slowdown in enumerate(planted.values(), start=1):
            found.append(Trial(name, slowdown, *replay(plan, rounds, other, not slowdown, most)))
    return found


def _shortened(sample: Sample, laps: int) -> Sample:
    """With the turns that it would have had in a round of so many laps."""
    loads = [load for _, _, load in sample.turns]
    ends = (n for n in range(laps, len(loads)) if enough(loads[:n], laps, sample.calmest))
    return replace(sample, turns=sample.turns[: next(ends, None)])


def replay(
    plan: Plan, rounds: Sequence[Sequence[float]], other: int, either_way: bool, most: int
) -> tuple[float, float]:
    """How often the stopping rule ends with the first case ahead of `other`, and after how long.

    Each of `rounds` holds every case's speed. A benchmark draws `most` of them, or fewer.
    """
    drawn = np.random.default_rng(0).choice(np.log(rounds), (DRAWS, most))
    # What `stats.scatter` gives after each round, for all the draws at once.
    centred, counts = drawn - drawn.mean(2, keepdims=True), np.arange(1, most + 1)
    squares = (centred**2).sum(2).cumsum(1) - (centred.cumsum(1) ** 2).sum(2) / counts
    ratios = np.exp(drawn[..., 0] - drawn[..., other])
    called, lengths = 0, []
    for pair, sums in zip(ratios.tolist(), squares.tolist(), strict=True):
        for n in range(min(plan.least, most), most + 1):
            run = stats.Scatter(sums[n - 1], (n - 1) * (len(rounds[0]) - 1))
            if plan.settled(ratio := stats.paired(pair[:n], plan.confidence_after(n), run)):
                break
        called += ratio.decided if either_way else ratio.low > 1
        lengths.append(n)
    return called / DRAWS, fmean(lengths)


# The rest is for result files whose processes ran one after another.
ROUNDS, FULL_ROUNDS = 3, 5
RELIABLE = 0.8  # a slowdown is reliably found if this share of benchmarks call it


@dataclass(frozen=True)
class Power:
    rounds: int
    false_winners: float  # share of comparisons of plain runs with plain runs that name one
    found: float  # share of comparisons with the slowed runs that call them slower
    smallest: float | None  # the smallest slowdown that is reliably found, up to 1000%


def power(benchmark: Benchmark, rounds: int) -> Power:
    """Resample benchmarks of so many rounds from the plain and the slowed runs."""
    plain, slowed = (benchmark.values(case) for case in (PLAIN, SLOWED))
    rng = random.Random(0)
    false, lows = 0, []
    for _ in range(DRAWS):
        drawn = rng.sample(plain, 2 * rounds)
        false += stats.ratio(drawn[:rounds], drawn[rounds:]).decided
        lows.append(stats.ratio(drawn[:rounds], rng.sample(slowed, rounds)).low)
    # Slowing the slowed runs by a further factor would multiply each lower bound by it. So the
    # factor that lifts enough bounds above 1 gives the slowdown that is reliably found.
    bound = sorted(lows)[int(DRAWS * (1 - RELIABLE))]
    actual = stats.ratio(plain, slowed).value
    smallest = actual / bound - 1 if actual < 11 * bound else None
    return Power(rounds, false / DRAWS, sum(low > 1 for low in lows) / DRAWS, smallest)


def powers(benchmark: Benchmark) -> list[Power]:
    """At the default and at the full number of rounds; empty without enough samples."""
    counts = [len(benchmark.values(case)) for case in (PLAIN, SLOWED)]
    if benchmark.about.confidence or min(counts) < 2 * FULL_ROUNDS:
        return []
    return [power(benchmark, rounds) for rounds in (ROUNDS, FULL_ROUNDS)]
