"""Add to a region the statements of its script that it needs, so that it runs as copied."""

from itertools import pairwise

from fwguide.topics import script_text, statements
from fwguide.topics.statements import PREDEFINED, Statement

# The functions below refer to a statement by its index in this tuple.
_Script = tuple[Statement, ...]


def standalone(source: str, region: str) -> str:
    """Return a region's code, with the imports, definitions and earlier steps that it needs."""
    script = statements.read(source)
    shown = script_text.regions(source)[region]
    inside = [i for i, statement in enumerate(script) if statement.node.lineno in shown.lines]
    if not inside:
        return shown.code + "\n"
    needed = _needed(script, inside)
    # Code that reads `__file__` starts the script again, and may then need any earlier part.
    if any("__file__" in script[i].reads | script[i].reads_later for i in needed):
        needed |= set(range(inside[0]))
    before = [script[i] for i in sorted(needed) if i < inside[0]]
    after = [script[i] for i in sorted(needed) if i > inside[-1]]
    parts = [_joined(before), shown.code, _joined(after)]
    return "\n\n\n".join(part for part in parts if part) + "\n"


def _needed(script: _Script, inside: list[int]) -> set[int]:
    """Return the statements of a region, and all that they depend on."""
    modules = {name for statement in script if statement.is_import for name in statement.binds}
    settings = [i for i, statement in enumerate(script) if _is_setting(statement, modules)]
    # Each item is a statement, and a place at which the functions that it defines may be called.
    end_of_region = inside[-1] + 1
    queue = [(index, end_of_region) for index in settings + inside]
    visited: set[tuple[int, int]] = set()
    while queue:
        index, called_at = queue.pop()
        if (index, called_at) in visited:
            continue
        visited.add((index, called_at))
        statement = script[index]
        uses = [(name, index) for name in statement.reads]
        uses += [(name, called_at) for name in statement.reads_later]
        for name, place in uses:
            queue += [(origin, place) for origin in _origins(script, name, place, modules)]
        # An earlier statement that names the same file may have written it.
        queue += [(i, i) for i in range(index) if script[i].files & statement.files]
    return {index for index, _ in visited}


def _is_setting(statement: Statement, modules: set[str]) -> bool:
    """Return whether a statement is above the first region and only configures a library."""
    if not statement.in_preamble or statement.binds or not statement.changes:
        return False
    return statement.changes <= modules


def _origins(script: _Script, name: str, place: int, modules: set[str]) -> list[int]:
    """Return the statements that make a name what it is at some place in the script."""
    origins = []
    for index in reversed(range(place)):
        statement = script[index]
        if name in statement.binds:
            origins.append(index)
            if statement.replaces:
                break
        elif _alters(statement, name, modules):
            origins.append(index)
    if origins:
        return origins

    # Nothing above sets the name, so it comes from the next statement that does.
    for index in range(place, len(script)):
        if name in script[index].binds:
            sets_it_for_itself = index == place and name in script[index].reads
            return [] if sets_it_for_itself else [index]
    return []


def _alters(statement: Statement, name: str, modules: set[str]) -> bool:
    """Return whether a statement changes an object in a way that later code may depend on."""
    if name not in statement.changes:
        return False
    if name in modules:
        # A call on a module matters only if it is a setting, which involves nothing but modules.
        return not statement.binds and (statement.reads - PREDEFINED) <= modules
    return True


def _joined(chosen: list[Statement]) -> str:
    """Join statements, with the usual blank lines between them."""
    if not chosen:
        return ""
    text = chosen[0].text
    for previous, statement in pairwise(chosen):
        text += _separator(previous, statement) + statement.text
    return text


def _separator(previous: Statement, following: Statement) -> str:
    if previous.is_definition or following.is_definition:
        return "\n\n\n"
    if previous.is_import != following.is_import:
        return "\n\n"
    return "\n"
