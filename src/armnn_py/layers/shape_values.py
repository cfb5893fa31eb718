"""What is known of a small tensor that a model computes from shapes.

While sizes are open, that keeps ranks and channel counts known. Once they are traced, it keeps a Reshape's target
a function of them, with no step to compute it.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Final, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from armnn_py.graph import OPEN, AnyLayer, Array, OutputSlot, Shape, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.counting import SizesDescriptor, is_settled
from armnn_py.layers.elementwise import (
    ArithmeticBase,
    ComparisonDescriptor,
    ElementwiseUnaryDescriptor,
    FloorDescriptor,
    SelectDescriptor,
)
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import (
    ConcatDescriptor,
    PermutationBase,
    ReshapeDescriptor,
    ShapeDescriptor,
    StackDescriptor,
)
from armnn_py.layers.reduction import ReduceDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.sizes import Size, is_traced, larger, smaller

LONGEST: Final = 64
_DEEPEST: Final = 24
_EXACT_IN_FLOAT32: Final = 2**24
_MOVES: Final = (
    *(PermutationBase, SlicingBase, ConcatDescriptor, StackDescriptor),
    *(BroadcastToDescriptor, TileDescriptor, GatherDescriptor),
)
_FOLLOWED: Final = (
    *(ReshapeDescriptor, CastDescriptor, *_MOVES),
    *(ReduceDescriptor, ArithmeticBase, ComparisonDescriptor, ElementwiseUnaryDescriptor, SelectDescriptor),
)


def _truncated(dividend: int, divisor: int) -> int:
    return dividend // divisor if (dividend >= 0) == (divisor > 0) else ceil_div(dividend, divisor)


# By the name of the operation.
_FUNCTIONS: Final[dict[str, Callable[..., int | None]]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs")},
    "maximum": larger,
    "minimum": smaller,
    "div": lambda a, b: _truncated(a, b) if b else None,
    "floor_div": lambda a, b: a // b if b else None,
    "floor_mod": lambda a, b: a % b if b else None,
    "truncate_mod": lambda a, b: a - b * _truncated(a, b) if b else None,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_or_equal": operator.le,
    "greater": operator.gt,
    "greater_or_equal": operator.ge,
}
_REDUCTIONS: Final[dict[str, Callable[[list[int]], int]]] = {
    "sum": sum,
    "prod": math.prod,
    "max": lambda sizes: larger(*sizes),
    "min": lambda sizes: smaller(*sizes),
}


class SizeOf(NamedTuple):
    """The size of an open dimension."""

    tensor: OutputSlot
    axis: int


Element: TypeAlias = int | SizeOf | None


def is_known(element: object) -> TypeGuard[int]:
    return type(element) is int or type(element) is Size


def is_short(info: TensorInfo) -> bool:
    """Whether a tensor could hold a shape, or a pair of pads for each axis."""
    shape = info.shape
    if shape is None or len(shape) > 2 or info.quantization is not None or is_traced(shape):
        return False
    return OPEN not in shape and math.prod(shape) <= LONGEST


def elements(slot: OutputSlot) -> list[Element] | None:
    """Each whole number of a short tensor in C order, None where nothing is known. None if it is not short."""
    return ElementReader().read(slot)


def known_elements(slot: OutputSlot) -> tuple[int, ...] | None:
    return ElementReader().known(slot)


def is_readable(slot: OutputSlot) -> bool:
    """Whether planning can tell all of a tensor's values."""
    return is_settled(slot) or known_elements(slot) is not None


class ElementReader:
    """Remembers what it has read, so it serves for as long as those tensors and their shapes stay as they are."""

    def __init__(self) -> None:
        self._seen: dict[OutputSlot, list[Element]] = {}

    def known(self, slot: OutputSlot) -> tuple[int, ...] | None:
        found = self.read(slot)
        return None if found is None or not all(map(is_known, found)) else tuple(filter(is_known, found))

    def read(self, slot: OutputSlot, depth: int = _DEEPEST) -> list[Element] | None:
        if slot not in self._seen:
            if not is_short(info := slot.info):
                return None
            found = self._follow(slot, depth - 1) if depth else None
            self._seen[slot] = [_if_held(each, info) for each in found] if found else [None] * info.size
        return self._seen[slot]

    def _follow(self, slot: OutputSlot, depth: int) -> Sequence[Element] | None:
        layer = slot.layer
        descriptor, inputs = layer.descriptor, layer.inputs
        if isinstance(descriptor, SizesDescriptor):
            return descriptor.values
        if slot.is_constant:
            return [_if_whole(each) for each in slot.read().ravel().tolist()]
        if isinstance(descriptor, ShapeDescriptor) and (shape := inputs[0].info.shape) is not None:
            return [SizeOf(inputs[0], axis) if size == OPEN else size for axis, size in enumerate(shape)]
        if (rounding := _rounding(layer)) and (rounded := self._rounded_quotients(inputs[0], rounding, depth)):
            return rounded
        if not (rounding or isinstance(descriptor, _FOLLOWED)):
            return None
        operands = [found for each in inputs if (found := self.read(each, depth)) is not None]
        if not operands or len(operands) < len(inputs):
            return None
        if isinstance(descriptor, CastDescriptor) and slot.info.dtype.kind == "b":
            return [each != 0 if is_known(each) else None for each in operands[0]]
        if rounding or isinstance(descriptor, ReshapeDescriptor | CastDescriptor):
            return operands[0]
        if not isinstance(descriptor, _MOVES):
            return _calculated(slot, operands)
        pool, positions = [element for part in operands for element in part], _moved_positions(slot, operands)
        return None if positions is None else [pool[at] for at in positions.ravel().tolist()]

    def _rounded_quotients(self, slot: OutputSlot, rounding: Callable[..., int], depth: int) -> list[Element] | None:
        """Exports halve a size in floats. Below 2^24, rounding that quotient gives what integer division does."""
        descriptor, inputs = slot.layer.descriptor, slot.layer.inputs
        if slot.info.dtype.kind != "f" or not isinstance(descriptor, ArithmeticBase):
            return None
        if not inputs[1].is_constant or inputs[1].info.size != 1:
            return None
        number, dividends = inputs[1].read(), self.read(inputs[0], depth)
        if not 0 < number.item() < _EXACT_IN_FLOAT32 or dividends is None:
            return None
        above, below = float(number.item()).as_integer_ratio()
        if descriptor.operation == "div" and below == 1:
            above, below = below, above
        elif descriptor.operation != "mul" or max(above, below) > LONGEST:
            return None
        products = [_if_held(each * above, slot.info) if is_known(each) else None for each in dividends]
        return [rounding(each, below) if is_known(each) else None for each in products]


