"""Numbers and verdicts in words, for pages and the terminal alike."""

import re
from collections.abc import Callable, Mapping
from datetime import date

from fwguide.frameworks import label
from fwguide.running.results import Run, TopicResult, Verdict

# A check that has no title is called by the variables that it reads, such as "logits, expected".
_VARIABLES = re.compile(r"[a-z_][\w.]*(, [a-z_][\w.]*)*")


def number(value: float | None, spec: str = ".3g") -> str:
    """Format a number for prose, with a specification such as `.1%`.

    A count is never rounded to significant digits. None stands for a result that did not run.
    """
    if value is None:
        return "(not run)"
    if isinstance(value, int) and spec.endswith("g"):
        return f"{value:,}"
    text = format(value, spec)
    if spec.endswith("g") and 1000 <= abs(rounded := float(text.replace(",", ""))) < 1e12:
        return format(rounded, ",.12g")  # 1,540 and not 1.54e3
    return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", text)


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 round" or "1,200 images"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def who(runs: list[str], name: Callable[[str], str] = label) -> str:
    """Run names for readers, without the variant where all have the same one."""
    return listed(_names(runs, runs, name))


def _names(runs: list[str], among: list[str], name: Callable[[str], str]) -> list[str]:
    """The runs' names for readers. They include the variant if the runs in `among` differ in it."""
    one_variant = len({run.partition(":")[2] for run in among}) == 1
    return [*dict.fromkeys(name(run.partition(":")[0] if one_variant else run) for run in runs)]


def check_title(verdict: Verdict) -> str:
    """A check's title. A check without one shows the names of its variables, set as code."""
    if not _VARIABLES.fullmatch(verdict.title):
        return verdict.title
    variables = verdict.title.split(", ")
    return f"Check of {listed([f'`{name}`' for name in variables])}"


def finding(
    verdict: Verdict, name: Callable[[str], str] = label, labels: Mapping[str, str] | None = None
) -> str:
    """What a check found, worded to follow its title and a colon. It has no final full stop.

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
        sentences = [f"confirmed in {who(verdict.runs, name)}"]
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
    """The sentences for a check that a difference which the page describes does exist."""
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
        sentences.append(
            f"The {kind} is {size}" if len(verdict.runs) == 2 else f"The {kind} is at least {size}"
        )
    return sentences


def saved_when(recorded: str) -> str:
    """When and where a result was saved: "2026-12-27 on P" is "27 December 2026 (run on P)"."""
    day, _, processor = recorded.partition(" on ")
    try:
        saved = date.fromisoformat(day)
    except ValueError:
        return recorded
    when = f"{saved.day} {saved:%B %Y}"
    return f"{when} (run on {processor})" if processor else when


def saved_note(run: Run, name: str) -> str:
    """The note above a saved result: when it was saved, and why this build did not run it."""
    sentences = [
        f"{name}: saved result from {saved_when(run.recorded)}.",
        "This build of the site did not run the example, because examples that are slow, or that"
        " need the network or extra programs, run only with `--full`.",
    ]
    return " ".join(sentences + run.caveat_sentences)


def topic_lines(topic: TopicResult, only_exceptions: bool = False) -> list[str]:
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
