# /// script
# requires-python = ">=3.11"
# dependencies = ["matplotlib", "numpy"]
# ///
"""Name the first layer at which a port leaves its original.

Usage: python numpy_divergence.py ORIGINAL.npz PORT.npz [PORT.npz ...]
Each file holds layers' outputs by name. It writes divergence.png.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

if len(sys.argv) < 3 or not all(
    Path(p).is_file() for p in sys.argv[1:]
):
    print(
        "It needs two or more files that exist.",
        __doc__,
        file=sys.stderr,
    )
    sys.exit(2)

# %% compare
LIMIT = 1e-5  # for float32; rounding alone stays well below it


def error(a: np.ndarray, b: np.ndarray) -> float:
    """The largest difference over the largest value, in the best layout."""
    layouts = [a] + ([np.moveaxis(a, 1, -1)] if a.ndim > 2 else [])
    gaps = [np.abs(x - b).max() for x in layouts if x.shape == b.shape]
    gap = min(gaps, default=np.inf) / (np.abs(a).max() or 1)
    return np.inf if np.isnan(gap) else float(gap)


original, errors, first = np.load(sys.argv[1]), {}, {}
axes = Figure(layout="constrained").subplots()
for file in sys.argv[2:]:
    port = np.load(file)
    found = {
        n: error(original[n], port[n]) for n in original if n in port
    }
    if not found:
        sys.exit(f"{file} shares no layer's name with {sys.argv[1]}")
    bad = [name for name, size in found.items() if size > LIMIT]
    errors[file], first[file] = found, bad[0] if bad else "none"
    print(f"{file}: first layer that differs: {first[file]}")
    print("  not compared:", *(n for n in original if n not in port))
    depths = [list(original).index(name) for name in found]
    axes.semilogy(
        depths, np.maximum([*found.values()], 1e-9), "o-", label=file
    )

axes.set_xticks(range(len(original)), list(original), rotation=90)
axes.set_ylabel("relative error")
axes.legend()
axes.figure.savefig("divergence.png")

# %% check
layers = list(original)
