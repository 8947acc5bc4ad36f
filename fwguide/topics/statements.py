"""Work out what each top-level statement of a script sets, reads and changes."""

import ast
import builtins
import re
from dataclasses import dataclass
from functools import cache
from symtable import SymbolTable, symtable

from fwguide.topics import script_text

PREDEFINED = {*dir(builtins), "__file__"}  # the names that a script can read without setting them
_FILE_NAME = re.compile(r"[\w/-]*[A-Za-z]\w*\.[a-z]\w{0,11}")
_PLAIN_COMMENT = re.compile(r"#(?! %%| ///)")  # neither a region marker nor an edge of the header
_DEFINITIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_IMPORTS = ast.Import | ast.ImportFrom


@dataclass(frozen=True)
class Statement:
    """This is one top-level statement, with the global names and the files that it involves."""

    node: ast.stmt
    text: str  # its code, with the comments above it
    in_preamble: bool  # whether it is above the first region
    binds: set[str]  # the names that it assigns, defines or imports
    reads: set[str]  # the names that it reads as it runs
    reads_later: set[str]  # the names that are read when the functions that it defines are called
    changes: set[str]  # the names of the objects that it may alter
    files: set[str]  # its strings that look like file names

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, _IMPORTS)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def replaces(self) -> bool:
        """Return whether what it binds is sure to hide any earlier value."""
        return isinstance(self.node, ast.Assign | ast.AnnAssign | _DEFINITIONS | ast.ImportFrom)


@cache
def read(source: str) -> tuple[Statement, ...]:
    """Return the top-level statements of a script, in order."""
    lines = source.split("\n")
    regions = script_text.regions(source).values()
    first_region_line = min((region.lines.start for region in regions), default=0)
    namespace = _Namespace()
    statements = []
    previous_end = 0
    for node in ast.parse(source).body:
        start = _start_with_comments(node, lines, previous_end)
        end = node.end_lineno or node.lineno
        table = symtable(ast.unparse(node), "script", "exec")
        direct_reads, nested_reads = _globals(table), _nested_globals(table)
        statement = Statement(
            node=node,
            text="\n".join(lines[start:end]),
            in_preamble=node.lineno < first_region_line,
            binds=_bound(table),
            # A lambda or a comprehension may run at once, but the body of a definition does not.
            reads=direct_reads if isinstance(node, _DEFINITIONS) else direct_reads | nested_reads,
            reads_later=nested_reads,
            changes=namespace.changed_by(node),
            files=_file_names(node),
        )
        namespace.add(statement, direct_reads)
        statements.append(statement)
        previous_end = end
    return tuple(statements)


def undefined(code: str) -> set[str]:
    """Return the global names that some code reads and never sets."""
    table = symtable(code, "listing", "exec")
    return (_globals(table) | _nested_globals(table)) - _bound(table) - PREDEFINED


class _Namespace:
    """This holds what the statements so far have shown about a script's global names."""

    def __init__(self) -> None:
        self._imported: set[str] = set()
        # These are the functions, classes and shared inputs. Passing one to a call leaves it alone.
        self._constants: set[str] = set()
        # For each name, these are the names that it was computed from, or that its function reads.
        self._sources: dict[str, set[str]] = {}

    def add(self, statement: Statement, direct_reads: set[str]) -> None:
        """Take note of the names that the next statement binds."""
        if statement.is_definition:
            sources = statement.reads_later - self._imported
        else:
            sources = direct_reads | self._sources_of(direct_reads)
        for name in statement.binds:
            self._sources[name] = sources

        if statement.is_import:
            self._imported |= statement.binds
        is_shared_input = statement.in_preamble and not statement.is_import
        if statement.is_definition or is_shared_input:
            self._constants |= statement.binds
        else:
            self._constants -= statement.binds

    def changed_by(self, statement: ast.stmt) -> set[str]:
        """Return the names of the objects that a statement may alter."""
        changed: set[str] = set()
        if isinstance(statement, _DEFINITIONS):
            for decorator in statement.decorator_list:
                if isinstance(decorator, ast.Attribute):  # `@operator.register` changes `operator`.
                    changed |= _names(decorator) & self._constants
        else:
            for node in ast.walk(statement):
                changed |= self._changed_by_node(node)
        return changed

    def _changed_by_node(self, node: ast.AST) -> set[str]:
        match node:
            case ast.Expr(value=ast.Call() as call):  # The call is made only for its effect.
                function = ast.unparse(call.func)
                if function == "print":
                    return set()
                reachable = _names(call) | self._sources_of({function})
                return (reachable - self._constants) | _receiver(call)
            case ast.withitem(context_expr=context):  # An example is `with path.open("w")`.
                return _receiver(context) & self._constants
            case ast.AugAssign(target=target):
                return _names(target)
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                return _names(node.value)
            case ast.Attribute(attr="fit"):
                return _names(node)
            case ast.Attribute(attr="backward"):  # It fills the `.grad` of each of its sources.
                return self._sources_of(_names(node)) - self._constants
        return set()

    def _sources_of(self, names: set[str]) -> set[str]:
        return {source for name in names for source in self._sources.get(name, ())}


def _start_with_comments(node: ast.stmt, lines: list[str], previous_end: int) -> int:
    """Return the index of a statement's first line, counting its decorators and its comments."""
    decorators = node.decorator_list if isinstance(node, _DEFINITIONS) else []
    first_line = decorators[0].lineno if decorators else node.lineno
    start = first_line - 1
    while start > previous_end and _PLAIN_COMMENT.match(lines[start - 1]):
        start -= 1
    return start


def _file_names(statement: ast.stmt) -> set[str]:
    constants = (node.value for node in ast.walk(statement) if isinstance(node, ast.Constant))
    return {text for text in constants if isinstance(text, str) and _FILE_NAME.fullmatch(text)}


def _bound(table: SymbolTable) -> set[str]:
    """Return the names that a scope assigns or imports."""
    symbols = table.get_symbols()
    return {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}


def _globals(table: SymbolTable) -> set[str]:
    """Return the global names that a scope itself reads."""
    referenced = (symbol for symbol in table.get_symbols() if symbol.is_referenced())
    return {symbol.get_name() for symbol in referenced if symbol.is_global()}


def _nested_globals(table: SymbolTable) -> set[str]:
    """Return the global names that the scopes inside this one read."""
    names: set[str] = set()
    for child in table.get_children():
        names |= _globals(child) | _nested_globals(child)
    return names


def _receiver(expression: ast.expr) -> set[str]:
    """Return {"x"} for a call such as `x.method()`, and an empty set for anything else."""
    match expression:
        case ast.Call(func=ast.Attribute(value=ast.Name(id=name))):
            return {name}
    return set()


def _names(tree: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
