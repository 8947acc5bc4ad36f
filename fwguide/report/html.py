"""Tables and notices as HTML. Every value is escaped, unless it is `Html` already."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

from fwguide.report.text import number

Tone = Literal["good", "mixed", "bad", "open"]


@dataclass(frozen=True, repr=False)
class Html:
    """Markup that a notebook displays."""

    markup: str

    def _repr_html_(self) -> str:
        return self.markup

    def __repr__(self) -> str:
        return "<fwguide: display this in a notebook, or read its .markup>"


@dataclass(frozen=True)
class Link:
    """A table cell that links to the web, or to a page of the site."""

    text: str
    address: str

    def markup(self) -> str:
        if not re.fullmatch(r"https?://\S+|[\w./#-]+", self.address):
            return inline(self.text)
        return f'<a href="{escape(self.address)}">{inline(self.text)}</a>'


@dataclass(frozen=True)
class Judged:
    """A table cell whose verdict has a colour as well as its words."""

    words: str | Link
    tone: Tone

    def markup(self) -> str:
        words = self.words.markup() if isinstance(self.words, Link) else inline(self.words)
        return f'<span class="fw-judged fw-{self.tone}">{words}</span>'


def inline(text: str) -> str:
    """Escape text; what stands between backticks is set as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")


def changed(reason: str) -> str:
    heading = "<strong>A result has changed since this page was written:</strong>"
    return f'<p class="fw-notice">{heading} {inline(reason)}.</p>'


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    caption: str = "",
    searchable: bool = False,
    tags: Sequence[Mapping[str, Sequence[str]]] = (),
) -> Html:
    """A table whose first column names the rows. Floats get three significant digits.

    `tags` gives each row of a searchable table its values in one or more menus; those under
    the key `""` are only more words to find it by.
    """

    def cell(value: Any) -> str:
        if isinstance(value, Html):
            return value.markup
        if isinstance(value, Link | Judged):
            return value.markup()
        if isinstance(value, bool):
            return "yes" if value else "no"
        return number(value) if value is None or isinstance(value, float) else inline(str(value))

    def opening(menus: dict[str, Sequence[str]]) -> str:
        words = " ".join(menus.pop("", ()))
        data = {"tags": json.dumps(menus) if menus else "", "words": words}
        return "<tr" + "".join(f' data-{k}="{escape(v)}"' for k, v in data.items() if v) + ">"

    head = "".join(f'<th scope="col">{inline(name)}</th>' for name in columns)
    body = "".join(
        opening(dict(tags[i]) if tags else {})
        + f'<th scope="row">{cell(name)}</th>{"".join(f"<td>{cell(v)}</td>" for v in rest)}</tr>'
        for i, (name, *rest) in enumerate(rows)
    )
    if not body:
        body = f'<tr><td colspan="{len(columns)}">Not run in this build of the site.</td></tr>'
    classes = "fw-table fw-searchable" if searchable else "fw-table"
    title = f"<caption>{inline(caption)}</caption>" if caption else ""
    return Html(
        f'<div class="{classes}" tabindex="0"><table class="table">{title}'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )
