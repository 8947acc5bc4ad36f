"""Load the rules that compute the verdicts of claims. They are content, and live with the pages."""

from fwguide.base import paths, plugins
from fwguide.evidence.claims import Rules


def load() -> Rules:
    """Return the rules in docs/cells/rules.py by name, or none if the pages have no such file."""
    if not (paths.cells() / "rules.py").is_file():
        return {}
    rules: Rules = plugins.load(paths.cells(), "rules").RULES
    return rules
