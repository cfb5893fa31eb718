"""Weights that a model need not hold twice."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from armnn_py.graph.descriptor import ConstantDescriptor
from armnn_py.graph.tensor import Array
from armnn_py.pages import allocate


class ExpendableConstant(ConstantDescriptor):
    """A constant that lets go of its array once a backend can write it again from packed weights.

    Asking for `value` after that brings the array back, with the strides that it had.
    """

    def drop_value(self, refill: Callable[[Array], None]) -> None:
        """`refill` writes the value into an array that has its shape and strides."""
        value = self.value
        shape, dtype, strides, size = value.shape, value.dtype, value.strides, value.nbytes
        if not value.transpose(np.argsort(strides)).flags.f_contiguous:  # it has gaps or repeats
            return

        def rebuild() -> Array:
            refill(np.ndarray(shape, dtype, memory := allocate(size), 0, strides))
            return np.ndarray(shape, dtype, memory.data.toreadonly(), 0, strides)

        vars(self).update(_rebuild=rebuild, _value=None)

    def _held_or_rebuilt(self) -> Array:
        held = vars(self)["_value"]
        value: Array = vars(self)["_rebuild"]() if held is None else held
        return value

    @property
    def value(self) -> Array:
        value = vars(self)["_value"] = self._held_or_rebuilt()
        return value

    def __reduce__(self) -> tuple[Any, ...]:
        return ConstantDescriptor, (self._held_or_rebuilt(),)


ExpendableConstant.layer_type = ConstantDescriptor.layer_type
