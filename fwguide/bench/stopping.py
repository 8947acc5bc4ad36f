"""How many turns and rounds a comparison gets, and how wide its interval must be for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from fwguide.bench.files import DISTURBED
from fwguide.bench.stats import LEVEL, Estimate

# The promise is 5%. The rest is room for noise that is not normal.
FALSE_WINNERS = 0.04
TURN = 0.25  # seconds
PATIENCE = 2  # disturbed turns are made up for, until a case has had this many times its share
ALWAYS = 3  # rounds that only a budget from the user can cut
CALIBRATION_ROUNDS = 24


@dataclass(frozen=True)
class Plan:
    least: int  # rounds
    most: int
    laps: int  # a case's calm turns in a round
    resolution: float  # a pair's speeds get no more rounds once they are known to be this close

    @property
    def confidence(self) -> float:
        return _confidence(self.least, self.most)

    def confidence_after(self, rounds: int) -> float:
        """For a run that has ended. One whose time ran out before `least` was looked at once."""
        return 1 - FALSE_WINNERS if rounds < self.least else self.confidence

    def settled(self, ratio: Estimate, metric: str = "speed") -> bool:
        return ratio.decided or ratio.within(self.resolution if metric == "speed" else LEVEL)


QUICK = Plan(least=4, most=6, laps=5, resolution=LEVEL)
LONG = Plan(least=4, most=24, laps=5, resolution=LEVEL)  # for a budget that the user gives
FULL = Plan(least=3, most=24, laps=20, resolution=0.05)


def enough(loads: Sequence[float], laps: int, calmest: float) -> bool:
    """Whether a case has had its turns, given other programs' load in each and the least seen."""
    calm = sum(load <= calmest + DISTURBED for load in loads)
    return calm >= laps or len(loads) >= PATIENCE * laps


@cache
def _confidence(least: int, most: int) -> float:
    """Pocock's boundary: the one level at which looking after every round errs rarely enough."""
    if least == most:
        return 1 - FALSE_WINNERS
    from scipy.special import stdtr

    noise = np.random.default_rng(0).standard_normal((20_000, most))
    chances = []
    for n in range(least, most + 1):
        t = noise[:, :n].mean(1) / noise[:, :n].std(1, ddof=1) * n**0.5
        chances.append(2 * stdtr(n - 1, -abs(t)))
    return round(1 - float(np.quantile(np.min(chances, axis=0), FALSE_WINNERS)), 4)
