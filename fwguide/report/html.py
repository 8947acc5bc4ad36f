"""Write tables and notices as HTML. Every value is escaped, unless it is `Html` already."""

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
    """A table cell that links to the web, or to a page of the site.

    Args:
        text: The words of the link. Text between backticks is shown as code.
        address: An http or https address, or a relative path. With any other address, the cell
            shows only the text.

    Example:
        >>> link = fwguide.Link("Documentation", "https://docs.jax.dev")
        >>> fwguide.table(["Framework", "Where to start"], [["JAX", link]])
    """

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
    """Escape text for HTML. Text between backticks becomes code, and line breaks are kept."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)).replace("\n", "<br>")


def changed(reason: str) -> str:
    """Return the notice that a result no longer matches what its page says."""
    heading = "<strong>A result has changed since this page was written:</strong>"
    return f'<p class="fw-notice">{heading} {inline(reason)}.</p>'


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    caption: str = "",
    searchable: bool = False,
    tags: Sequence[Mapping[str, Sequence[str]]] = (),
) -> Html:
    """Make a table whose first column names the rows.

    Args:
        columns: The headings of the columns.
        rows: The cells of each row. Text is not read as HTML, but text between backticks is
            shown as code. A float gets three significant digits, and a boolean becomes "yes" or
            "no". A cell can also be a `Link`, a chart or another table.
        caption: The title of the table.
        searchable: Whether the table gets a search box when it is shown on the site.
        tags: A dictionary `{menu: [values]}` for each row of a searchable table. Each key
            becomes a filter menu, except `""`, whose values are only extra words to search for.

    Returns:
        A table that a notebook displays. Its attribute `markup` holds the HTML.

    Example:
        >>> fwguide.table(["Framework", "Final loss"], [["PyTorch", 0.6123], ["Flax", 0.5987]])
    """
    head = "".join(f'<th scope="col">{inline(name)}</th>' for name in columns)
    body = "".join(_row(cells, tags[index] if tags else {}) for index, cells in enumerate(rows))
    if not body:
        body = f'<tr><td colspan="{len(columns)}">Not run in this build of the site.</td></tr>'
    classes = "fw-table fw-searchable" if searchable else "fw-table"
    title = f"<caption>{inline(caption)}</caption>" if caption else ""
    return Html(
        f'<div class="{classes}" tabindex="0"><table class="table">{title}'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
    )


def _row(cells: Sequence[Any], tags: Mapping[str, Sequence[str]]) -> str:
    """Return one row of a table, with its tags in the attributes that `filter.js` reads."""
    attributes = ""
    if menus := {menu: values for menu, values in tags.items() if menu}:
        attributes += f' data-tags="{escape(json.dumps(menus))}"'
    if search_words := " ".join(tags.get("", ())):
        attributes += f' data-words="{escape(search_words)}"'
    name, *values = cells
    data = "".join(f"<td>{_cell(value)}</td>" for value in values)
    return f'<tr{attributes}><th scope="row">{_cell(name)}</th>{data}</tr>'


def _cell(value: Any) -> str:
    """Return the HTML for the content of one cell."""
    if isinstance(value, Html):
        return value.markup
    if isinstance(value, Link | Judged):
        return value.markup()
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or isinstance(value, float):
        return number(value)
    return inline(str(value))
