"""Show a topic's scripts, their output and their checks, from the build's results."""

from dataclasses import replace
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

from fwguide.base.errors import InputError
from fwguide.frameworks import FRAMEWORKS, label
from fwguide.report import traps
from fwguide.running.results import TopicResult
from fwguide.site import snapshot
from fwguide.site.extension.listings import Comparison, checks, raw
from fwguide.topics import script_text
from fwguide.topics.manifest import Trap


class _TopicDirective(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        try:
            return self.render(snapshot.topic(self.arguments[0]))
        except (InputError, KeyError) as error:
            raise self.error(error.args[0]) from error

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        raise NotImplementedError


class Agreement(_TopicDirective):
    """The verdicts alone: all of a topic's, or those whose titles are listed, one a line."""

    has_content = True

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        verdicts = [topic.check(title) for title in self.content if title] or topic.checks
        return [checks(topic, verdicts, [])]


class Compare(_TopicDirective):
    """One panel per framework, then the verdicts."""

    option_spec: ClassVar = {
        "region": directives.unchanged_required,
        "runs": directives.unchanged_required,
        "output": lambda value: directives.choice(value, ("region", "all", "none")),
        "beside": lambda value: directives.choice(value, tuple(FRAMEWORKS)),
    }

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        region = self.options.get("region", "")
        patterns = self.options.get("runs", "*").split()
        matching = [run for pattern in patterns for run in topic.select(pattern)]
        runs = [
            run
            for run in topic.runs
            if run in matching and (not region or region in script_text.regions(run.source))
        ]
        if not runs:
            raise InputError(f"no script in the topic {topic.name} has the region {region!r}")
        names = {run.name for run in runs}
        verdicts = [
            verdict
            for verdict in topic.checks
            if (not region or verdict.region == region) and names & {*verdict.runs, *verdict.absent}
        ]
        beside = self.options.get("beside", "")
        output = self.options.get("output", "region")
        comparison = Comparison(self.env.docname, topic, region, output, beside)
        return comparison.render(runs, checks(topic, verdicts, runs))


class Traps(_TopicDirective):
    """A section for each of a topic's traps: its explanation, listings, outputs and checks."""

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        if not topic.traps:
            raise InputError(f"{topic.name} has no [[trap]] tables")
        sections: list[nodes.Node] = []
        for trap in topic.traps:
            section = nodes.section("", nodes.title("", trap.title), ids=[traps.anchor(trap)])
            section.extend(_explanation(trap))
            leads = {
                name: _paragraph(f"If you are porting to {label(name)}. ", words)
                for name, words in (trap.fix.items() if isinstance(trap.fix, dict) else ())
            }
            remedy = "workaround" if trap.no_setting else "fix"
            titles = ["The difference is reproduced"]
            if leads:
                titles += [f"With the {remedy} to match {label(side[0])}" for side in trap.sides]
            else:
                titles.append(f"With the {remedy}")
            names = [name for side in trap.sides for name in side]
            runs = [run for run in topic.runs if run.name in names]
            verdicts = [
                replace(topic.check(check.title), title=title)
                for check, title in zip(trap.checks, titles, strict=True)
            ]
            sides = [[run.framework for run in runs if run.name in side] for side in trap.sides]
            comparison = Comparison(
                self.env.docname, topic, trap.region, "none", sides=sides, leads=leads
            )
            outputs = raw(traps.outputs(trap, runs).markup)  # one table, not one under each tab
            section += comparison.render(runs, outputs, checks(topic, verdicts, []))
            sections.append(section)
        return sections


def _explanation(trap: Trap) -> list[nodes.paragraph]:
    """The paragraphs that open a section: the symptom, the cause, and a fix that suits all."""
    parts = {"Symptom": trap.symptom}
    if trap.error:
        parts["Error"] = f"The error message contains `{trap.error}`."
    parts["Cause"] = trap.cause
    if trap.no_setting:
        parts["Cause"] += " No argument or setting removes this difference."
    if isinstance(trap.fix, str):
        parts["Closest workaround" if trap.no_setting else "Fix"] = trap.fix
    return [_paragraph(f"{name}. ", words) for name, words in parts.items() if words]


def _paragraph(lead: str, words: str) -> nodes.paragraph:
    """Text, of which only what stands between backticks is set apart, as code."""
    parts = [
        nodes.literal("", part) if i % 2 else nodes.Text(part)
        for i, part in enumerate(words.split("`"))
    ]
    return nodes.paragraph("", "", nodes.strong("", lead), *parts)
