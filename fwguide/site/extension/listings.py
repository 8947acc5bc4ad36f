"""The parts of a comparison, as nodes. `compare.js` turns the panels into tabs."""

import json
from dataclasses import dataclass, field
from functools import cache
from html import escape
from itertools import groupby

from docutils import nodes

from fwguide.base.errors import InputError
from fwguide.frameworks import FRAMEWORKS
from fwguide.report import html, text
from fwguide.running.results import Run, TopicResult, Verdict
from fwguide.site import routes
from fwguide.site.hosting import Hosting
from fwguide.topics import catalog, excerpts, installing, script_text


def raw(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")


def _block(content: str, language: str, name: str) -> nodes.literal_block:
    return nodes.literal_block(content, content, language=language, classes=[name])


def checks(topic: TopicResult, verdicts: list[Verdict], runs: list[Run]) -> nodes.raw:
    """A line per verdict, then the versions of the runs that were checked or shown."""
    lines = []
    for verdict in verdicts:
        if verdict.status == "changed":
            lines.append(html.changed(verdict.reason))
        else:
            state = f"fw-{verdict.status.replace(' ', '-')}"
            title = html.inline(text.check_title(verdict).removesuffix("."))
            found = html.inline(text.finding(verdict, topic.label, topic.names))
            lines.append(f'<p class="{state}"><strong>{title}:</strong> {found}.</p>')
    checked = {name for verdict in verdicts for name in verdict.runs}
    used = [run for run in topic.runs if run.name in checked or run in runs]
    # A saved result may be from other versions than the runs beside it.
    versions = dict.fromkeys(f"{name} {v}" for run in used for name, v in run.versions.items())
    if versions and verdicts:
        lines.append(f'<p class="fw-versions">Versions used: {escape(", ".join(versions))}.</p>')
    return raw(f'<div class="fw-checks">{"".join(lines)}</div>')


@cache
def _route(topic: str, script: str) -> tuple[int, str]:
    """How many files a script's route has, and how a copy of the script is run."""
    found = catalog.topic(topic)
    return len(routes.files(routes.steps(found, script))), routes.preface(found, script)


@dataclass(frozen=True)
class Comparison:
    page: str
    topic: TopicResult
    region: str = ""
    output: str = "region"
    beside: str = ""
    sides: list[list[str]] = field(default_factory=list)  # by default, one of each of two is shown
    leads: dict[str, nodes.paragraph] = field(default_factory=dict)  # above a run's listing

    def render(self, runs: list[Run], *below: nodes.Node) -> list[nodes.Node]:
        sides = f'data-sides="{escape(json.dumps(self.sides))}"' + " data-offers" * (
            self.page == "index"
        )
        opening = (
            f'<div class="fw-compare" data-beside="{self.beside}" {sides}><div class="fw-panels">'
        )
        shown: list[nodes.Node] = [raw(opening)]
        for framework in FRAMEWORKS.values():
            if own := [run for run in runs if run.framework == framework.key]:
                shown.append(
                    raw(
                        f'<div class="fw-panel" data-framework="{framework.key}"'
                        f' data-family="{framework.family}" style="--fw: {framework.colour}">'
                        f'<p class="fw-name">{framework.title}</p>'
                    )
                )
                for _, group in groupby(sorted(own, key=lambda r: r.script), lambda r: r.script):
                    shown += self._script(list(group))
                shown.append(raw("</div>"))
        return [*shown, raw("</div>"), *below, raw("</div>")]

    def _heading(self, run: Run, whole: str, code: str) -> nodes.raw:
        """The file's name and its downloads, and what `compare.js` copies."""
        root, topic = "../" * self.page.count("/"), self.topic
        files, preface = _route(topic.name, run.script)
        stem = f"examples/{topic.name}/{run.filename.removesuffix('.py')}"
        downloads = {"py": "Download", "ipynb": "Notebook"}
        if files > 1:
            downloads["zip"] = f"All {files} scripts (zip)"
        links = "".join(
            f'<a href="{escape(f"{root}{stem}.{ending}")}" download>{words}</a>'
            for ending, words in downloads.items()
        )
        if colab := Hosting.current().colab(f"{stem}.ipynb"):
            links += f'<a class="fw-colab" href="{escape(colab)}">Open in Colab</a>'
        copied, button = whole, "Copy"
        if self.region:
            copied = self._runnable(run)
            button += " to run" * (copied.strip() != code)
            copied = preface + copied
        return raw(
            f'<p class="fw-file" data-copies="{button}">'
            f"<span>{'Part of ' * bool(self.region)}{escape(run.filename)}</span>{links}"
            f"<template>{escape(copied, quote=False)}</template></p>"
        )

    def _runnable(self, run: Run) -> str:
        try:
            code = excerpts.standalone(run.source, self.region)
        except SyntaxError:  # its run has failed, and says why
            return script_text.regions(run.source)[self.region].code
        if run.status == "passed" and (missing := excerpts.undefined(code)):
            where = f"{run.filename}, region {self.region}"
            raise InputError(f"{where} would not run as copied: nothing sets `{min(missing)}`")
        return code

    def _script(self, runs: list[Run]) -> list[nodes.Node]:
        """One listing, and the output of each variant of it."""
        first, label = runs[0], self.topic.label
        whole = installing.pinned(first.source, indirect=False)
        code = script_text.regions(whole)[self.region].code if self.region else whole
        shown: list[nodes.Node] = [self.leads[run.name] for run in runs if run.name in self.leads]
        shown += [self._heading(first, whole, code), _block(code, "python", "fw-code")]
        for run in runs:
            if run.recorded:
                note = html.inline(text.saved_note(run, label(run.name)))
                shown.append(raw(f'<p class="fw-recorded">{note}</p>'))
            output = run.output(self.region if self.output == "region" else "")
            if run.status != "passed":
                name, reason = escape(label(run.name)), html.inline(run.reason)
                if run.status == "failed":
                    notice = f'<p class="fw-failed">{name} failed: {reason}.</p>'
                else:
                    notice = f'<p class="fw-notice">{name} did not run, because it {reason}.</p>'
                shown.append(raw(notice))
                shown += [_block(run.log.rstrip(), "none", "fw-output")] if run.log else []
            elif output and self.output != "none":
                plain = run.command == f"python {run.filename}"
                title = "Output" if plain else f"Output of <code>{escape(run.command)}</code>"
                title += f". {escape(routes.FOLDER)}" * ("FOLDER" in run.command.split())
                shown.append(raw(f'<p class="fw-label">{title}</p>'))
                shown.append(_block(output.rstrip(), "none", "fw-output"))
            shown += [raw(html.changed(warning)) for warning in run.deprecations]
        return shown
