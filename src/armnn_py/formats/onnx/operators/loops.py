"""Scan and Loop, which are unrolled."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Final, TypeVar

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.document import Graph
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import TensorInfo
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require
from armnn_py.limits import limits

T = TypeVar("T")

_REST_OF_LOOP: Final = "rest of Loop"  # the turns that wait for a condition


def _layers_per_turn(body: Graph) -> int:
    return 1 + len(body.nodes) + len(body.inputs) + len(body.outputs)


def _unrolled(op: Builder, body: Graph, steps: int) -> range:
    if steps <= 0:
        raise UnsupportedError("no iterations")
    limits.check_layers(len(op.network) + steps * _layers_per_turn(body))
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


def _is_counted(op: Builder, body: Graph) -> bool:
    """Whether the count alone ends the loop: it has no condition, or its body hands that on unchanged."""
    aliases = {body.inputs[1].name}
    for node in body.nodes:
        if node.operator == "Identity" and aliases.issuperset(node.inputs):
            aliases.update(node.outputs)
    return not op.input(1) or body.outputs[0].name in aliases


def _count_states(op: Builder, body: Graph) -> int:
    require(2 <= len(body.inputs) <= len(body.outputs) + 1, "the body lacks its counter, its condition or a state")
    require(len(op.inputs) >= len(body.inputs) and all(op.inputs[2:]), "a state has no initial value")
    return len(body.inputs) - 2


def _loop_outline(op: Builder) -> Sequence[TensorInfo]:
    body: Graph = op.attributes["body"]
    counters = [op.subgraphs.unknown(TensorInfo((), dtype)) for dtype in (np.int64, np.bool_)]
    states = [_anything_like(op, x) for x in op.inputs[2 : 2 + _count_states(op, body)] if x]
    return [info.with_shape(None) for info in op.subgraphs.rehearse(body, counters + states)[1:]]


def _turn(op: Builder, body: Graph, number: int, states: Sequence[Slot]) -> tuple[Slot, list[Slot], list[Slot]]:
    """The condition, the next states and the items to collect."""
    condition, *results = _iterate(op, body, [op.constant(number, np.int64), op.constant(True), *states])
    return condition, results[: len(states)], results[len(states) :]


@operator("Loop", outline=_loop_outline)
def loop(op: Builder, count: int | None, condition: bool | None, *initial: Slot, body: Graph) -> list[Slot]:
    require(_count_states(op, body) == len(initial), "the body does not take every state")
    if condition is False or (count is not None and count <= 0):
        if len(op.wanted) > len(initial):
            raise UnsupportedError("no iterations")
        return list(initial)
    if not _is_counted(op, body):
        return rest_of_loop(op, count, True, *initial, body=body, done=0)
    require(count is not None, "it has neither a count nor a condition that changes, so it would never end")
    states, collected = list(initial), []
    for number in _unrolled(op, body, count or 0):
        _, states, items = _turn(op, body, number, states)
        collected.append(items)
    return states + [op.add(StackDescriptor(0), *parts) for parts in zip(*collected, strict=True)]


@operator(_REST_OF_LOOP, outline=_loop_outline)
def rest_of_loop(op: Builder, count: int | None, condition: bool, *carried: Slot, body: Graph, done: int) -> list[Slot]:
    """Unrolls turns until a condition is not known yet. `carried` holds the states, then runs of collected items."""
    state_count = _count_states(op, body)
    width = len(body.outputs) - 1 - state_count
    states, runs = list(carried[:state_count]), [list(carried[state_count + at :: width]) for at in range(width)]
    while condition and (count is None or done < count):
        limits.check_layers(done * _layers_per_turn(body))  # folding leaves no trace of some endless loops
        goes_on, states, items = _turn(op, body, done, states)
        runs = [_appended(op, each, item, done) for each, item in zip(runs, items, strict=True)]
        done += 1
        if goes_on.value is None and done != count:
            inputs = [op.input(0), goes_on, *states, *chain.from_iterable(zip(*runs, strict=True))]
            return op.subgraphs.hand_over(op, _REST_OF_LOOP, inputs, {"body": body, "done": done})
        condition = goes_on.value is not None and bool(goes_on.value.item())
    return states + [op.concat(each, 0) for each in runs]


def _appended(op: Builder, runs: Sequence[Slot], item: Slot, earlier_items: int) -> list[Slot]:
    """Runs of equal length join, as the bits of a counter carry, so each turn hands only a few tensors on."""
    joined = [*runs, op.add(StackDescriptor(0), item)]
    while earlier_items % 2 and len(joined) > 1:
        joined[-2:] = [op.concat(joined[-2:], 0)]
        earlier_items //= 2
    return joined
