"""How well `fwguide.record` and `fwguide.diff` do, for the page on debugging a port."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import fwguide
from fwguide import number
from fwguide.report.html import Html

VERDICTS = ("differ", "cannot tell", "agree")
# Labels for the names that the saved trials use.
LABELS = {
    "Small": "Three-layer network",
    "pool_padding": "Average pooling treats the padding differently",
    "operation": "The middle layer",
    "before after": "The input of the last layer",
    "Keras layers on tensorflow": "Keras layers (TensorFlow backend)",
    "Keras layers on torch": "Keras layers (PyTorch backend)",
    "Keras layers on jax": "Keras layers (JAX backend)",
}


def _label(name: str) -> str:
    return LABELS.get(name, name)


def _share(trials: list[Any], holds: Callable[[Any], bool]) -> str:
    return f"{sum(map(holds, trials))} of {len(trials)}"


def _trials(topic: str, *patterns: str) -> list[dict[str, Any]]:
    runs = (run for pattern in patterns for run in fwguide.load(topic).select(pattern))
    return [trial for run in runs for trial in run.values.get("trials", [])]


class RandomChanges:
    def __init__(self) -> None:
        self._trials = _trials("divergence", "*:changes*")
        self.models = len({trial["model"] for trial in self._trials})

    def table(self) -> Html:
        rows = []
        for precision in ("float32", "bfloat16"):
            trials = [trial for trial in self._trials if trial["precision"] == precision]
            for kind in dict.fromkeys(trial["kind"] for trial in trials):
                verdicts = [trial["verdict"] for trial in trials if trial["kind"] == kind]
                rows.append([kind.capitalize(), precision, *map(verdicts.count, VERDICTS)])
        columns = ["What changed", "Precision", *(f'Verdict "{name}"' for name in VERDICTS)]
        return fwguide.table(columns, rows)

    def agreements(self) -> Html:
        """How large the changes were that still agreed."""
        sentences = []
        for precision in ("float32", "bfloat16"):
            changed = [t for t in self._trials if t["precision"] == precision and t["change"]]
            effects = [trial["effect"] for trial in changed if trial["verdict"] == "agree"]
            if effects:
                subject = "That change" if len(effects) == 1 else "The largest of those changes"
                effect = (
                    f"altered the outputs by {max(effects):.2%}"
                    if max(effects)
                    else "did not alter the outputs"
                )
                sentences.append(
                    f"In {precision}, the tool missed {len(effects)} of {len(changed)} changes, "
                    f'and gave the verdict "agree". {subject} {effect}, measured in float64.'
                )
            elif changed:
                sentences.append(f'In {precision}, no changed model got the verdict "agree".')
        return Html(f"<p>{' '.join(sentences)}</p>")


class RecordedModels:
    def __init__(self) -> None:
        self._trials = _trials("recording", "*")
        self.count = len(self._trials)

    def table(self) -> Html:
        checks = {
            "recorded": "Recorded",
            "same_output": "Same output as without recording",
            "agrees": "Agrees with its copy",
            "untouched": "Unchanged afterwards",
        }
        rows = []
        for library in dict.fromkeys(trial["library"] for trial in self._trials):
            trials = [trial for trial in self._trials if trial["library"] == library]
            rows.append([_label(library), *(_share(trials, itemgetter(check)) for check in checks)])
        return fwguide.table(["Library", *checks.values()], rows)


class PlantedMistakes:
    def __init__(self) -> None:
        by_run = fwguide.load("divergence").values("trials", "*:score*")
        trials = [t | {"run": run.partition(":")[0]} for run in by_run for t in by_run[run]]
        self._wrong = [t for t in trials if t["mistake"]]
        self._right = [t for t in trials if not t["mistake"]]
        self.wrong, self.right = len(self._wrong), len(self._right)
        self.located = sum(t["located"] for t in self._wrong)
        self.alarms = sum(not t["agree"] for t in self._right)

    def tables(self) -> Iterator[Html]:
        rows = []
        for model in dict.fromkeys(t["model"] for t in self._wrong):
            wrong, right = (
                [t for t in g if t["model"] == model] for g in (self._wrong, self._right)
            )
            rows.append(
                [
                    _label(model),
                    _share(wrong, lambda t: t["located"]),
                    _share([t for t in wrong if t["cause"]], lambda t: t["cause"] in t["named"]),
                    sum(bool(set(t["named"]) - {t["cause"]}) for t in wrong),
                    _share(right, lambda t: not t["agree"]),
                ]
            )
        yield fwguide.table(
            ["Model", "Layer found", "Cause named", "Wrong causes", "False alarms"], rows
        )
        missed = [
            [
                fwguide.label(t["run"]),
                *(_label(t[key]) for key in ("model", "mistake", "planted")),
                _label(t["found"] or "No difference was found"),
            ]
            for t in self._wrong
            if not t["located"] or (t["cause"] and not t["named"])
        ]
        if missed:
            columns = [
                "Port",
                "Model",
                "Mistake",
                "Layer with the mistake",
                "Where the report points",
            ]
            yield fwguide.table(
                columns, missed, "Mistakes whose layer or cause the tool did not find"
            )


def costs() -> Iterator[Html]:
    topic, names = fwguide.load("divergence"), ("forward", "record", "compare", "explain")
    sizes = topic.values("megabytes", "*:large")
    rows = [
        [fwguide.label(key), *(number(own[name], ".2f") for name in names), round(sizes[key])]
        for key, own in topic.values("seconds", "*:large").items()
    ]
    columns = [
        "Forward pass (s)",
        "Record and save (s)",
        "Compare a correct port (s)",
        "Compare a wrong port (s)",
        "File size (MB)",
    ]
    yield fwguide.table(["Port", *columns], rows)
    for run in topic.select("*:long"):
        if seconds := run.values.get("seconds"):
            yield Html(
                f"<p>A longer input gives recordings of {run.values['megabytes']:.0f} MB. "
                f"Comparing two of them takes {seconds['compare']:.1f} s if they agree, and "
                f"{seconds['explain']:.1f} s if the port has a mistake in attention "
                "that the tool cannot name.</p>"
            )
