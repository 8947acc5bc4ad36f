"""A benchmark in words: where it was measured, its figures, and what they allow one to say."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fnmatch import filter as matching
from itertools import combinations

from fwguide.bench import stats
from fwguide.bench.files import Benchmark
from fwguide.bench.stats import Estimate
from fwguide.report.ratios import Ratio, words
from fwguide.report.text import listed, number

NOTHING_TO_COMPARE = "There are not enough measurements for a comparison."


def columns(benchmark: Benchmark) -> dict[str, str]:
    """Return the metrics of a whole benchmark's table, with their column headings."""
    return {
        "speed": benchmark.metric("speed").capitalize(),
        "import": "Import time (s)",
        "first_step": "Launch to first step (s)",
        "memory": "Peak memory (MB)",
    }


def provenance(benchmark: Benchmark) -> str:
    """Say in whole sentences when, on what hardware and on what data a benchmark ran."""
    machine, about = benchmark.machine, benchmark.about
    processor = f"{machine['processor']} ({machine['cores']} cores, {machine['system']})"
    if about.device == "gpu":
        device = f"{hardware(benchmark)}, in a machine with this CPU: {processor}"
    else:
        device = f"the CPU: {processor}"
    verb = "Saved result, measured" if benchmark.recorded else "Measured"
    return f"{verb} on {benchmark.date} on {device}. The benchmark used {about.workload}."


def hardware(benchmark: Benchmark) -> str:
    """Name the hardware of a benchmark, as a noun phrase that can follow "on"."""
    machine = benchmark.machine
    if benchmark.about.device == "gpu":
        return ", ".join(map(str, machine["gpus"])) or "a GPU"
    return f"a {machine['cores']}-core CPU ({machine['processor']})"


def purpose(benchmark: Benchmark) -> str:
    """Say what kind of run this is, as a noun phrase."""
    if any(case.startswith("calibrate/") for case in benchmark.cases):
        kind = "calibration"
    else:
        kind = "benchmark"
    return f"{kind} with a background load" if benchmark.settings.get("disturb") else kind


def title(benchmark: Benchmark) -> str:
    """Name a run for readers, starting with its hardware."""
    where = hardware(benchmark).removeprefix("a ")
    what = f"{len(benchmark.cases)} configurations of the `{benchmark.about.topic}` example"
    return f"{where}, {benchmark.date}: {purpose(benchmark)}, {what}"


def caveats(benchmark: Benchmark) -> list[str]:
    """List the warnings about a run: a noisy machine, and what failed or did not run."""
    noise, absent = stats.noise(benchmark), defaultdict(list)
    for case, reason in benchmark.not_run.items():
        absent[reason].append(f"`{case}`")
    return [
        *([f"The machine was noisy during this benchmark: {noise}."] if noise else []),
        *(f"`{case}` failed: {reason}" for case, reason in benchmark.failures.items()),
        *(f"{listed(cases)} did not run: {reason}" for reason, cases in absent.items()),
    ]


def amount(value: float) -> str:
    return number(value, ",.0f" if value >= 100 else ".3g")


def interval(values: list[float]) -> str:
    if not values:
        return "-"
    found = stats.mean(values)
    bounds = f" ({amount(found.low)} to {amount(found.high)})" if found.bounded else ""
    return amount(found.value) + bounds


def times(a: list[float], b: list[float]) -> str:
    """The ratio of two sets of samples that were not taken in turns."""
    return words(stats.ratio(a, b) if a and b else None)


def margin(ratio: float) -> str:
    """How far a ratio is above 1, to follow "by"."""
    return f"{ratio - 1:.0%}" if ratio < 1.995 else f"a factor of {ratio:.1f}"


def ranking(samples: Mapping[str, list[float]], metric: str = "speed") -> str:
    """`verdict`, for samples that were not taken in turns."""
    names = _best_first(samples, metric)
    pairs = {(a, b): stats.ratio(samples[a], samples[b]) for a, b in combinations(names, 2)}
    return _ranking(pairs, metric)


def pairs(benchmark: Benchmark, cases: Iterable[str], metric: str = "speed") -> list[Ratio]:
    """Every two of the cases that were measured, the better first."""
    figures = stats.steadied(benchmark, metric)
    order = _best_first({case: figures[case] for case in cases if case in figures}, metric)
    return [Ratio(benchmark, a, b, metric) for a, b in combinations(order, 2)]