def _rounding(layer: AnyLayer) -> Callable[[int, int], int] | None:
    """How a layer that leaves whole numbers as they are would divide."""
    descriptor, operation = layer.descriptor, getattr(layer.descriptor, "operation", None)
    if isinstance(descriptor, CastDescriptor) and layer.output.info.dtype.kind == "i":
        return _truncated
    if isinstance(descriptor, FloorDescriptor) or operation == "floor":
        return operator.floordiv
    return ceil_div if operation == "ceil" else None


def _moved_positions(slot: OutputSlot, operands: list[list[Element]]) -> Array | None:
    """If a layer only moves elements: where each comes from, counting through its operands end to end."""
    descriptor, parts, start = slot.layer.descriptor, [], 0
    for each in slot.layer.inputs:
        parts.append(np.arange(start, start := start + each.info.size).reshape(each.shape))
    match descriptor:
        case PermutationBase():
            return parts[0].transpose(descriptor.axes)
        case SlicingBase():
            return np.asarray(parts[0][descriptor.index_of(slot.index, parts[0].shape)])
        case ConcatDescriptor() if not descriptor.view_origins:
            return np.concatenate(parts, descriptor.axis)
        case StackDescriptor():
            return np.stack(parts, descriptor.axis)
        case BroadcastToDescriptor():
            return np.broadcast_to(parts[0], slot.shape)
        case TileDescriptor():
            return np.tile(parts[0], descriptor.multiples)
        case GatherDescriptor() if not descriptor.batch_dims:
            length = parts[0].shape[descriptor.axis]
            if all(type(at) is int and -length <= at < length for at in operands[1]):
                return np.asarray(
                    parts[0].take(np.array(operands[1], np.intp).reshape(parts[1].shape), descriptor.axis)
                )
    return None


def _calculated(slot: OutputSlot, operands: list[list[Element]]) -> list[Element] | None:
    descriptor, inputs = slot.layer.descriptor, slot.layer.inputs
    if isinstance(descriptor, ReduceDescriptor):
        reduction, known = _REDUCTIONS.get(descriptor.reduce_operation), list(filter(is_known, operands[0]))
        is_whole = slot.info.size == 1 and 0 < len(known) == len(operands[0]) and slot.info.dtype.kind == "i"
        return [reduction(known)] if reduction and is_whole else None
    columns = [_broadcast(operand, each.shape, slot.shape) for operand, each in zip(operands, inputs, strict=True)]
    rows = zip(*columns, strict=True)
    if isinstance(descriptor, SelectDescriptor):
        return [(a if chosen else b) if is_known(chosen) else None for chosen, a, b in rows]
    function = _FUNCTIONS.get(operation := getattr(descriptor, "operation", ""))
    if function is None or (operation == "div" and slot.info.dtype.kind == "f"):
        return None
    return [function(*row) if all(map(is_known, row)) else None for row in rows]


def _broadcast(values: list[Element], shape: Shape, wanted: Shape) -> list[Element]:
    if len(values) in (1, count := math.prod(wanted)):
        return values if len(values) == count else values * count
    return [values[at] for at in np.broadcast_to(np.arange(len(values)).reshape(shape), wanted).flat]


def _if_whole(number: complex) -> int | None:
    return int(number.real) if isinstance(number, int) or (isinstance(number, float) and number.is_integer()) else None


def _if_held(element: Element, info: TensorInfo) -> Element:
    """Forgets a number that the tensor's type would change."""
    kind, bits = info.dtype.kind, 8 * info.dtype.itemsize
    if kind == "b":
        return int(element) if isinstance(element, int) else None
    if kind not in "if" or bits < 32:
        return None
    limit = 2 ** (bits - 1) if kind == "i" else _EXACT_IN_FLOAT32
    return element if not is_known(element) or -limit <= element < limit else None
