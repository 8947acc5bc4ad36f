"""How large an error rounding can explain.

A value's limit follows from the error that was measured just before it, so each step is judged by
the error that it adds. A deep model gets no more room than a shallow one.
"""

import math
from dataclasses import dataclass, replace

from fwguide.diagnose.activations import Precision

HIGHEST_LIMIT = 0.25  # unrelated arrays have an error of about 1
MARGIN = 2  # an error of up to so many limits may still be rounding, or may be a mistake
PEAK = 12  # one element's error may be so many times the limit on the mean


@dataclass(frozen=True)
class Tolerance:
    precision: Precision
    rounding: float  # the error that one layer may add
    growth: float  # how many times larger one step may make the error that it is given
    ceiling: float  # outputs that are further apart prove nothing, however the error grew
    stored: float  # the most by which storing a number in this precision changes it
    smallest: float  # the spacing of the numbers near zero

    @property
    def coarse(self) -> bool:
        """Whether rounding is large enough to hide a layer's mistake from the layers after it."""
        return self.precision != "float32"

    def limit(self, before: float, layers: int) -> float:
        """The error that rounding explains, so many layers after an error of `before`."""
        return self.growth * before + self.rounding * math.sqrt(max(layers, 1))


# The short types add in float32 and round each result once, so a layer adds less than three
# roundings of 2^-8 or 2^-11. A sum in float32 rounds at every term, and adds many more.
_FLOAT16 = Tolerance("float16", 3 * 2**-11, 2.5, 0.03, 2**-11, 2**-24)
TOLERANCES: dict[Precision, Tolerance] = {
    "float32": Tolerance("float32", 2e-6, 4, 1e-3, 1e-6, 2**-126),
    "tf32": replace(_FLOAT16, precision="tf32", smallest=2**-126),
    "float16": _FLOAT16,
    "bfloat16": Tolerance("bfloat16", 3 * 2**-8, 2.5, 0.1, 2**-8, 2**-126),
}
# Two right formulas can be this far apart in float32, as for the angles of RoPE at late positions.
# An error below it counts only if a known mistake reproduces it.
OTHER_FORMULA = replace(TOLERANCES["float32"], rounding=2e-5, stored=1e-5)
