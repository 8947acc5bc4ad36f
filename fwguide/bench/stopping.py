"""Decide how many turns and rounds a comparison gets, and which confidence level that needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fwguide.bench.files import DISTURBED
from fwguide.bench.stats import LEVEL, Estimate

# The site promises at most 5% of false winners. The margin allows for noise that is not normal.
FALSE_WINNERS = 0.04
TURN = 0.25  # seconds
PATIENCE = 2  # disturbed turns are repeated until a case has had this many times its usual turns
ALWAYS = 3  # this many rounds always run, unless the user gives a budget
CALIBRATION_ROUNDS = 24


@dataclass(frozen=True)
class Plan:
    """A plan sets the limits on a benchmark's rounds, and says when a comparison is settled."""

    least: int  # the fewest rounds
    most: int  # the most rounds
    laps: int  # the number of calm turns that a case gets in a round
    resolution: float  # two speeds get no more rounds once they are known to be this close

    @property
    def confidence(self) -> float:
        """Return the confidence level of the intervals that are checked after every round."""
        return _confidence(self.least, self.most)

    def confidence_after(self, rounds: int) -> float:
        """Return the confidence level for a run that ended after this many rounds.

        A run that ended before `least` rounds is judged only once, so it needs no correction.
        """
        return 1 - FALSE_WINNERS if rounds < self.least else self.confidence

    def settled(self, ratio: Estimate, metric: str = "speed") -> bool:
        """Return whether a ratio names a winner, or shows that the cases are close enough."""
        margin = self.resolution if metric == "speed" else LEVEL
        return ratio.decided or ratio.within(margin)


QUICK = Plan(least=4, most=6, laps=5, resolution=LEVEL)
LONG = Plan(least=4, most=24, laps=5, resolution=LEVEL)  # for a budget that the user gives
FULL = Plan(least=3, most=24, laps=20, resolution=0.05)


def enough(loads: Sequence[float], laps: int, lowest_load: float) -> bool:
    """Return whether a case has had enough turns, given the load from other programs in each."""
    calm_loads = [load for load in loads if load <= lowest_load + DISTURBED]
    return len(calm_loads) >= laps or len(loads) >= PATIENCE * laps


@cache
def _confidence(least: int, most: int) -> float:
    """Find the level at which testing after every round gives `FALSE_WINNERS` errors in total.

    This is Pocock's boundary. It is found by simulating benchmarks of two identical cases.
    """
    if least == most:
        return 1 - FALSE_WINNERS
    from scipy.special import stdtr

    noise = np.random.default_rng(0).standard_normal((20_000, most))  # (benchmark, round)
    p_values = []
    for rounds in range(least, most + 1):
        so_far = noise[:, :rounds]
        t_statistic = so_far.mean(axis=1) / so_far.std(axis=1, ddof=1) * rounds**0.5
        p_values.append(2 * stdtr(rounds - 1, -abs(t_statistic)))
    smallest_p_values = np.min(p_values, axis=0)
    return round(1 - float(np.quantile(smallest_p_values, FALSE_WINNERS)), 4)
