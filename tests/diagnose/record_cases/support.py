"""What the cases of every framework share."""

import os
from pathlib import Path

import numpy as np

from fwguide.base import paths, plugins

# The inputs and the weight of the model that is written in every framework. It has one dense
# layer that is used twice, a norm in training mode, a dictionary and a keyword.
X, EXTRA, WEIGHT = np.split(np.random.default_rng(0).normal(size=(14, 6)).astype("f4"), [4, 8])


def save_shared(recording, folder):
    """Save the shared model's recording where `test_record.py` looks for it."""
    recording.save(os.environ.get("SAVE_TO", folder / "model.npz"))


def outputs(recording):
    return [recording.arrays[number] for number in recording.calls[0].outputs]


def call_paths(recording):
    return [call.path for call in recording.calls]


def layer_at(recording, path):
    return next(recording.layers[call.layer] for call in recording.calls if call.path == path)


def whole(recording, weight):
    """Return a weight that is small enough to be kept whole."""
    return recording.arrays[weight.rows]


def assert_passes_the_sweep(framework, library, name):
    """Try one of the models in `examples/recording`."""
    sweep = plugins.load(paths.examples() / "recording/harness", "sweep")
    result = sweep.run(Path(), framework, [library, name])
    assert result["failures"] == [], result["trials"]
