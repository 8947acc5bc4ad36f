"""Put numbers and the results of checks into words, for both the pages and the terminal."""

import re
from collections.abc import Callable, Mapping
from datetime import date

from fwguide.frameworks import label
from fwguide.running.results import Run, TopicResult, Verdict

# A check that has no title is called by the variables that it reads, such as "logits, expected".
_VARIABLES = re.compile(r"[a-z_][\w.]*(, [a-z_][\w.]*)*")


def number(value: float | None, spec: str = ".3g") -> str:
    """Format a number for use in a sentence.

    Args:
        value: The number. None stands for a result that did not run.
        spec: A Python format specification, such as ".1%". An `int` is never rounded to
            significant digits, because it is a count.

    Returns:
        The number as text, or "(not run)" for None.

    Example:
        >>> fwguide.number(1543.2), fwguide.number(2e-7), fwguide.number(0.256, ".1%")
        ('1,540', '2e-7', '25.6%')
    """
    if value is None:
        return "(not run)"
    in_significant_digits = spec.endswith("g")
    if in_significant_digits and isinstance(value, int):
        return f"{value:,}"
    text = format(value, spec)
    if in_significant_digits:
        rounded = float(text.replace(",", ""))
        if 1000 <= abs(rounded) < 1e12:
            return format(rounded, ",.12g")  # 1,540 and not 1.54e3
    return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", text)  # 2e-7 and not 2e-07


def listed(words: list[str]) -> str:
    """Join words as in a sentence, such as "a, b and c". Empty strings are left out."""
    words = [word for word in words if word]
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} and {words[-1]}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 round" or "1,200 images"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def who(runs: list[str], name: Callable[[str], str] = label) -> str:
    """List the runs for a reader, without their variant if they all have the same one."""
    return listed(_names(runs, runs, name))


def _names(runs: list[str], among: list[str], name: Callable[[str], str]) -> list[str]:
    """Return the runs' names for a reader, with the variant if the runs in `among` differ in it."""
    variants = {run.partition(":")[2] for run in among}
    if len(variants) == 1:
        runs = [run.partition(":")[0] for run in runs]
    return list(dict.fromkeys(name(run) for run in runs))  # without repeats, and in order


def check_title(verdict: Verdict) -> str:
    """Return a check's title, or the names of its variables if it has no title."""
    if not _VARIABLES.fullmatch(verdict.title):
        return verdict.title
    variables = verdict.title.split(", ")
    return f"Check of {listed([f'`{name}`' for name in variables])}"


def finding(
    verdict: Verdict, name: Callable[[str], str] = label, labels: Mapping[str, str] | None = None
) -> str:
    """Say what a check found, in words that follow its title and a colon. No full stop ends it.

    `name` gives a run's name for readers. `labels` is the topic's `[names]` table, which may
    describe the variable that the check compares `against`.
    """
    if verdict.status == "not run":
        return f"not checked, because {who(verdict.absent, name)} did not run"
    if verdict.status != "passed":
        return f"{verdict.status}: {verdict.reason}"
    if verdict.kind == "agree":
        sentences = _agreement(verdict, name, labels or {})
    elif verdict.kind == "differ":
        sentences = _expected_difference(verdict, name)
    else:
        where = who(verdict.runs, name)
        named_in_title = len(verdict.runs) == 1 and where in verdict.title
        sentences = ["confirmed" if named_in_title else f"confirmed in {where}"]
    if verdict.recorded == verdict.runs:
        sentences.append("This check uses saved results")
    elif verdict.recorded:
        saved = listed(_names(verdict.recorded, verdict.runs, name))
        sentences.append(f"This check uses saved results for {saved}")
    if verdict.absent:
        absent = listed(_names(verdict.absent, verdict.runs + verdict.absent, name))
        sentences.append(f"The check does not include {absent}, which did not run")
    return ". ".join(sentences)


def _agreement(
    verdict: Verdict, name: Callable[[str], str], labels: Mapping[str, str]
) -> list[str]:
    """Return the sentences for a check that some results are the same."""
    names = _names(verdict.runs, verdict.runs, name)
    verb = "agree"
    if verdict.against:
        unlabelled = f"the reference value (the variable `{verdict.against}`)"
        reference = labels.get(verdict.against, unlabelled)
        verb = f"matches {reference}" if len(names) == 1 else f"each match {reference}"
    if verdict.tolerance == 0:
        return [f"{listed(names)} {verb} exactly"]
    size, limit = number(verdict.difference, ".2g"), number(verdict.tolerance)
    kind = "relative difference" if verdict.relative else "difference"
    return [
        f"{listed(names)} {verb}",
        f"The largest {kind} is {size}, within the tolerance of {limit}",
    ]


def _expected_difference(verdict: Verdict, name: Callable[[str], str]) -> list[str]:
    """Return the sentences for a check that some results differ, as the page says they do."""
    sides = verdict.sides or [verdict.runs[:1], verdict.runs[1:]]
    groups = [_names(side, verdict.runs, name) for side in sides]
    if len(groups) == 2:
        first, second = groups
        verb = "gives" if len(first) == 1 else "give"
        outcome = f"{listed(first)} {verb} a different result from {listed(second)}"
    else:
        *others, last = (f"one from {listed(group)}" for group in groups)
        outcome = f"there are {len(groups)} different results, {', '.join(others)}, and {last}"
    sentences = [f"as expected, {outcome}"]
    if verdict.difference is not None:
        kind = "relative difference" if verdict.relative else "difference"
        size = number(verdict.difference, ".2g")
        # With more than two runs, the verdict holds the smallest difference between two sides.
        which = kind if len(verdict.runs) == 2 else f"smallest {kind}"
        sentences.append(f"The {which} is about {size}")
    return sentences


def saved_when(recorded: str) -> str:
    """Rewrite "2026-12-27 on P", from a saved result, as "27 December 2026 (run on P)"."""
    day, _, processor = recorded.partition(" on ")
    try:
        saved = date.fromisoformat(day)
    except ValueError:
        return recorded
    when = f"{saved.day} {saved:%B %Y}"
    return f"{when} (run on {processor})" if processor else when


def saved_note(run: Run, name: str) -> str:
    """Return the note that says when a result was saved, and why this build did not run it."""
    sentences = [
        f"{name}: saved result from {saved_when(run.recorded)}.",
        "This build of the site did not run the example, because examples that are slow, or that"
        " need the network or extra programs, run only in a full build (`--full`).",
    ]
    return " ".join(sentences + run.caveat_sentences)


def topic_lines(topic: TopicResult, only_exceptions: bool = False) -> list[str]:
    """Describe a topic for the terminal. `only_exceptions` leaves out whatever passed."""
    lines = [f"{topic.name}: {topic.status}"]
    for run in topic.runs:
        if run.status != "passed":
            lines.append(f"  {run.name}: {run.status}: {run.reason}")
        elif not only_exceptions:
            when = f"saved result from {run.recorded}" if run.recorded else f"{run.seconds:.1f} s"
            lines.append(f"  {run.name} ({when})")
            lines += [f"  {run.name}: {sentence}" for sentence in run.caveat_sentences]
            lines += [f"    {line}".expandtabs() for line in run.output().splitlines()]
        lines += [f"  {run.name}: {warning}" for warning in run.deprecations]
    for check in topic.checks:
        if check.status != "passed" or not only_exceptions:
            lines.append(f"  {check_title(check)}: {finding(check, topic.label, topic.names)}")
    return lines
