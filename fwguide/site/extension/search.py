"""Write the index for `search.js`, with an entry for each section and searchable table row.

The entries are a script, not JSON, because a page opened from disk may not fetch files.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup
from docutils import nodes
from sphinx.application import Sphinx

Entry = dict[str, str]
_IDENTIFIER = re.compile(r"[A-Za-z_][\w.]*\w")
_NOT_PROSE = (
    "svg, script, template, details, form, "
    ".fw-file, .fw-name, .fw-label, .fw-checks, .fw-keys, .fw-recorded"
)


def note_page(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: nodes.document | None
) -> None:
    """Keep a page's entries in a file: pages are written in parallel, and only when they change."""
    if doctree is None:
        return
    title = app.env.titles[page].astext()
    entries = []
    for section in doctree.findall(nodes.section):
        entries += [entry | {"page": title} for entry in _entries(page, section)]
    path = _file(app, page)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(entries), "utf-8")


def write(app: Sphinx, error: Exception | None) -> None:
    """Join the entries of all pages into one script, at the end of a build that succeeded."""
    if error:
        return
    entries = []
    for page in sorted(app.env.found_docs):
        path = _file(app, page)
        if path.exists():
            entries += json.loads(path.read_bytes())
    script = f"var fwguideEntries = {json.dumps(entries, separators=(',', ':'))};\n"
    (Path(app.outdir) / "_static" / "search-entries.js").write_text(script, "utf-8")


def _file(app: Sphinx, page: str) -> Path:
    return Path(app.doctreedir) / "search" / f"{page}.json"


def _entries(page: str, section: nodes.section) -> Iterator[Entry]:
    """Yield an entry for each row of a section's searchable tables, then one for the section."""
    opens_page = isinstance(section.parent, nodes.document)
    anchor = "" if opens_page else f"#{section['ids'][0]}"
    prose: list[str] = []
    identifiers: list[str] = []
    for node in _leaves(section):
        if isinstance(node, nodes.literal_block):
            identifiers += _IDENTIFIER.findall(node.astext())
        elif isinstance(node, nodes.raw):
            soup = BeautifulSoup(node.astext(), "html.parser")
            for element in soup.select(_NOT_PROSE):
                element.decompose()
            yield from _extract_rows(soup, page, anchor)
            prose.append(soup.get_text(" "))
        else:
            texts = node.findall(nodes.Text)
            prose.append("".join(text for text in texts if not isinstance(text.parent, nodes.raw)))
    words = " ".join(prose).split()
    yield {
        "kind": "page" if opens_page else "section",
        "address": f"{page}.html{anchor}",
        "title": section[0].astext(),
        "text": " ".join(words),
        "code": " ".join(dict.fromkeys(identifiers)),
    }


def _extract_rows(soup: BeautifulSoup, page: str, anchor: str) -> list[Entry]:
    """Remove the rows of searchable tables from some HTML, and return their entries."""
    entries = []
    for row in soup.select(".fw-searchable tbody tr"):
        if row.th and not row.th.a:  # A row that links to a section is found by that section.
            name = row.th.extract().get_text()
            entries.append(
                {
                    "kind": "row",
                    "address": f"{page}.html?filter={quote(name)}{anchor}",
                    "title": name,
                    "text": " · ".join(cell.get_text(" ") for cell in row.select("td")),
                    "code": str(row.get("data-words", "")),
                }
            )
        row.decompose()
    return entries


def _leaves(parent: nodes.Element) -> Iterator[nodes.Element]:
    """Yield a section's paragraphs, code and HTML, without its title and its subsections."""
    for node in parent.children:
        if isinstance(node, nodes.section | nodes.title | nodes.Invisible):
            continue
        if isinstance(node, nodes.TextElement):
            yield node
        elif isinstance(node, nodes.Element):
            yield from _leaves(node)
