"""The look-up tables: each cell is an expression from a script that ran."""

import ast
import re
from typing import Any

import fwguide
from fwguide.report.html import Html, inline
from fwguide.report.text import listed
from fwguide.running.results import Run

ARRAYS = {
    "pytorch": "PyTorch",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "keras": "keras.ops",
    "numpy": "NumPy",
}
MODULES = {"pytorch": "PyTorch", "flax": "Flax and Optax", "keras": "Keras"}
# A row is shown under its name in the scripts, unless it has a clearer label here.
LABELS = {
    "Unfilled": "Uninitialised array",
    "Cast like another": "Cast to the type of another array",
    "Reshape like another": "Reshape to the shape of another array",
    "Fill under a mask, in order": "Copy values, in order, to where a mask is true",
    "Times a weight of (out, in)": "Multiply by a weight of shape (out, in)",
    "A value in the same shape": "Filled with a value, in the shape of another array",
    "Lowest float": "Most negative float",
    "Largest k": "The k largest values (top-k)",
    "Logarithm of one plus": "Logarithm of 1 + x",
    "Angle of a point": "Arc tangent of two arguments",
    "Split into parts of one size": "Split into parts of a given size",
    "Split into equal parts": "Split into a given number of parts",
    "All": "Are all elements true?",
    "Any": "Is any element true?",
    "Differences": "Differences between neighbouring elements",
    "Cumulative sum, overall": "Cumulative sum of the flattened array",
    "Position of the maximum, overall": "Position of the maximum in the flattened array",
    "Drop repeats that follow each other": "Remove consecutive duplicates",
    "Larger of two": "Element-wise maximum",
    "Smaller of two": "Element-wise minimum",
    "Sorting order": "Indices that sort an array",
    "Evenly spaced": "Evenly spaced numbers",
    "Solve a system": "Solve a linear system",
    "Eigenvalues, symmetric": "Eigenvalues of a symmetric matrix",
    "Attention, the function": "Attention, as a function",
    "Attention, the layer": "Attention, as a layer",
    "Global average, 2-D": "Global average pooling, 2-D",
    "Global average, 1-D": "Global average pooling, 1-D",
}
COMMONEST = 200
# The scripts' own functions, which feed their first argument and read it. `same` takes spellings.
_WRAPPERS = {"run", "first", "moments", "sized", "trained", "slope", "steps"}
_PREFIX = re.compile(r"^(torch\.|nn\.|F\.)+")


def entries(run: Run) -> dict[str, dict[str, Any]]:
    """Return the expressions in a script's function `table`, by the name of the operation.

    The first dictionary in that function has the `results`. The second, if there is one, has
    the `namesakes`: calls that have NumPy's name but behave differently.
    """
    statements = ast.parse(run.source).body
    (function,) = (node for node in statements if getattr(node, "name", "") == "table")
    tables = []
    for statement in ast.iter_child_nodes(function):
        node = getattr(statement, "value", None)
        if isinstance(node, ast.Dict):
            names = [ast.literal_eval(key) for key in node.keys if key]
            tables.append(dict(zip(names, node.values, strict=True)))
    return {"results": tables[0], "namesakes": tables[1] if len(tables) > 1 else {}}


def spellings(node: ast.expr) -> list[ast.expr]:
    """Return each way that a reader would write an entry, without the code that checks it."""
    if isinstance(node, ast.Lambda):
        return spellings(node.body)
    if isinstance(node, ast.Call):
        function = ast.unparse(node.func)
        if function == "same":
            return [spelling for argument in node.args for spelling in spellings(argument)]
        if function in _WRAPPERS:
            return spellings(node.args[0])
    return [node]


def called(expression: ast.expr) -> set[str]:
    """Return PyTorch's operations in an expression, under the names that the census gives them."""
    names = set()
    for node in ast.walk(expression):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            path = ast.unparse(node.func)
            is_function = re.fullmatch(r"(torch|nn|F)\.[\w.]+", path)
            name = _PREFIX.sub("", path) if is_function else node.func.attr
            names.add(name.rstrip("_"))  # An in-place operation counts as the ordinary one.
    return names


class Table:
    """Show each operation in every framework, with the most used operations first."""

    def __init__(self, topic: str, columns: dict[str, str], uses: dict[str, int]) -> None:
        self.runs = {run.name: run for run in fwguide.load(topic).runs}
        self.columns = columns
        self.notices: list[Html] = []
        self._entries = {key: entries(self.runs[key]) for key in columns}
        calls = {
            name: [called(spelling) for spelling in spellings(node)]
            for name, node in self._entries["pytorch"]["results"].items()
        }
        self.covered: set[str] = set()
        for calls_by_spelling in calls.values():
            self.covered.update(*calls_by_spelling)

        def uses_of_rarest(spelling: set[str]) -> int:
            """Count the uses of a spelling's rarest call. Its other calls only prepare that one."""
            return min((uses.get(call, 0) for call in spelling), default=0)

        def rank(name: str) -> int:
            return max(uses_of_rarest(spelling) for spelling in calls[name])

        names = sorted(calls, key=rank, reverse=True)
        self.rows = [
            [LABELS.get(name, name), *(self._cell(key, name) for key in columns)] for name in names
        ]
        self.count = len(self.rows)
        self.warnings = sum(1 for row in self.rows if "⚠" in "".join(row))

    def _cell(self, key: str, name: str) -> str:
        """Return one framework's code for an operation, with a warning if it has a namesake."""
        run, expressions = self.runs[key], self._entries[key]
        text = "\n".join(
            f"`{ast.unparse(spelling)}`" for spelling in spellings(expressions["results"][name])
        )
        if run.status != "passed":
            return f"{text}\n({'failed' if run.status == 'failed' else 'not run'})"
        if name not in expressions["namesakes"]:
            return text
        # A namesake is written as `(wrapper(lambda: code), explanation)`.
        wrapped_call = expressions["namesakes"][name].elts[0]
        code = ast.unparse(wrapped_call.args[0].body)
        value, explanation = run.values["namesakes"][name]
        differs = fwguide.differs(value, run.values["results"][name][-1], 1e-5)
        if notice := fwguide.guard(differs, f"`{code}` behaves differently from NumPy"):
            self.notices.append(notice)
            return text
        outcome = f"raises {value}" if isinstance(value, str) else "differs from NumPy"
        return f"{text}\n⚠ `{code}` {outcome}. {explanation}."

    def table(self) -> Html:
        return fwguide.table(["Operation", *self.columns.values()], self.rows, searchable=True)


class Operations:
    """Hold both look-up tables, and count how many of the commonest calls they cover."""

    def __init__(self) -> None:
        (census,) = fwguide.load("census").runs
        uses = census.values.get("ranked", {})
        self.files = fwguide.number(census.values.get("files"), ",")
        self.arrays = Table("operations", ARRAYS, uses)
        self.modules = Table("modules", MODULES, uses)
        self.commonest = sorted(uses, key=lambda name: (-uses[name], name))[:COMMONEST]
        covered = self.arrays.covered | self.modules.covered
        self.absent = [name for name in self.commonest if name not in covered]
        self.covered = f"{len(self.commonest) - len(self.absent)} of the {COMMONEST}"
        self.others = Html(inline(listed([f"`{name}`" for name in self.absent]) or "none"))
