"""What is known of a small tensor that a model computes from shapes, so that ranks and channel counts stay known."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Final, NamedTuple, TypeAlias

import numpy as np

from armnn_py.graph import OPEN, OutputSlot
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import BinaryOperation, ElementwiseBinaryDescriptor
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor, ShapeDescriptor
from armnn_py.layers.slicing import SliceDescriptor, StridedSliceDescriptor

_LONGEST: Final = 64
_DEEPEST: Final = 24
_EXACT_IN_FLOAT32: Final = 2**24
_ARITHMETIC: Final[dict[BinaryOperation, Callable[[int, int], int | None]]] = {
    BinaryOperation.ADD: operator.add,
    BinaryOperation.SUB: operator.sub,
    BinaryOperation.MUL: operator.mul,
    BinaryOperation.DIV: lambda a, b: a // b if a >= 0 and b > 0 else None,
}


class SizeOf(NamedTuple):
    """The size of an open dimension."""

    tensor: OutputSlot
    axis: int


Element: TypeAlias = int | SizeOf | None


def elements(slot: OutputSlot) -> list[Element] | None:
    """Each element of a short vector or scalar, None where nothing is known. None if even the length is not."""
    return _Tracer().trace(slot, _DEEPEST)


class _Tracer:
    def __init__(self) -> None:
        self.seen: dict[OutputSlot, list[Element]] = {}

    def trace(self, slot: OutputSlot, depth: int) -> list[Element] | None:
        info = slot.info
        if not (info.is_static and info.rank <= 1 and info.size <= _LONGEST):
            return None
        if slot not in self.seen:
            self.seen[slot] = (self._follow(slot, depth - 1) if depth else None) or [None] * info.size
        return self.seen[slot]

    def _follow(self, slot: OutputSlot, depth: int) -> list[Element] | None:
        descriptor, inputs, dtype = slot.layer.descriptor, slot.layer.inputs, slot.info.dtype
        if dtype.kind not in "if" or dtype.itemsize < 4:
            return None
        if slot.value is not None:
            return list(slot.value.ravel().tolist()) if dtype.kind == "i" else None
        if isinstance(descriptor, ShapeDescriptor) and (shape := inputs[0].info.shape) is not None:
            return [SizeOf(inputs[0], axis) if size == OPEN else size for axis, size in enumerate(shape)]
        operands = [found for each in inputs if (found := self.trace(each, depth)) is not None]
        if len(operands) < len(inputs):
            return None
        match descriptor:
            case ReshapeDescriptor():
                return operands[0]
            case CastDescriptor():
                return list(map(_if_small, operands[0]))
            case ConcatDescriptor():
                return [element for part in operands for element in part]
            case GatherDescriptor():
                table, indices = operands
                return [table[at] if isinstance(at, int) and -len(table) <= at < len(table) else None for at in indices]
            case SliceDescriptor() | StridedSliceDescriptor() if inputs[0].shape:
                positions = np.arange(len(operands[0]))[descriptor.indices(inputs[0].shape)[0]]
                return [operands[0][at] for at in np.ravel(positions)]
            case ElementwiseBinaryDescriptor() if descriptor.operation in _ARITHMETIC and dtype.kind == "i":
                first, second = (each * slot.info.size if len(each) == 1 else each for each in operands)
                combine = _ARITHMETIC[descriptor.operation]
                return [
                    _if_small(combine(a, b)) if isinstance(a, int) and isinstance(b, int) else None
                    for a, b in zip(first, second, strict=True)
                ]
        return None


def _if_small(element: Element) -> Element:
    """Forgets a number that a narrower type could have changed."""
    return None if isinstance(element, int) and abs(element) > _EXACT_IN_FLOAT32 else element
