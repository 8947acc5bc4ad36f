"""llms.txt and sitemap.xml, written from every page even when only some were rebuilt."""

from pathlib import Path
from textwrap import shorten
from xml.sax.saxutils import escape

from docutils import nodes
from sphinx.application import Sphinx

from fwguide.site.hosting import Hosting
from fwguide.topics import catalog


def note_summary(app: Sphinx, doctree: nodes.document) -> None:
    """A page opens with its answer, so its first paragraph is its summary."""
    prose = (p for p in doctree.findall(nodes.paragraph) if isinstance(p.parent, nodes.section))
    opening = next((paragraph.astext() for paragraph in prose), "")
    app.env.metadata[app.env.docname]["summary"] = shorten(opening, 300, placeholder=" …")


def write(app: Sphinx, error: Exception | None) -> None:
    if error:
        return
    env, host, out = app.env, Hosting.current(), Path(app.outdir)
    pages = {name: host.page(f"{name}.html") for name in env.collect_relations()}
    lines = [f"# {app.config.project}", "", f"> {env.metadata['index']['summary']}", ""]
    lines += ["## Pages", ""]
    for name, address in pages.items():
        lines.append(f"- [{env.titles[name].astext()}]({address}): {env.metadata[name]['summary']}")
    results = f"- [results.json]({host.page('results.json')}): All results on the site, as JSON"
    lines += ["", "## Data", "", results]
    lines += ["", "## Optional", ""]
    for topic in catalog.topics():
        for file in (script.filename for script in topic.scripts):
            lines.append(f"- [{file}]({host.page(f'examples/{topic.name}/{file}')}): {topic.title}")
    (out / "llms.txt").write_text("\n".join(lines) + "\n", "utf-8")

    (out / "sitemap.xml").unlink(missing_ok=True)
    if host.url:  # a sitemap's addresses must be absolute
        entries = "".join(f"<url><loc>{escape(page)}</loc></url>\n" for page in pages.values())
        (out / "sitemap.xml").write_text(
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n{entries}</urlset>\n',
            "utf-8",
        )
