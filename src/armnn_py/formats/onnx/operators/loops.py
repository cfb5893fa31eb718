"""Loop and Scan, which both become Loop layers."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import TypeVar

import numpy as np

from armnn_py.formats.bodies import Body
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.document import Graph, Node, Port
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.sequences import APPENDING_LOOP
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.control import UNCOUNTED, LoopDescriptor
from armnn_py.layers.indexing import GatherDescriptor, ReverseV2Descriptor
from armnn_py.layers.movement import ShapeDescriptor
from armnn_py.layers.shapes import require

T = TypeVar("T")


def _with_new_axes(body: Graph, first: int, axes: Ints) -> Graph:
    """A Loop layer joins its items along an axis that they have, so outputs from `first` on are given one."""
    nodes, outputs = list(body.nodes), list(body.outputs)
    for position, axis in enumerate(axes, first):
        item, outputs[position] = outputs[position].name, Port(f"\0item {position}", None)
        nodes.append(Node("Unsqueeze", "", item, [item], [outputs[position].name], {"axes": (axis,)}))
    return body._replace(nodes=nodes, outputs=outputs)


def _add_loop(op: Builder, body: Body, bounds: Sequence[Slot], carried: int, axes: Ints) -> list[Slot]:
    return op.add_many(LoopDescriptor(body.network, tuple(range(carried)), axes), *bounds, *body.operands)


def _as_declared(op: Builder, scalar: Slot, port: Port) -> Slot:
    """Some exporters take the turn's number and the condition as vectors."""
    return op.reshape(scalar, (1,)) if isinstance(port.info, TensorInfo) and port.info.shape == (1,) else scalar


@operator("Loop")
def loop(op: Builder, count: Slot | None, condition: Slot | None, *initial: Slot, body: Graph) -> list[Slot]:
    return appending_loop(op, count, condition, *initial, body=body, axes=())


@operator(APPENDING_LOOP)
def appending_loop(
    op: Builder, count: Slot | None, condition: Slot | None, *initial: Slot, body: Graph, axes: Ints
) -> list[Slot]:
    """The body's last outputs are joined along `axes`. Those before them, after the carried ones, are stacked."""
    stacked = len(body.outputs) - 1 - len(initial) - len(axes)
    require(len(body.inputs) == 2 + len(initial) and stacked >= 0, "the body does not take and give every state")
    require(count or condition, "it has neither a count nor a condition, so it would never end")
    nested, inner = op.subgraphs.nested(op)
    counters = nested.add_turn_number(), inner.constant(True)
    inputs = [_as_declared(inner, slot, port) for slot, port in zip(counters, body.inputs, strict=False)]
    inputs += map(nested.add_carried, initial)
    goes_on, *results = inner.subgraphs.call(_with_new_axes(body, 1 + len(initial), (0,) * stacked), inputs)
    nested.finish([inner.cast(goes_on, np.bool_) if condition else inner.constant(True), *results])
    most = op.cast(count, np.int64) if count else op.constant(UNCOUNTED, np.int64)
    starts = op.cast(condition, np.bool_) if condition else op.constant(True)
    return _add_loop(op, nested, [most, starts], len(initial), (0,) * stacked + axes)


def _with_settings(items: Sequence[T], axes: Ints, directions: Ints) -> list[tuple[T, int, int]]:
    require(
        {len(axes), len(directions)} <= {0, len(items)}, f"the axes and directions are not for {len(items)} tensors"
    )
    zeros = (0,) * len(items)
    return list(zip(items, axes or zeros, directions or zeros, strict=True))


def _common_length(op: Builder, scanned: Sequence[tuple[Slot, int, int]]) -> Slot:
    """Where lengths are still open it is the longest, so that reading a shorter input fails."""
    known = {x.shape[op.axis(x, axis)] for x, axis, _ in scanned if x.info.shape is not None}
    require(len(known - {OPEN}) <= 1, "the scanned inputs differ in length")
    lengths = [
        op.add(GatherDescriptor(), op.add(ShapeDescriptor(), x, output=TensorInfo(None, np.int64)), op.constant(axis))
        for x, axis, _ in scanned
    ]
    return reduce(op.maximum, lengths)


@operator("Scan", since=9)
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
    scanned = _with_settings([first, *others][count:], scan_input_axes, scan_input_directions)
    collected = _with_settings(range(count, len(body.outputs)), scan_output_axes, scan_output_directions)
    axes = tuple(axis for _, axis, _ in collected)

    nested, inner = op.subgraphs.nested(op)
    turn = nested.add_turn_number()
    inputs = [nested.add_carried(state) for state in [first, *others][:count]]
    for x, axis, is_reversed in scanned:
        inputs.append(
            inner.add(GatherDescriptor(axis), nested.reach(x), inner.minus(-1, turn) if is_reversed else turn)
        )
    nested.finish([inner.constant(True), *inner.subgraphs.call(_with_new_axes(body, count, axes), inputs)])
    outputs = _add_loop(op, nested, [_common_length(op, scanned), op.constant(True)], count, axes)
    for position, axis, is_reversed in collected:
        if is_reversed:
            outputs[position] = op.add(ReverseV2Descriptor(), outputs[position], op.constant([axis], np.int32))
    return outputs
