"""The driver: try the models of one library, and list those that fail."""

from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from .trial import attempt


def run(script: Path, framework: str, args: list[str]) -> dict[str, Any]:
    """Try the models of the module that the first argument names: all, or those named after it."""
    module, *names = args
    library = import_module(f".{module}", __package__)
    subjects = import_module(f".{framework}", __package__)
    trials = [
        attempt(library.TITLE, name, library.CASES[name], subjects)
        for name in names or library.CASES
    ]
    return {
        "trials": [asdict(trial) for trial in trials],
        "failures": [trial.model for trial in trials if not trial.passed],
    }
