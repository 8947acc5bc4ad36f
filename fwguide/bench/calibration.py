"""Estimate how often a benchmark reaches the right verdict, from a `--calibrate` run's samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from fwguide.bench import stats
from fwguide.bench.files import Benchmark, Sample
from fwguide.bench.stopping import ALWAYS, FULL, QUICK, Plan, enough
from fwguide.bench.workload import PLAIN, TWIN

DRAWS = 4000  # the number of simulated benchmarks in a trial
PLANS = {  # each plan, with the most rounds that it gets
    "A default build": (QUICK, QUICK.most),
    "A default build, cut short": (QUICK, ALWAYS),
    "With --full": (FULL, FULL.most),
}


@dataclass(frozen=True)
class Trial:
    """A trial says how one plan judges the plain script against one copy of it."""

    plan: str
    slowdown: float  # how much the copy was slowed; 0 if both are the same
    called: float  # the share of benchmarks that name a winner (with a slowdown, the right one)
    rounds: float  # the mean number of rounds that they took


def trials(benchmark: Benchmark) -> list[Trial]:
    """Replay each plan on rounds drawn from the run. A run with too few rounds gives no trials."""
    slowed = sorted(benchmark.about.slowdowns.items(), key=lambda item: item[1])
    slowdowns = {case: size for case, size in [(TWIN, 0.0), *slowed] if benchmark.values(case)}
    if TWIN not in slowdowns:
        return []
    results = []
    for name, (plan, most_rounds) in PLANS.items():
        samples = [_shortened(sample, plan.laps) for sample in benchmark.samples]
        rounds = _complete_rounds(replace(benchmark, samples=samples), [PLAIN, *slowdowns])
        if len(rounds) < 2 * QUICK.most:
            return []
        # The plain script and its twin are identical, so each round also counts with them swapped.
        rounds += [[twin, plain, *others] for plain, twin, *others in rounds]
        for column, slowdown in enumerate(slowdowns.values(), start=1):
            called, mean_rounds = replay(plan, rounds, column, slowdown == 0, most_rounds)
            results.append(Trial(name, slowdown, called, mean_rounds))
    return results


def _complete_rounds(benchmark: Benchmark, cases: list[str]) -> list[list[float]]:
    """Return the speeds of the cases, in one row for each round that has all of them."""
    columns = [dict(benchmark.by_round(case)) for case in cases]
    numbers = [number for number in columns[0] if all(number in column for column in columns)]
    return [[column[number] for column in columns] for number in numbers]


def _shortened(sample: Sample, laps: int) -> Sample:
    """Keep only the turns that a sample would have had in a round with this many laps."""
    loads = [load for _, _, load in sample.turns]
    for count in range(laps, len(loads)):
        if enough(loads[:count], laps, sample.lowest_load):
            return replace(sample, turns=sample.turns[:count])
    return sample


def replay(
    plan: Plan, rounds: Sequence[Sequence[float]], column: int, either_way: bool, most_rounds: int
) -> tuple[float, float]:
    """Simulate benchmarks that compare the first case with the case in `column`.

    Each row of `rounds` holds every case's speed, and a simulated benchmark draws up to
    `most_rounds` rows. Return the share of benchmarks in which the first case wins, and their mean
    number of rounds. With `either_way`, a win for the other case counts too.
    """
    # The axes are (draw, round, case).
    log_speeds = np.random.default_rng(0).choice(np.log(rounds), (DRAWS, most_rounds))
    case_count = log_speeds.shape[2]
    # Compute what `stats.scatter` would give after each round, for all the draws at once.
    centred = log_speeds - log_speeds.mean(axis=2, keepdims=True)
    total_squares = (centred**2).sum(axis=2).cumsum(axis=1)  # (draw, round)
    case_squares = (centred.cumsum(axis=1) ** 2).sum(axis=2) / np.arange(1, most_rounds + 1)
    residual_squares = total_squares - case_squares
    all_ratios = np.exp(log_speeds[..., 0] - log_speeds[..., column])  # (draw, round)

    wins = 0
    round_counts = []
    for ratios, squares in zip(all_ratios.tolist(), residual_squares.tolist(), strict=True):
        for count in range(min(plan.least, most_rounds), most_rounds + 1):
            scatter = stats.Scatter(squares[count - 1], (count - 1) * (case_count - 1))
            ratio = stats.paired(ratios[:count], plan.confidence_after(count), scatter)
            if plan.settled(ratio):
                break
        if ratio.low > 1 or (either_way and ratio.decided):
            wins += 1
        round_counts.append(count)
    return wins / DRAWS, fmean(round_counts)
