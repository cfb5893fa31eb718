"""If, the loops that can be unrolled, and what is left of sequences."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.document import Graph
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.sequences import ITEM_OF_LIST, JOINED_LIST, PART_OF_SPLIT
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require
from armnn_py.limits import limits

T = TypeVar("T")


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


def _unrolled(op: Builder, body: Graph, steps: int) -> range:
    if steps <= 0:
        raise UnsupportedError("no iterations")
    limits.check_layers(len(op.network) + steps * (1 + len(body.nodes) + len(body.inputs) + len(body.outputs)))
    return range(steps)


def _iterate(op: Builder, body: Graph, inputs: Sequence[Slot]) -> list[Slot]:
    limits.check_layers(len(op.network))
    return [op.labelled(each, None) for each in op.subgraphs.run(body, inputs)]


def _anything_like(op: Builder, x: Slot) -> Slot:
    """A tensor for a rehearsal, of which only the type is known."""
    return op.subgraphs.unknown(x.info.with_shape(None))


def _with_settings(items: Sequence[T], axes: Ints, directions: Ints) -> list[tuple[T, int, int]]:
    require(
        {len(axes), len(directions)} <= {0, len(items)}, f"the axes and directions are not for {len(items)} tensors"
    )
    zeros = (0,) * len(items)
    return list(zip(items, axes or zeros, directions or zeros, strict=True))


def _scan_outline(op: Builder) -> Sequence[TensorInfo]:
    infos = op.subgraphs.rehearse(op.attributes["body"], [_anything_like(op, each) for each in op.inputs if each])
    return [info.with_shape(None) for info in infos]


@operator("Scan", since=9, outline=_scan_outline)
def scan(
    op: Builder,
    first: Slot,
    *others: Slot,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Ints = (),
    scan_input_directions: Ints = (),
    scan_output_axes: Ints = (),
    scan_output_directions: Ints = (),
) -> list[Slot]:
    count = 1 + len(others) - num_scan_inputs
    require(num_scan_inputs > 0 and 0 <= count <= len(body.outputs), "num_scan_inputs does not fit the inputs")
    states, sequences = [first, *others][:count], [first, *others][count:]
    scanned = _with_settings(sequences, scan_input_axes, scan_input_directions)
    steps, *rest = {op.size(x, axis) for x, axis, _ in scanned}
    require(not rest, "the scanned inputs differ in length")
    collected = []
    for step in _unrolled(op, body, steps):
        items = [op.pick(x, axis, steps - 1 - step if is_reversed else step) for x, axis, is_reversed in scanned]
        results = _iterate(op, body, states + items)
        states = results[:count]
        collected.append(results[count:])
    outputs = _with_settings(list(zip(*collected, strict=True)), scan_output_axes, scan_output_directions)
    return states + [op.add(StackDescriptor(axis), *parts[:: -1 if back else 1]) for parts, axis, back in outputs]


def _require_fixed_count(op: Builder) -> None:
    """The body must hand its condition on unchanged."""
    body: Graph = op.attributes["body"]
    require(len(body.inputs) >= 2 and body.outputs, "the body lacks its counter or its condition")
    aliases = {body.inputs[1].name}
    for node in body.nodes:
        if node.operator == "Identity" and aliases.issuperset(node.inputs):
            aliases.update(node.outputs)
    if not op.input(0) or (op.input(1) and body.outputs[0].name not in aliases):
        raise UnsupportedError("a condition that its body computes")


def _loop_outline(op: Builder) -> Sequence[TensorInfo]:
    _require_fixed_count(op)
    counters = [op.subgraphs.unknown(TensorInfo((), dtype)) for dtype in (np.int64, np.bool_)]
    infos = op.subgraphs.rehearse(op.attributes["body"], counters + [_anything_like(op, x) for x in op.inputs[2:] if x])
    return [info.with_shape(None) for info in infos[1:]]


@operator("Loop", outline=_loop_outline)
def loop(op: Builder, count: int | None, condition: bool | None, *initial: Slot, body: Graph) -> list[Slot]:
    _require_fixed_count(op)
    states, collected = list(initial), []
    steps = 0 if condition is False else count or 0
    if steps <= 0 and len(op.wanted) <= len(states):
        return states
    for step in _unrolled(op, body, steps):
        _, *results = _iterate(op, body, [op.constant(step, np.int64), op.constant(True), *states])
        states = results[: len(initial)]
        collected.append(results[len(initial) :])
    return states + [op.add(StackDescriptor(0), *parts) for parts in zip(*collected, strict=True)]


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
