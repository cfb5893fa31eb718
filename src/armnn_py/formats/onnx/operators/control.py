"""If, and what is left of sequences."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.document import Graph
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.sequences import ITEM_OF_LIST, JOINED_LIST, PART_OF_SPLIT
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require


def _either(first: TensorInfo, second: TensorInfo) -> TensorInfo:
    if first.shape is None or second.shape is None or first.rank != second.rank:
        return (second if first.shape is None else first).with_shape(None)
    return first.with_shape(a if a == b else OPEN for a, b in zip(first.shape, second.shape, strict=True))


def _if_outline(op: Builder) -> Sequence[TensorInfo]:
    first, second = (op.subgraphs.rehearse(op.attributes[name], []) for name in ("then_branch", "else_branch"))
    require(len(first) == len(second), "the branches differ in their number of outputs")
    return list(map(_either, first, second))


@operator("If", outline=_if_outline)
def if_(op: Builder, condition: bool, *, then_branch: Graph, else_branch: Graph) -> list[Slot]:
    return [op.labelled(each, None) for each in op.subgraphs.run(then_branch if condition else else_branch, [])]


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
