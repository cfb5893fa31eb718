"""Weights that a model need not hold twice."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from armnn_py.graph.descriptor import ConstantDescriptor
from armnn_py.graph.tensor import Array, Shape
from armnn_py.pages import allocate


class _Dropped(NamedTuple):
    """How to make an array again."""

    shape: Shape
    dtype: np.dtype[Any]
    strides: Shape
    unpack: Callable[[], Array]

    def rebuild(self) -> Array:
        """Read-only bytes, which every view of them has as its base."""
        values = self.unpack().reshape(self.shape)
        self.view(memory := allocate(values.size * self.dtype.itemsize))[...] = values
        return np.frombuffer(memory.data.toreadonly(), np.uint8)

    def view(self, memory: Array) -> Array:
        return np.ndarray(self.shape, self.dtype, memory, 0, self.strides)


class ExpendableConstant(ConstantDescriptor):
    """A constant that lets go of its array once a backend can make it again from packed weights.

    After that `read` unpacks it, with the strides that it had. Readers share the array while any of them holds it.
    """

    @property
    def is_dropped(self) -> bool:
        return "_dropped" in vars(self)

    def drop_value(self, unpack: Callable[[], Array]) -> None:
        """`unpack` gives the values again, in any shape of the same order."""
        if self.is_dropped:
            return
        value = self.read()
        if value.transpose(np.argsort(value.strides)).flags.f_contiguous:  # else it has gaps or repeats
            dropped = _Dropped(value.shape, value.dtype, value.strides, unpack)
            vars(self).update(_dropped=dropped, _value=None)

    def read(self) -> Array:
        state = vars(self)
        value: Array | None = state["_value"]
        if value is not None:
            return value
        dropped: _Dropped = state["_dropped"]
        memory = state["_lent"]() if "_lent" in state else None
        if memory is None:
            state["_lent"] = weakref.ref(memory := dropped.rebuild())
        return dropped.view(memory)

    def __reduce__(self) -> tuple[Any, ...]:
        return ConstantDescriptor, (self.read(),)


ExpendableConstant.layer_type = ConstantDescriptor.layer_type
