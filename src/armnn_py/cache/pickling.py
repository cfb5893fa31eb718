"""Pickles a model shelf by shelf, with its arrays left out to be mapped."""

from __future__ import annotations

import io
import pickle
import sys
import weakref
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from armnn_py.graph import Array, ConstantDescriptor
from armnn_py.lazy import Shelved
from armnn_py.pages import address
from armnn_py.sizes.nodes import Trace

_KNOWN_CODE = {"armnn_py", "numpy", *sys.stdlib_module_names}


class Span(NamedTuple):
    """The address range that an array covers, the bytes in it, and the array itself."""

    start: int
    end: int
    memory: Array
    owner: Array


class Pickled(NamedTuple):
    content: bytes
    spans: list[Span]
    """The out-of-band buffers, in order."""


def pickle_shelves(value: object) -> dict[str, Pickled]:
    """A pickle of `value` under the name "", and one for each shelf of the `Shelved` parts in it."""
    waiting: dict[str, list[Any]] = {"": [value]}
    pickles: dict[str, Pickled] = {}
    while waiting:
        shelf = next(iter(waiting))
        assert shelf not in pickles, "a shelf refers only to those after it"
        pickles[shelf] = _Pickler(waiting).finish(waiting.pop(shelf))
    return pickles


class _Pickler(pickle.Pickler):
    def __init__(self, shelves: dict[str, list[Any]]) -> None:
        self._file, self._spans, self._shelves = io.BytesIO(), list[Span](), shelves
        super().__init__(self._file, 5, buffer_callback=lambda buffer: False)

    def finish(self, value: object) -> Pickled:
        self.dump(value)
        self.clear_memo()
        return Pickled(self._file.getvalue(), self._spans)

    def persistent_id(self, value: object) -> tuple[str, int] | None:
        if type(value) is not Shelved:
            return None
        (values := self._shelves.setdefault(value.shelf, [])).append(value.get())
        return value.shelf, len(values) - 1

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return self._reduce_array(value)
        if isinstance(value, np.dtype) and value.isbuiltin == 1:
            return np.dtype, (value.char,)  # numpy's own object, which calls compare by identity
        if isinstance(value, ConstantDescriptor):
            # Its packed weights come too. They are restored last, because their keys may hash the constant.
            fields = {name: field for name, field in vars(value).items() if not isinstance(field, weakref.ref)}
            return _constant, (type(value), fields), {"_derived": fields.pop("_derived")}
        if type(value) is Trace:
            return _finished_trace, ()
        if isinstance(value, type | FunctionType) and value.__module__.partition(".")[0] not in _KNOWN_CODE:
            raise pickle.PicklingError(f"the model holds {value!r}, whose changes the cache would not notice")
        return NotImplemented

    def _reduce_array(self, array: Array) -> tuple[Any, ...]:
        if not array.size:
            return np.empty, (array.shape, array.dtype)
        reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
        lowest = array[(*[slice(-1, None) if reach < 0 else slice(1) for reach in reaches], None)].reshape(1)
        size, start = sum(map(abs, reaches)) + array.itemsize, address(lowest)
        memory = np.lib.stride_tricks.as_strided(lowest.view(np.uint8), (size,), (1,), writeable=False)
        self._spans.append(Span(start, start + size, memory, array))
        return np.ndarray, (
            array.shape,
            array.dtype,
            pickle.PickleBuffer(memory.data),
            address(array) - start,
            array.strides,
        )


def _constant(kind: type[ConstantDescriptor], fields: dict[str, Any]) -> ConstantDescriptor:
    constant = object.__new__(kind)
    vars(constant).update(fields)
    return constant


def _finished_trace() -> Trace:
    """Its sizes are only ever substituted from now on."""
    trace = Trace()
    trace.is_finished = True
    return trace
