"""The figures on the head-to-head pages: the speed and the popularity of two frameworks."""

from collections.abc import Iterator

import fwguide
from fwguide.bench.files import Benchmark
from fwguide.bench.stats import Estimate
from fwguide.report import verdicts
from fwguide.report.html import Html
from fwguide.report.ratios import Ratio, showing

from . import cases, measures

CNN = "CNN, images read from disk"
CNN_IN_MEMORY = "CNN, images in memory"
OPTIMISED = "Optimised CNN, images read from disk"
OPTIMISED_IN_MEMORY = "Optimised CNN, images in memory"
TRANSFORMER = "Vision transformer, images in memory"
WORKLOADS = {  # Each maps a framework's key to its benchmark case.
    CNN: cases.STREAMING,
    CNN_IN_MEMORY: cases.MEMORY,
    OPTIMISED: cases.TUNED,
    OPTIMISED_IN_MEMORY: cases.TUNED_MEMORY,
    TRANSFORMER: {key: f"{key}/transformer" for key in cases.TITLES},
}
MAIN, SECOND = "main CPU", "second CPU"
CNNS = (CNN, CNN_IN_MEMORY, OPTIMISED, OPTIMISED_IN_MEMORY)

# What each page says in its own words, as (faster framework, workload, CPU). Each gets a guard.
# The framework is None where the page says that neither framework was measurably faster.
STATED: dict[tuple[str, str], list[tuple[str | None, str, str]]] = {
    ("pytorch", "flax"): [
        *(("pytorch", name, cpu) for name in CNNS for cpu in (MAIN, SECOND)),
        ("flax", TRANSFORMER, MAIN),
        (None, TRANSFORMER, SECOND),
    ],
    ("pytorch", "keras"): [
        *(("keras", name, MAIN) for name in WORKLOADS),
        *(("pytorch", name, SECOND) for name in WORKLOADS if name != CNN),
        (None, CNN, SECOND),
    ],
    ("keras", "flax"): [
        *(("keras", name, cpu) for name in (CNN, CNN_IN_MEMORY) for cpu in (MAIN, SECOND)),
        *(("flax", TRANSFORMER, cpu) for cpu in (MAIN, SECOND)),
        *(("keras", name, MAIN) for name in (OPTIMISED, OPTIMISED_IN_MEMORY)),
        *(("flax", name, SECOND) for name in (OPTIMISED, OPTIMISED_IN_MEMORY)),
    ],
}


def _runs() -> dict[str, Benchmark]:
    """Return the saved benchmark of each of our two CPUs."""
    main = cases.shown("whole")
    others = (run for run in fwguide.benchmarks().values() if run.recorded != main.recorded)
    if second := cases.choose(others, "headline"):
        return {MAIN: main, SECOND: second}
    raise fwguide.InputError("docs/data has no benchmark on a second CPU")


def _times(estimate: Estimate) -> str:
    return f"{estimate.value:.2f} times as fast"


