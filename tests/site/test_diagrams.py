"""The diagrams in docs/diagrams."""

import re

from fwguide.base import paths
from fwguide.frameworks import FRAMEWORKS


def test_diagrams_use_the_frameworks_colours():
    styles = (paths.docs() / "_static/diagrams.css").read_text("utf-8")
    colours = dict(re.findall(r"\.(\w+) \{ --colour: (#\w+); \}", styles))
    assert colours == {key: one.colour for key, one in FRAMEWORKS.items() if one.project}


def test_every_diagram_is_on_a_page_and_has_a_caption():
    pages = "".join(page.read_text("utf-8") for page in paths.docs().rglob("*.md"))
    diagrams = sorted((paths.docs() / "diagrams").glob("*.html"))
    assert diagrams
    for diagram in diagrams:
        assert f"diagrams/{diagram.name}" in pages
        assert "<figcaption>" in diagram.read_text("utf-8"), diagram.name
