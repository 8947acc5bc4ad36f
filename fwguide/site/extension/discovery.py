"""Write llms.txt and sitemap.xml. They list every page, even if only some were rebuilt."""

from pathlib import Path
from textwrap import shorten
from xml.sax.saxutils import escape

from docutils import nodes
from sphinx.application import Sphinx

from fwguide.site.hosting import Hosting
from fwguide.topics import catalog


def note_summary(app: Sphinx, doctree: nodes.document) -> None:
    """Keep a page's first paragraph as its summary, because a page opens with its answer."""
    opening = ""
    for paragraph in doctree.findall(nodes.paragraph):
        if isinstance(paragraph.parent, nodes.section):  # and not in a list, a table or a note
            opening = paragraph.astext()
            break
    app.env.metadata[app.env.docname]["summary"] = shorten(opening, 300, placeholder=" …")


def write(app: Sphinx, error: Exception | None) -> None:
    """Write both files at the end of a build that succeeded."""
    if error:
        return
    host = Hosting.current()
    addresses = {page: host.page(f"{page}.html") for page in app.env.collect_relations()}
    Path(app.outdir, "llms.txt").write_text(_llms_txt(app, host, addresses), "utf-8")

    sitemap = Path(app.outdir, "sitemap.xml")
    sitemap.unlink(missing_ok=True)
    if host.url:  # A sitemap's addresses must be absolute.
        sitemap.write_text(_sitemap(addresses), "utf-8")


def _llms_txt(app: Sphinx, host: Hosting, addresses: dict[str, str]) -> str:
    """Return a Markdown list of the site's pages, results and scripts."""
    titles, metadata = app.env.titles, app.env.metadata
    lines = [f"# {app.config.project}", "", f"> {metadata['index']['summary']}", ""]
    lines += ["## Pages", ""]
    for page, address in addresses.items():
        lines.append(f"- [{titles[page].astext()}]({address}): {metadata[page]['summary']}")
    results = f"- [results.json]({host.page('results.json')}): All results on the site, as JSON"
    lines += ["", "## Data", "", results]
    lines += ["", "## Optional", ""]
    for topic in catalog.topics():
        for script in topic.scripts:
            address = host.page(f"examples/{topic.name}/{script.filename}")
            lines.append(f"- [{script.filename}]({address}): {topic.title}")
    return "\n".join(lines) + "\n"


def _sitemap(addresses: dict[str, str]) -> str:
    entries = [f"<url><loc>{escape(address)}</loc></url>\n" for address in addresses.values()]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
        f"{''.join(entries)}</urlset>\n"
    )
