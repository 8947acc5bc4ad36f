"""The architecture page's table of modules is true."""

import ast
import re

from fwguide import paths

PAGE = (paths.docs() / "about/architecture.md").read_text("utf-8")


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("fwguide"):
            yield from (f"{node.module}.{alias.name}".split(".")[1] for alias in node.names)


def test_every_module_is_listed_and_imports_point_up_the_table():
    rows = [line.split("|")[2] for line in PAGE.splitlines() if re.match(r"\|[^|]*\| `", line)]
    stage = {name: i for i, row in enumerate(rows) for name in re.findall(r"`(\w+)/?`", row)}
    shared = re.search(r"(?s)`results` \(the.*?serve them", PAGE)[0]
    stage |= dict.fromkeys(re.findall(r"`(\w+)`", shared), 0)
    for path in paths.PACKAGE.rglob("*.py"):
        module = path.relative_to(paths.PACKAGE).parts[0].removesuffix(".py")
        if not module.startswith("__"):
            later = [name for name in imported(path) if stage[name] > stage[module]]
            assert (path.name, later) == (path.name, [])