def verdict(benchmark: Benchmark, labels: Mapping[str, str], metric: str = "speed") -> str:
    """Say in whole sentences how every two of the labelled cases compare."""
    found = {}
    for ratio in pairs(benchmark, labels, metric):
        if lead := ratio.advantage:
            a, b = labels[ratio.a], labels[ratio.b]
            found[(b, a) if lead.verdict == "slower" else (a, b)] = lead
    return _ranking(found, metric)


def standing(benchmark: Benchmark, labels: Mapping[str, str], verb: str = "ran") -> str:
    """Say in whole sentences which case was fastest, and give the speed of each case.

    `labels` maps each case to its name for readers. `verb` is in the past tense, as in
    "Keras trained fastest, at 504 images per second. PyTorch reached 298 and Flax 226."
    No winner is named unless its lead over every other case is larger than the noise.
    """
    ratios = pairs(benchmark, labels)
    if not ratios:
        return NOTHING_TO_COMPARE
    best, unit = ratios[0].a, benchmark.metric("speed")
    speeds = {case: amount(stats.mean(v).value) for case, v in stats.steadied(benchmark).items()}
    leads = {ratio.b: ratio.advantage for ratio in ratios if ratio.a == best}
    slower = [case for case, lead in leads.items() if lead and lead.low > 1]
    close = {case: lead for case, lead in leads.items() if case not in slower}

    def names(cases: list[str]) -> str:
        return listed([labels[case] for case in cases])

    def figures(cases: list[str]) -> str:
        return listed([speeds[case] for case in cases])

    if not close:
        first, *rest = slower
        others = [f"{labels[first]} reached {speeds[first]}"]
        others += [f"{labels[case]} {speeds[case]}" for case in rest]
        return f"{labels[best]} {verb} fastest, at {speeds[best]} {unit}. {listed(others)}."

    leaders = [best, *close]
    if all(lead and lead.verdict == "level" for lead in close.values()):
        opening = f"{names(leaders)} {verb} at about the same speed: {figures(leaders)} {unit}."
    else:
        opening = (
            f"{names(leaders)} reached {figures(leaders)} {unit}. Which of them is "
            f"{'faster' if len(leaders) == 2 else 'fastest'} is inconclusive, because of "
            "measurement noise."
        )
    if not slower:
        return opening
    gaps = (ratio.advantage for ratio in ratios if ratio.a in leaders and ratio.b in slower)
    than = "" if all(gap and gap.low > 1 for gap in gaps) else f" than {labels[best]}"
    were = "was" if len(slower) == 1 else "were"
    return f"{opening} {names(slower)} {were} slower{than}, at {figures(slower)}."


def _best_first(samples: Mapping[str, list[float]], metric: str) -> list[str]:
    return sorted(samples, key=lambda n: stats.mean(samples[n]).value, reverse=metric == "speed")


def _ranking(estimates: Mapping[tuple[str, str], Estimate], metric: str) -> str:
    if not estimates:
        return NOTHING_TO_COMPARE
    ahead: dict[str, list[str]] = defaultdict(list)
    similar: dict[str, list[str]] = defaultdict(list)
    for (a, b), ratio in estimates.items():
        if ratio.verdict != "undecided":
            (ahead if ratio.decided else similar)[a].append(b)
    if metric == "memory":
        beats, matches = "uses less memory than", "uses about as much memory as"
    else:
        beats, matches = "is faster than", "has about the same speed as"
    sentences = [f"{name} {beats} {listed(others)}." for name, others in ahead.items()]
    sentences += [f"{name} {matches} {listed(others)}." for name, others in similar.items()]
    undecided = [pair for pair, ratio in estimates.items() if ratio.verdict == "undecided"]
    if len(undecided) == 1:
        sentences.append(f"The comparison of {listed([*undecided[0]])} is inconclusive.")
    elif undecided:
        sentences.append(f"{'The other' if sentences else 'All'} comparisons are inconclusive.")
    return " ".join(sentences)


def modes(benchmark: Benchmark) -> list[str]:
    """The verdict on speed for each of the topic's groups of cases."""
    lines = []
    for title, pattern in benchmark.about.groups.items():
        cases = [case for case in matching(benchmark.cases, pattern) if benchmark.values(case)]
        labels = {case: benchmark.cases[case].title for case in cases}
        lines += [f"{title}: {verdict(benchmark, labels)}"] if labels else []
    return lines


def rows(benchmark: Benchmark) -> list[list[str]]:
    """Each case with its number of processes and its `columns`."""
    figures = [stats.steadied(benchmark, metric) for metric in columns(benchmark)]
    return [
        [case, str(len(speeds)), *(interval(column.get(case, [])) for column in figures)]
        for case, speeds in figures[0].items()
    ]
