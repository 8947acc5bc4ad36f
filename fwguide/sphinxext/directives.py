"""Show a topic's scripts, their output and their checks, from the build's results."""

from dataclasses import replace
from html import escape
from itertools import groupby
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective

from fwguide import snapshot, source
from fwguide.errors import InputError
from fwguide.frameworks import FRAMEWORKS, label
from fwguide.hosting import Hosting
from fwguide.report import html, text, traps
from fwguide.results import Run, TopicResult, Verdict


def _raw(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")


def _block(content: str, language: str, name: str) -> nodes.literal_block:
    return nodes.literal_block(content, content, language=language, classes=[name])


def _verdicts(topic: TopicResult, verdicts: list[Verdict], runs: list[Run]) -> nodes.raw:
    lines = []
    for verdict in verdicts:
        if verdict.status == "changed":
            lines.append(html.changed(verdict.reason))
        else:
            state = "fw-passed" if verdict.status == "passed" else "fw-not-run"
            title, found = html.inline(verdict.title), html.inline(text.finding(verdict))
            lines.append(f'<p class="{state}"><strong>{title}:</strong> {found}.</p>')
    checked = {name for verdict in verdicts for name in verdict.runs}
    used = [run for run in topic.runs if run.name in checked or run in runs]
    versions = {name: version for run in used for name, version in run.versions.items()}
    if versions and verdicts:
        names = ", ".join(f"{name} {version}" for name, version in versions.items())
        lines.append(f'<p class="fw-versions">Ran on {escape(names)}.</p>')
    return _raw(f'<div class="fw-checks">{"".join(lines)}</div>')


class _TopicDirective(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        try:
            return self.render(TopicResult.from_dict(snapshot.read(self.arguments[0])))
        except (InputError, KeyError) as error:
            raise self.error(error.args[0]) from error

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        raise NotImplementedError


class Agreement(_TopicDirective):
    """The verdicts alone: all of a topic's, or those whose titles are listed, one a line."""

    has_content = True

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        verdicts = [topic.check(title) for title in self.content if title] or topic.checks
        return [_verdicts(topic, verdicts, [])]


class Compare(_TopicDirective):
    """One panel per framework, then the verdicts. `compare.js` turns the panels into tabs."""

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
            if run in matching and (not region or region in source.regions(run.source))
        ]
        if not runs:
            raise InputError(f"no script of {topic.name} has the region {region!r}")
        names = {run.name for run in runs}
        verdicts = [
            verdict
            for verdict in topic.checks
            if (not region or verdict.region == region) and names & {*verdict.runs, *verdict.absent}
        ]
        return self.panels(topic, runs, region, _verdicts(topic, verdicts, runs))

    def panels(
        self, topic: TopicResult, runs: list[Run], region: str, *below: nodes.Node
    ) -> list[nodes.Node]:
        beside = self.options.get("beside", "")
        opening = f'<div class="fw-compare" data-beside="{beside}"><div class="fw-panels">'
        shown: list[nodes.Node] = [_raw(opening)]
        for framework in FRAMEWORKS.values():
            if own := [run for run in runs if run.framework == framework.key]:
                shown.append(
                    _raw(
                        f'<div class="fw-panel" data-framework="{framework.key}"'
                        f' data-family="{framework.family}" style="--fw: {framework.colour}">'
                        f'<p class="fw-name">{framework.title}</p>'
                    )
                )
                for _, group in groupby(sorted(own, key=lambda r: r.script), lambda r: r.script):
                    shown += self._script(topic, list(group), region)
                shown.append(_raw("</div>"))
        return [*shown, _raw("</div>"), *below, _raw("</div>")]

    def _downloads(self, topic: TopicResult, filename: str, region: str) -> str:
        root = "../" * self.env.docname.count("/")
        script = f"examples/{topic.name}/{filename}"
        notebook = script.removesuffix(".py") + ".ipynb"
        what = "the whole script" if region else "the script"
        links = [
            f'<a href="{escape(root + script)}" download>Download {what}</a>',
            f'<a href="{escape(root + notebook)}" download>Notebook</a>',
        ]
        if colab := Hosting.current().colab(notebook):
            links.append(f'<a class="fw-colab" href="{escape(colab)}">Open in Colab</a>')
        return f'<span class="fw-links">{"".join(links)}</span>'

    def _script(self, topic: TopicResult, runs: list[Run], region: str) -> list[nodes.Node]:
        """One listing, and the output of each variant of it."""
        first = runs[0]
        code = source.regions(first.source)[region].code if region else first.source
        link = self._downloads(topic, first.filename, region)
        part = "Part of " if region else ""
        shown: list[nodes.Node] = [
            _raw(f'<p class="fw-file"><span>{part}{escape(first.filename)}</span>{link}</p>'),
            _block(code, "python", "fw-code"),
        ]
        mode = self.options.get("output", "region")
        for run in runs:
            if run.recorded:
                what = f"{label(run.name)} was recorded on {run.recorded}. It runs with `--full`."
                shown.append(_raw(f'<p class="fw-recorded">{html.inline(what)}</p>'))
            if run.status != "passed":
                name, reason = escape(label(run.name)), html.inline(run.reason)
                shown.append(_raw(f'<p class="fw-notice">{name} did not run: {reason}.</p>'))
            elif mode != "none" and (output := run.output(region if mode == "region" else "")):
                plain = run.command == f"python {run.filename}"
                title = "Output" if plain else f"Output of <code>{escape(run.command)}</code>"
                shown.append(_raw(f'<p class="fw-label">{title}</p>'))
                shown.append(_block(output.rstrip(), "none", "fw-output"))
            shown += [_raw(html.changed(warning)) for warning in run.deprecations]
        return shown


class Traps(Compare):
    """A section for each of a topic's traps: its explanation, listings, outputs and checks."""

    option_spec: ClassVar = {}

    def render(self, topic: TopicResult) -> list[nodes.Node]:
        if not topic.traps:
            raise InputError(f"{topic.name} has no [[trap]] tables")
        self.options["output"] = "none"  # one table shows every framework's
        sections: list[nodes.Node] = []
        for trap in topic.traps:
            section = nodes.section("", nodes.title("", trap.title), ids=[traps.anchor(trap)])
            fix = "Closest way" if trap.no_setting else "Fix"
            advice = f"No setting aligns them. {trap.fix}" if trap.no_setting else trap.fix
            for name, words in (("Symptom", trap.symptom), ("Cause", trap.cause), (fix, advice)):
                section += _paragraph(f"{name}. ", words)
            names = [name for side in trap.sides for name in side]
            runs = [run for run in topic.runs if run.name in names]
            verdicts = [
                replace(topic.check(check.title), title=title)
                for check, title in zip(trap.checks, ("By default", "Once fixed"), strict=True)
            ]
            self.options["beside"] = next(r.framework for r in runs if r.name in trap.sides[1])
            outputs = _raw(traps.outputs(trap, runs).markup)
            section += self.panels(
                topic, runs, trap.region, outputs, _verdicts(topic, verdicts, [])
            )
            sections.append(section)
        return sections


def _paragraph(lead: str, words: str) -> nodes.paragraph:
    """Text, of which only what stands between backticks is set apart, as code."""
    parts = [
        nodes.literal("", part) if i % 2 else nodes.Text(part)
        for i, part in enumerate(words.split("`"))
    ]
    return nodes.paragraph("", "", nodes.strong("", lead), *parts)
