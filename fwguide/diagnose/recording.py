"""Run a model once, and keep what went into and came out of each of its layers."""

import dataclasses
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, cast, get_args

import numpy as np

from fwguide.base.errors import InputError
from fwguide.diagnose import activations
from fwguide.diagnose.activations import Activations, Call, Layer, Precision, summarise
from fwguide.frameworks import FRAMEWORKS
from fwguide.frameworks.tracing import Array, Setting, Tracer

SMALL, SMALL_ATTENTION = 2**14, 2**18  # elements, up to which a weight is kept whole


def record(model: Any, /, *args: Any, **kwargs: Any) -> Activations:
    """Run `model(*args, **kwargs)` eagerly, and return every layer's inputs and outputs.

    The model is from PyTorch, Keras or Flax NNX, and is left as it was. It runs in the mode that
    it is in. NumPy arrays among the arguments become its framework's tensors.
    """
    owners = {f.model: key for key, f in reversed(FRAMEWORKS.items()) if f.model}
    names = (f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(model).__mro__)
    key = next((owners[name] for name in names if name in owners), None)
    if key is None:
        raise InputError(f"a {type(model).__name__} is no model of PyTorch, Keras or Flax NNX")
    tracer = cast(Tracer, import_module(f"fwguide.frameworks.{key}.tracing"))
    notes = _Notes(tracer)
    tracer.trace(model, args, kwargs, notes)
    if not (notes.calls and notes.calls[0].outputs):
        raise InputError("the model returned no tensor, alone or in a tuple, list or dictionary")
    layers = notes.layers()
    used = notes.types | {tracer.shortens(model), "float32"}
    precision: Precision = [name for name in get_args(Precision) if name in used][-1]
    keys: list[list[str | int]] = [[i] for i in range(len(notes.calls[0].outputs))]
    return Activations(key, precision, layers, notes.calls, keys, [], [], {}, notes.arrays)


class _Notes:
    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer
        self.calls: list[Call] = []
        self.arrays: list[Array] = []
        self.types: set[str] = set()
        self._open: list[tuple[int, Any]] = []
        self._known: dict[tuple[int, bool], tuple[int, Any]] = {}  # the layer keeps its id taken
        self._seen: dict[object, int] = {}
        self._bytes = 0

    def enter(self, path: str, layer: Any, inputs: Any) -> None:
        if len(self.calls) == activations.MAX_CALLS:
            raise InputError(f"the model makes more than {len(self.calls):,} layer calls")
        self._open.append((len(self.calls), layer))
        self.calls.append(Call(path, 0, self._values(inputs)))

    def leave(self, outputs: Any) -> None:
        number, layer = self._open.pop()
        call = self.calls[number]
        if _is_attention(layer) and self.tracer.describe(layer).role == "attention":
            del self.calls[number + 1 :]  # PyTorch's shows nothing of its inside, so none does
        call.outputs, call.last = self._values(outputs), len(self.calls) - 1
        key = (id(layer), call.last == number)
        call.layer = self._known.setdefault(key, (len(self._known), layer))[0]

    def layers(self) -> list[Layer]:
        """After the pass, when any statistics that it moved are as they were."""
        return [self._layer(layer, key[1]) for key, (_, layer) in self._known.items()]

    def _layer(self, layer: Any, innermost: bool) -> Layer:
        kind, settings = getattr(layer, "__name__", type(layer).__name__), _settings(layer)
        if not innermost:
            return Layer(kind, "", settings, {})
        found = self.tracer.describe(layer)
        small = SMALL_ATTENTION if found.role == "attention" else SMALL
        weights = {
            name: summarise(array, small, self._keep)
            for name, value in found.weights.items()
            if (array := self._numbers(value)) is not None
        }
        return Layer(kind, found.role, settings | found.settings, weights)

    def _values(self, tree: Any) -> list[int]:
        found = (self._numbers(leaf) for leaf in _leaves(tree))
        return [self._keep(array) for array in found if array is not None]

    def _numbers(self, value: Any) -> Array | None:
        found = (
            (value, str(value.dtype)) if isinstance(value, np.ndarray) else self.tracer.array(value)
        )
        if found is None or not found[0].size or found[0].dtype.kind in "OSU":
            return None
        array, kind = found
        self.types.add("bfloat16" if kind.startswith("float8") else kind)
        if array.dtype.kind == "c":
            return np.stack([array.real, array.imag], -1)
        return array.astype("float32") if "float" in kind and array.itemsize < 4 else array

    def _keep(self, array: Array) -> int:
        """Its number. A copy is kept, since the model may yet change it in place."""
        copy = np.array(array, order="C")
        key = (copy.shape, copy.dtype, zlib.crc32(copy.data))
        if key in self._seen and self.arrays[self._seen[key]].tobytes() == copy.tobytes():
            return self._seen[key]
        self._bytes += copy.nbytes + 1000
        if self._bytes > activations.MAX_BYTES:
            limit = f"{activations.MAX_BYTES / 1e9:g} GB"
            raise InputError(f"the recording would be over {limit}; use a smaller input")
        self._seen[key] = len(self.arrays)
        self.arrays.append(copy)
        return self._seen[key]


def _is_attention(layer: Any) -> bool:
    return any(kind.__name__.lower() == "multiheadattention" for kind in type(layer).__mro__)


def _leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, Mapping):
        tree = list(tree.values())
    elif dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        tree = [getattr(tree, one.name, None) for one in dataclasses.fields(tree)]
    if isinstance(tree, list | tuple):
        for item in tree:
            yield from _leaves(item)
    else:
        yield tree


def _settings(layer: Any) -> dict[str, Setting]:
    """Its public attributes that are plain numbers or words, and those of a `config`."""
    found: dict[str, Any] = {}
    with suppress(TypeError):  # a function may have none
        found = dict(vars(layer))
        found |= vars(found.get("config"))
    return {
        name: value
        for name, value in found.items()
        if not name.startswith("_") and type(value) in (bool, int, float, str)
    }
