"""Recognising tensors whose values depend only on the diagonal, as causal and sliding masks do, however they are made.

All is said of the last two axes, the rows and the columns. Along the others such a tensor does not vary.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from armnn_py.graph import AnyLayer, Array, OutputSlot, Shape
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.counting import RangeDescriptor, SizesDescriptor
from armnn_py.layers.elementwise import (
    ArithmeticBase,
    BinaryOperation,
    ComparisonDescriptor,
    ElementwiseBase,
)
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.layers.slicing import SlicingBase, span
from armnn_py.optimizer.passes.folding import evaluate_elements
from armnn_py.sizes import is_one, provably_equal

_MOST_LAYERS: Final = 24
_MOST_EDGES: Final = 4


class Stripes(NamedTuple):
    """`values[n + 1]` holds from where the column less the row reaches `edges[n]`. Neighbouring values differ."""

    edges: tuple[int, ...]
    values: Array


class _Ramp(NamedTuple):
    """Integers that rise evenly along the rows and the columns."""

    per_row: int
    per_column: int
    start: int


def stripes_of(slot: OutputSlot, matrix: Shape) -> Stripes | None:
    """What a tensor holds when it is broadcast to matrices of this shape."""
    return _Reader().stripes(slot, matrix)


def _matrix(slot: OutputSlot) -> Shape:
    return (1, 1, *slot.shape)[-2:]


def _is_index(slot: OutputSlot) -> bool:
    return slot.info.dtype.char in "ilq"


def _tidy(edges: list[int], values: Array) -> Stripes | None:
    changes = np.flatnonzero(values[1:] != values[:-1])
    if len(changes) > _MOST_EDGES:
        return None
    return Stripes(tuple(edges[at] for at in changes), values[[0, *changes + 1]])


def _sole_matrix(slot: OutputSlot) -> Array | None:
    if not slot.is_constant:
        return None
    value = slot.read()
    if any(size > 1 and step for size, step in zip(value.shape[:-2], value.strides, strict=False)):
        return None
    return np.atleast_2d(value[(0,) * (value.ndim - 2)])


class _Reader:
    def __init__(self) -> None:
        self._left = _MOST_LAYERS

    def _may_read(self, slot: OutputSlot) -> bool:
        if slot.layer.input_slots and not isinstance(slot.layer.descriptor, ReshapeDescriptor):
            self._left -= 1
        return self._left > 0 and slot.info.is_static and not slot.info.quantization and 0 not in slot.shape

    def stripes(self, slot: OutputSlot, matrix: Shape) -> Stripes | None:
        found = self._own_stripes(slot) if self._may_read(slot) else None
        return found if found is not None and (not found.edges or _matrix(slot) == matrix) else None

    def _own_stripes(self, slot: OutputSlot) -> Stripes | None:
        layer, matrix = slot.layer, _matrix(slot)
        match layer.descriptor:
            case ReshapeDescriptor() | BroadcastToDescriptor():
                return self.stripes(layer.inputs[0], matrix)
            case SlicingBase() as slicing if slot.info.rank > 1:
                whole = layer.inputs[0]
                return (
                    self._part(whole, slicing.indices(whole.shape)[slot.index][-2:]) if whole.info.is_static else None
                )
            case ComparisonDescriptor() if all(map(_is_index, layer.inputs)):
                return self._comparison(layer) or self._combination(layer)
            case ElementwiseBase() | CastDescriptor():
                return self._combination(layer)
        if (values := _sole_matrix(slot)) is None:
            return None
        found = _tidy(list(range(2 - len(values), values.shape[1])), np.concatenate([values[:0:-1, 0], values[0]]))
        return found if found is not None and np.array_equal(values[1:, 1:], values[:-1, :-1]) else None

    def _part(self, whole: OutputSlot, index: tuple[slice | int | None, ...]) -> Stripes | None:
        spans = [span(item, size) for item, size in zip(index, _matrix(whole), strict=True) if isinstance(item, slice)]
        if [each.step for each in spans] != [1, 1] or (found := self.stripes(whole, _matrix(whole))) is None:
            return None
        return found._replace(edges=tuple(edge + spans[0].start - spans[1].start for edge in found.edges))

    def _combination(self, layer: AnyLayer) -> Stripes | None:
        operands = []
        for slot in layer.inputs:
            if (found := self.stripes(slot, _matrix(layer.output))) is None:
                return None
            operands.append(found)
        edges = sorted(edge for each in operands for edge in each.edges)
        edges = edges[:1] + [edge for before, edge in pairwise(edges) if edge != before]
        values = [each.values[[0, *(sum(own <= edge for own in each.edges) for edge in edges)]] for each in operands]
        return None if (results := evaluate_elements(layer, values)) is None else _tidy(edges, results)

    def _comparison(self, layer: AnyLayer) -> Stripes | None:
        if (gap := self._sum(layer, -1)) is None:
            return None
        rows, columns = _matrix(layer.output)
        for sign in (1, -1):
            if (is_one(columns) or gap.per_column == sign) and (is_one(rows) or gap.per_row == -sign):
                gaps = np.array([-sign, 0, sign], layer.inputs[0].info.dtype)
                results, equal_at = evaluate_elements(layer, [gaps, gaps * 0]), -sign * gap.start
                return None if results is None else _tidy([equal_at, equal_at + 1], results)
        return None

    def _sum(self, layer: AnyLayer, sign: int) -> _Ramp | None:
        first = self._ramp(layer.inputs[0])
        second = first and self._ramp(layer.inputs[1])
        return _Ramp(*[a + sign * b for a, b in zip(first, second, strict=True)]) if first and second else None

    def _ramp(self, slot: OutputSlot) -> _Ramp | None:
        """An axis of length 1 has no slope, so broadcasting changes nothing."""
        if not (self._may_read(slot) and _is_index(slot)):
            return None
        layer, (rows, columns) = slot.layer, _matrix(slot)
        match layer.descriptor:
            case RangeDescriptor() as counting:
                return _Ramp(0, 0 if is_one(columns) else counting.step, counting.start)
            case SizesDescriptor(values=(size,)):
                return _Ramp(0, 0, size)
            case ArithmeticBase(operation=BinaryOperation.ADD):
                return self._sum(layer, 1)
            case ArithmeticBase(operation=BinaryOperation.SUB):
                return self._sum(layer, -1)
            case CastDescriptor() if slot.info.dtype == np.int64:
                return self._ramp(layer.inputs[0])
            case BroadcastToDescriptor():
                return self._ramp(layer.inputs[0])
            case ReshapeDescriptor():
                ramp, given = self._ramp(layer.inputs[0]), _matrix(layer.inputs[0])
                if ramp is None or provably_equal(given, (rows, columns)):
                    return ramp
                is_turned = provably_equal(given, (columns, rows)) and (is_one(rows) or is_one(columns))
                return _Ramp(ramp.per_column, ramp.per_row, ramp.start) if is_turned else None
        if (values := _sole_matrix(slot)) is None or max(-int(values.min()), int(values.max())) >= 2**30:
            return None
        start = values.item(0)
        ramp = _Ramp(values[:2, 0].item(-1) - start, values[0, :2].item(-1) - start, start)
        row, column = np.indices((rows, columns), np.int64, sparse=True)
        even = start + row * ramp.per_row + column * ramp.per_column
        return ramp if np.array_equal(values, even) else None
