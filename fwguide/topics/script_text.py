"""What can be read from a script's text: its packages, its regions and its length."""

import ast
import builtins
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from symtable import symtable

import tomlkit
from packaging.requirements import Requirement

_HEADER = re.compile(r"^# /// script\n((?:#.*\n)*?)# ///$", re.MULTILINE)
_MARKER = re.compile(r"# %% ([\w-]+)\s*")


@dataclass(frozen=True)
class Region:
    """The lines after a `# %% name` comment, up to the next one."""

    lines: range  # numbered from 1
    code: str


def _header(source: str) -> re.Match[str]:
    header = _HEADER.search(source)
    if header is None:
        raise ValueError("it has no `# /// script` header that lists its packages")
    return header


def _uncommented(header: re.Match[str]) -> str:
    return re.sub(r"(?m)^# ?", "", header[1])


def requirements(source: str) -> list[Requirement]:
    """The `dependencies` of the script's PEP 723 header."""
    metadata = tomllib.loads(_uncommented(_header(source)))
    return [Requirement(line) for line in metadata.get("dependencies", [])]


def with_requirements(source: str, direct: list[str], constraints: list[str]) -> str:
    """The script with other `dependencies`, and with limits for uv on what those install."""
    header = _header(source)
    metadata = tomlkit.parse(_uncommented(header))
    metadata["dependencies"] = tomlkit.item(direct).multiline(True)
    if constraints:
        limits = tomlkit.array()
        for row in range(0, len(constraints), 3):
            limits.add_line(*constraints[row : row + 3])
        limits.add_line(indent="")
        tools = metadata.setdefault("tool", tomlkit.table(is_super_table=True))
        tools.setdefault("uv", {}).setdefault("constraint-dependencies", limits)
    block = "".join(f"# {line}".rstrip() + "\n" for line in metadata.as_string().splitlines())
    return source[: header.start(1)] + block + source[header.end(1) :]


def regions(source: str) -> dict[str, Region]:
    lines = source.split("\n")
    marks = [(i, m[1]) for i, line in enumerate(lines) if (m := _MARKER.fullmatch(line))]
    ends = [*(i for i, _ in marks[1:]), len(lines)]
    found: dict[str, Region] = {}
    for (start, name), end in zip(marks, ends, strict=False):
        if name in found:
            raise ValueError(f"it has two regions named {name!r}")
        found[name] = Region(range(start + 2, end + 1), "\n".join(lines[start + 1 : end]).strip())
    return found


def attempted_marks(source: str) -> list[str]:
    """The names in all comments that look like marks, however they are typed."""
    return re.findall(r"(?m)^[ \t]*#[# \t]*%[% \t]*([\w-]+)", source)


def assigned(source: str) -> set[str]:
    """The names that a script sets at the top of its module."""
    try:
        symbols = symtable(source, "script", "exec").get_symbols()
    except SyntaxError:  # its run will say so
        return set()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}


def count_lines(source: str, without: Iterable[str] = ()) -> int:
    """Lines of code, leaving out imports, comments, docstrings, settings and the named regions."""
    found, lines = regions(source), source.encode().split(b"\n")  # ast's columns count bytes
    tree = ast.parse(source)
    for node in [*filter(_is_setting, tree.body), *filter(_is_preamble, ast.walk(tree))]:
        assert isinstance(node, ast.stmt) and node.end_lineno and node.end_col_offset
        for n in range(node.lineno, node.end_lineno + 1):  # blank it, and keep what shares its line
            start = node.col_offset if n == node.lineno else 0
            end = node.end_col_offset if n == node.end_lineno else len(lines[n - 1])
            lines[n - 1] = lines[n - 1][:start].ljust(end) + lines[n - 1][end:]
    skipped = {n for name in without if name in found for n in found[name].lines}
    code = (line.lstrip(b"; \t")[:1] for n, line in enumerate(lines, 1) if n not in skipped)
    return sum(first not in (b"", b"#") for first in code)


def _is_preamble(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
    return isinstance(node, ast.Import | ast.ImportFrom)


def _is_setting(node: ast.stmt) -> bool:
    """Of a top-level statement: a variable of the environment, or capitals made of literals."""
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    if ast.unparse(target).startswith("os.environ"):
        return True
    parts = [*ast.walk(target), *ast.walk(node.value)]
    names = [part.id for part in parts if isinstance(part, ast.Name)]
    computed = any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
    return not computed and all(name.isupper() or hasattr(builtins, name) for name in names)
