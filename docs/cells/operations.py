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
    """The expressions of the dictionaries in the script's `table`: its rows, then any namesakes."""
    (function,) = (n for n in ast.parse(run.source).body if getattr(n, "name", "") == "table")
    values = (getattr(statement, "value", None) for statement in ast.iter_child_nodes(function))
    tables = [
        dict(zip((ast.literal_eval(key) for key in node.keys if key), node.values, strict=True))
        for node in values
        if isinstance(node, ast.Dict)
    ]
    return {"results": tables[0], "namesakes": tables[1] if tables[1:] else {}}


def spellings(node: ast.expr) -> list[ast.expr]:
    """What a reader would write, without the script's means of checking it."""
    if isinstance(node, ast.Lambda):
        return spellings(node.body)
    if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in {"same", *_WRAPPERS}:
        return [one for arg in node.args[: None if name == "same" else 1] for one in spellings(arg)]
    return [node]


def called(node: ast.expr) -> set[str]:
    """PyTorch's operations in an expression, under the names that the census gives them."""
    functions = (n.func for n in ast.walk(node) if isinstance(n, ast.Call))
    return {
        (
            _PREFIX.sub("", name)
            if re.fullmatch(r"(torch|nn|F)\.[\w.]+", name := ast.unparse(f))
            else f.attr
        ).rstrip("_")
        for f in functions
        if isinstance(f, ast.Attribute)
    }


class Table:
    def __init__(self, topic: str, columns: dict[str, str], uses: dict[str, int]) -> None:
        self.runs = {run.name: run for run in fwguide.load(topic).runs}
        self.columns, self.notices = columns, list[Html]()
        self.found = {key: entries(self.runs[key]) for key in columns}
        calls = {
            name: [called(one) for one in spellings(node)]
            for name, node in self.found["pytorch"]["results"].items()
        }
        self.covered = {call for row in calls.values() for one in row for call in one}

        def rank(name: str) -> int:
            """A spelling is about its rarest call; the others only prepare it."""
            return max(min((uses.get(c, 0) for c in one), default=0) for one in calls[name])

        names = sorted(calls, key=rank, reverse=True)
        self.rows = [
            [LABELS.get(name, name), *(self._cell(key, name) for key in columns)] for name in names
        ]
        self.count = len(self.rows)
        self.warnings = sum("⚠" in "".join(row) for row in self.rows)

    def _cell(self, key: str, name: str) -> str:
        run, found = self.runs[key], self.found[key]
        text = "\n".join(f"`{ast.unparse(one)}`" for one in spellings(found["results"][name]))
        if run.status != "passed":
            return f"{text}\n({'failed' if run.status == 'failed' else 'not run'})"
        if name not in found["namesakes"]:
            return text
        code = ast.unparse(found["namesakes"][name].elts[0].args[0].body)
        value, why = run.values["namesakes"][name]
        differs = fwguide.differs(value, run.values["results"][name][-1], 1e-5)
        if notice := fwguide.guard(differs, f"`{code}` behaves differently from NumPy"):
            self.notices.append(notice)
            return text
        outcome = f"raises {value}" if isinstance(value, str) else "differs from NumPy"
        return f"{text}\n⚠ `{code}` {outcome}. {why}."

    def table(self) -> Html:
        return fwguide.table(["Operation", *self.columns.values()], self.rows, searchable=True)


class Operations:
    def __init__(self) -> None:
        (census,) = fwguide.load("census").runs
        uses = census.values.get("ranked", {})
        self.files = fwguide.number(census.values.get("files"), ",")
        self.arrays, self.modules = (
            Table("operations", ARRAYS, uses),
            Table("modules", MODULES, uses),
        )
        self.commonest = sorted(uses, key=lambda name: (-uses[name], name))[:COMMONEST]
        covered = self.arrays.covered | self.modules.covered
        self.absent = [name for name in self.commonest if name not in covered]
        self.covered = f"{len(self.commonest) - len(self.absent)} of the {COMMONEST}"
        self.others = Html(inline(listed([f"`{name}`" for name in self.absent]) or "none"))
