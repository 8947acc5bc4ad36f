"""Numbers and verdicts in words, for pages and the terminal alike."""

import re
from collections.abc import Callable
from functools import partial

from fwguide.frameworks import label
from fwguide.running.results import TopicResult, Verdict


def number(value: float | None, spec: str = ".3g") -> str:
    """A number for prose, in a format such as `.1%`; None is a result that did not run."""
    if value is None:
        return "(not run)"
    text = format(value, spec)
    if spec.endswith("g") and 1000 <= abs(rounded := float(text.replace(",", ""))) < 1e12:
        return format(rounded, ",.12g")  # 1,540 and not 1.54e3
    return re.sub(r"e\+?(-?)0*(\d)", r"e\1\2", text)


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def who(runs: list[str], name: Callable[[str], str] = label) -> str:
    """Run names for readers, without the variant where all have the same one."""
    short = len({run.partition(":")[2] for run in runs}) == 1
    return listed([*dict.fromkeys(name(run.partition(":")[0] if short else run) for run in runs)])


def finding(verdict: Verdict, name: Callable[[str], str] = label) -> str:
    named = partial(who, name=name)
    if verdict.status != "passed":
        return f"{verdict.status}: {verdict.reason}"
    size = number(verdict.difference, ".2g")
    kind = "relative difference" if verdict.relative else "difference"
    if verdict.kind == "agree":
        limit = number(verdict.tolerance)
        verb = "match" + "es" * (len(verdict.runs) == 1)
        verb = f"{verb} `{verdict.against}`" if verdict.against else "agree"
        found = f"{named(verdict.runs)} {verb}; largest {kind} {size}, tolerance {limit}"
    elif verdict.kind == "differ":
        by = "" if verdict.difference is None else f"; {kind} {size}"
        between = " against ".join(map(named, verdict.sides)) or f"{named(verdict.runs)} differ"
        found = f"{between}, as described{by}"
    else:
        found = f"confirmed in {named(verdict.runs)}"
    found += f" ({named(verdict.recorded)} as recorded)" if verdict.recorded else ""
    return found + (f" ({named(verdict.absent)} did not run)" if verdict.absent else "")


def topic_lines(topic: TopicResult, only_exceptions: bool = False) -> list[str]:
    lines = [f"{topic.name}: {topic.status}"]
    for run in topic.runs:
        if run.status != "passed":
            lines.append(f"  {run.name}: {run.status}: {run.reason}")
        elif not only_exceptions:
            when = f"recorded {run.recorded}" if run.recorded else f"{run.seconds:.1f} s"
            lines.append(f"  {run.name} ({when})")
            lines += [f"  {run.name}: {sentence}" for sentence in run.caveat_sentences]
            lines += [f"    {line}".expandtabs() for line in run.output().splitlines()]
        lines += [f"  {run.name}: {warning}" for warning in run.deprecations]
    checks = [c for c in topic.checks if c.status != "passed" or not only_exceptions]
    return lines + [f"  {check.title}: {finding(check)}" for check in checks]
