"""If, and what is left of sequences."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from armnn_py.errors import LayerValidationError
from armnn_py.formats.bodies import Body, if_layer
from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.document import Graph
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.sequences import ITEM_OF_LIST, JOINED_LIST, PART_OF_SPLIT
from armnn_py.formats.waiting import NotKnownYet
from armnn_py.graph import Array, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require


def _branch(op: Builder, graph: Graph) -> Body | str:
    """The branch, or why it does not fit the shapes. That is an error only if it is taken."""
    body, inner = op.subgraphs.nested(op)
    try:
        body.finish(inner.subgraphs.call(graph, []))
    except LayerValidationError as error:
        return str(error)
    return body


@operator("If")
def if_(op: Builder, condition: Slot, *, then_branch: Graph, else_branch: Graph) -> list[Slot]:
    with suppress(NotKnownYet):
        return op.subgraphs.call(then_branch if op.values(condition).item() else else_branch, [])
    branches = _branch(op, then_branch), _branch(op, else_branch)
    descriptor, inputs = if_layer(op.cast(condition, np.bool_), branches)
    return op.add_many(descriptor, *inputs)


def _item_outline(op: Builder) -> Sequence[TensorInfo]:
    return [(op.input(1) or op.first).info.with_shape(None)]


def _checked_position(position: int, count: int) -> int:
    require(-count <= position < count, f"position {position} is outside a sequence of {count}")
    return position % count


@operator(PART_OF_SPLIT, outline=_item_outline)
def part_of_split(
    op: Builder, position: int, x: Slot, split: Array | None = None, *, axis: int = 0, keepdims: bool = True
) -> Slot:
    length = op.size(x, axis)
    if split is None or split.ndim == 0:
        size = 1 if split is None else int(split)
        require(size > 0, "the size of the parts must be positive")
        start = _checked_position(position, ceil_div(length, size)) * size
    else:
        sizes = split.ravel().tolist()
        require(sum(sizes) == length and min(sizes, default=0) >= 0, f"the parts do not make up {length}")
        position = _checked_position(position, len(sizes))
        start, size = int(sum(sizes[:position])), int(sizes[position])
    return op.pick(x, axis, start) if split is None and not keepdims else op.part(x, axis, start, start + size)


@operator(ITEM_OF_LIST, outline=_item_outline)
def item_of_list(op: Builder, position: int, *items: Slot) -> Slot:
    return items[_checked_position(position, len(items))]


@operator(JOINED_LIST)
def joined_list(op: Builder, first: Slot, *others: Slot, axis: int, new_axis: bool = False) -> Slot:
    return op.add(StackDescriptor(axis), first, *others) if new_axis else op.concat([first, *others], axis)
