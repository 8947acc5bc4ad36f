"""The language model's benchmark."""

from collections.abc import Iterator

import fwguide
from fwguide import label, timing_chart
from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing
from fwguide.report.timings import gain_chart, origin
from fwguide.topics import experiment

TOPIC, READ, REFERENCE = "llm", "memory/read", "transformers/decode"
OURS = ("pytorch", "keras", "flax")
TITLES = {key: label(key) for key in OURS}
TITLES |= {"transformers": "Transformers", "llama.cpp": "llama.cpp"}


def cases(task: str) -> dict[str, str]:
    keys = [key for key in TITLES if (key, task) != ("llama.cpp", "train")]
    return {f"{key}/{task}": TITLES[key] for key in keys}


def shown() -> Benchmark:
    """The newest run on a CPU that has every case at the usual sizes."""
    plan = experiment.read(TOPIC)
    fit = [
        run
        for run in fwguide.benchmarks().values()
        if (run.about.topic, run.about.device) == (TOPIC, "cpu") and run.about.rounds >= 3
        if all(run.settings.get(name) == option.default for name, option in plan.options.items())
        if all(run.values(case.name) for case in plan.cases("always"))
    ]
    if not fit:
        raise fwguide.InputError(f"docs/data has no whole benchmark of {TOPIC}")
    return max(fit, key=lambda run: (run.date, not run.recorded))


class Speed:
    def __init__(self) -> None:
        self.run = run = shown()
        self.hardware = verdicts.hardware(run)
        self.decoding = verdicts.standing(run, cases("decode"), "decoded")
        self.prefill = verdicts.standing(run, cases("first"), "processed the prompt")
        self.training = verdicts.standing(run, cases("train"), "trained")
        self._speeds = {k: stats.mean(v).value for k, v in stats.steadied(run).items()}
        size = 4 * run.settings["parameters"]
        self.megabytes, self.limit = (
            verdicts.amount(size / 1e6),
            verdicts.amount(self._speeds[READ]),
        )
        self.bandwidth = verdicts.amount(self._speeds[READ] * size / 1e9)
        self.prompt = run.settings["prompt"]

    def chart(self, task: str, title: str) -> Html:
        return timing_chart(self.run, cases(task), title)

    def shares(self) -> Html:
        rows, ratios = [], []
        for case, title in cases("decode").items():
            share, lead = Ratio(self.run, case, READ), Ratio(self.run, case, REFERENCE)
            assert share.estimate
            ratios += [share, lead] if case != REFERENCE else [share]
            rows.append([title, f"{share.estimate.value:.0%}", lead if case != REFERENCE else "-"])
        columns = [
            "Implementation",
            "Share of memory bandwidth used",
            "Speed relative to Transformers",
        ]
        return showing(
            ratios, fwguide.table(columns, rows, origin(self.run, "Memory bandwidth in decoding"))
        )

    def compiling(self) -> Iterator[Html]:
        pairs = {label(key): (f"{key}/decode", f"{key}/eager") for key in OURS}
        legend = ("compiled", "eager")
        yield gain_chart(
            self.run, {"": pairs}, "Decoding speed with and without compilation", legend
        )
        rows = [
            [name, *(verdicts.interval(self.run.values(case, "compile")) for case in pair)]
            for name, pair in pairs.items()
        ]
        caption = "Seconds to generate the first two tokens, including any compilation"
        yield fwguide.table(["Framework", "Compiled", "Eager"], rows, caption)

    def first_token(self) -> Iterator[Html]:
        yield self.chart("first", "Prefill speed")
        rows = [
            [title, verdicts.amount(1000 * self.prompt / self._speeds[case])]
            for case, title in cases("first").items()
        ]
        yield fwguide.table(["Implementation", "Time to the first token (ms)"], rows)