class Speed:
    """Compare the training speed of two frameworks, given by their keys in the benchmark."""

    def __init__(self, first: str, second: str) -> None:
        self._pair, self._runs = (first, second), _runs()
        self.hardware = verdicts.hardware(self._runs[MAIN])

    def _ranked(self, workload: str, cpu: str) -> tuple[str, str, Ratio]:
        """Return the faster framework, the slower one, and the ratio of their speeds."""
        run, case = self._runs[cpu], WORKLOADS[workload]
        faster, slower = self._pair
        estimate = Ratio(run, case[faster], case[slower]).estimate
        if estimate and estimate.value < 1:
            faster, slower = slower, faster
        return faster, slower, Ratio(run, case[faster], case[slower])

    def _sentence(self, workload: str) -> str:
        """Say which framework trained a workload faster on the main CPU."""
        faster, slower, ratio = self._ranked(workload, MAIN)
        faster, slower = fwguide.label(faster), fwguide.label(slower)
        if ratio.estimate and ratio.estimate.decided:
            return f"{faster} trained {_times(ratio.estimate)} as {slower}"
        return f"we could not measure a difference between {faster} and {slower}"

    @property
    def cnn(self) -> str:
        """Compare the two on the convolutional network, in a clause without a full stop."""
        return self._sentence(CNN)

    @property
    def transformer(self) -> str:
        """Compare the two on the vision transformer, in a clause without a full stop."""
        return self._sentence(TRANSFORMER)

    @property
    def torch_compile(self) -> str:
        """Compare compiled PyTorch with eager PyTorch, in a clause without a full stop."""
        gain = Ratio(self._runs[MAIN], "pytorch/compile", "pytorch/eager").estimate
        if gain and gain.decided:
            return f"compiled PyTorch trained the CNN {_times(gain)} as eager PyTorch"
        return "we could not measure a difference between compiled and eager PyTorch"

    def _cell(self, workload: str, cpu: str) -> str:
        """Return the table's text for one workload on one CPU."""
        faster, _, ratio = self._ranked(workload, cpu)
        estimate = ratio.estimate
        if estimate is None:
            return "Not measured"
        if not estimate.decided:
            return "About the same speed" if estimate.verdict == "level" else "Inconclusive"
        interval = f"{estimate.low:.2f} to {estimate.high:.2f}"
        return f"{fwguide.label(faster)}, {_times(estimate)} ({interval})"

    def table(self) -> Iterator[Html | None]:
        """Yield the table of every workload on both CPUs, then the guards of the page's text."""
        columns = ["Model and data", *(f"Faster on our {cpu}" for cpu in self._runs)]
        rows = [[name, *(self._cell(name, cpu) for cpu in self._runs)] for name in WORKLOADS]
        names = " and ".join(map(fwguide.label, self._pair))
        dates = " and ".join(sorted({run.date for run in self._runs.values()}))
        caption = (
            f"Training speed of {names} on two CPUs, measured on {dates}. "
            "The numbers in brackets are confidence intervals for the ratio."
        )
        ratios = [self._ranked(name, cpu)[2] for name in WORKLOADS for cpu in self._runs]
        yield showing(ratios, fwguide.table(columns, rows, caption))
        for stated, workload, cpu in STATED[self._pair]:
            yield self._guard(stated, workload, cpu)

    def _guard(self, stated: str | None, workload: str, cpu: str) -> Html | None:
        """Guard the page's statement about which framework is faster in one cell of the table."""
        faster, _, ratio = self._ranked(workload, cpu)
        estimate = ratio.estimate
        winner = faster if estimate and estimate.decided else None
        subject = fwguide.label(stated) if stated else "neither framework"
        sentence = f'{subject} is faster on our {cpu} in the row "{workload}"'
        return fwguide.guard(estimate is not None and winner == stated, sentence)


class Usage:
    """Compare the downloads and papers of two frameworks, given by their titles."""

    def __init__(self, first: str, second: str) -> None:
        self._pair = (first, second)
        self._tables = {name: fwguide.rows(name) for name in ("pypi_downloads", "papers")}

    @property
    def downloads(self) -> str:
        """Give both frameworks' downloads from PyPI, in a whole sentence."""
        first, second = self._pair
        readings = measures.downloads(self._tables)
        latest = [reading for reading in readings if {first, second} <= reading.figures.keys()][-1]
        millions = {name: f"{count / 1e6:.1f} million" for name, count in latest.figures.items()}
        return (
            f"In the 30 days to {latest['as_of']}, {first} was downloaded from PyPI "
            f"{millions[first]} times, and {second} was downloaded {millions[second]} times."
        )

    @property
    def papers(self) -> str:
        """Give the number of papers that mention each framework, in whole sentences."""
        first, second = self._pair
        latest = measures.papers(self._tables)
        venue = measures.conference(latest["venue"])
        return (
            f"We searched {latest['total']} papers from the {latest['year']} {venue}. "
            f"Of these, {latest.figures[first]:,.0f} mention {first} and "
            f"{latest.figures[second]:,.0f} mention {second}."
        )
