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

TOPIC = "llm"
READ = "memory/read"  # This case measures the memory bandwidth, which limits decoding.
REFERENCE = "transformers/decode"
OURS = ("pytorch", "keras", "flax")
TITLES = {key: label(key) for key in OURS}
TITLES |= {"transformers": "Transformers", "llama.cpp": "llama.cpp"}


def cases(task: str) -> dict[str, str]:
    """Return the title of each case that times a task. llama.cpp has no case for training."""
    keys = [key for key in TITLES if (key, task) != ("llama.cpp", "train")]
    return {f"{key}/{task}": TITLES[key] for key in keys}


def shown() -> Benchmark:
    """Return the newest run on a CPU that has every case at the usual sizes."""
    plan = experiment.read(TOPIC)

    def is_suitable(run: Benchmark) -> bool:
        if (run.about.topic, run.about.device) != (TOPIC, "cpu") or run.about.rounds < 3:
            return False
        if any(run.settings.get(name) != option.default for name, option in plan.options.items()):
            return False
        return all(run.values(case.name) for case in plan.cases("always"))

    suitable = [run for run in fwguide.benchmarks().values() if is_suitable(run)]
    if not suitable:
        raise fwguide.InputError(f"docs/data has no whole benchmark of {TOPIC}")
    # This build's run is preferred to a saved run of the same day.
    return max(suitable, key=lambda run: (run.date, not run.recorded))


class Speed:
    """Report the speed of decoding, prefill and training."""

    def __init__(self) -> None:
        self.run = run = shown()
        self.hardware = verdicts.hardware(run)
        self.decoding = verdicts.standing(run, cases("decode"), "decoded")
        self.prefill = verdicts.standing(run, cases("first"), "processed the prompt")
        self.training = verdicts.standing(run, cases("train"), "trained")
        self._speeds = {
            case: stats.mean(speeds).value for case, speeds in stats.steadied(run).items()
        }
        weight_bytes = 4 * run.settings["parameters"]
        self.megabytes = verdicts.amount(weight_bytes / 1e6)
        self.limit = verdicts.amount(self._speeds[READ])
        self.bandwidth = verdicts.amount(self._speeds[READ] * weight_bytes / 1e9)
        self.prompt = run.settings["prompt"]

    def chart(self, task: str, title: str) -> Html:
        return timing_chart(self.run, cases(task), title)

    def shares(self) -> Html:
        """Return a table of the share of the memory bandwidth that each decoder uses."""
        rows, ratios = [], []
        for case, title in cases("decode").items():
            share = Ratio(self.run, case, READ)
            assert share.estimate
            ratios.append(share)
            relative_speed: Ratio | str = "-"
            if case != REFERENCE:
                relative_speed = Ratio(self.run, case, REFERENCE)
                ratios.append(relative_speed)
            rows.append([title, f"{share.estimate.value:.0%}", relative_speed])
        columns = [
            "Implementation",
            "Share of memory bandwidth used",
            "Speed relative to Transformers",
        ]
        return showing(
            ratios, fwguide.table(columns, rows, origin(self.run, "Memory bandwidth in decoding"))
        )

    def compiling(self) -> Iterator[Html]:
        """Yield a chart of what compiling gains in decoding, and a table of what it costs."""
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
        """Yield a chart of prefill speed, and a table of the time to the first token."""
        yield self.chart("first", "Prefill speed")
        rows = [
            [title, verdicts.amount(1000 * self.prompt / self._speeds[case])]
            for case, title in cases("first").items()
        ]
        yield fwguide.table(["Implementation", "Time to the first token (ms)"], rows)
