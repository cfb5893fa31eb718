"""Operators that call other subgraphs."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tflite.node import Node, Translator, translates
from armnn_py.formats.tflite.operation import Operation, _Expansion
from armnn_py.graph import OPEN, OutputSlot
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.shapes import require
from armnn_py.limits import LimitError, limits

_TYPICAL_BODY_LAYERS = 50


def _call(node: Node, option: str, inputs: Sequence[OutputSlot]) -> Sequence[OutputSlot]:
    assert node.scope is not None
    return node.scope.call(node.network, node.options[option], inputs)


@translates("STABLEHLO_COMPOSITE", 1, "Composite")
def _composite(node: Node) -> Sequence[OutputSlot]:
    """A named operator, such as attention, that brings its own decomposition."""
    return _call(node, "body_subgraph", node.all_inputs())


@translates("IF", 1, "If", shape_operands=(0,))
def _if(node: Node) -> Sequence[OutputSlot]:
    return _call(node, "then_subgraph" if node.scalar(0) else "else_subgraph", node.all_inputs()[1:])


@translates("WHILE", 1, "While")
def _while(node: Node) -> Sequence[OutputSlot]:
    """Unrolls the loop, one turn each time that its condition becomes known."""
    if node.scope and node.scope.depth:
        raise UnsupportedError("in a called subgraph")
    return _test(node, node.all_inputs(), turns=0)


def _test(node: Node, values: Sequence[OutputSlot], turns: int) -> Sequence[OutputSlot]:
    inputs = [*_call(node, "cond_subgraph", values), *values]
    require(len(inputs) - 1 == len(values) == len(node.outputs), "its subgraphs do not match its inputs and outputs")
    shapes = [slot.info.shape and (OPEN,) * slot.info.rank for slot in values]
    turn, options = Translator(_turn, 1, "", (0,), ()), node.options | {"turns": turns}
    operation = Operation(
        "WHILE", turn, node.name, options, [True] * len(inputs), list(node.outputs), shapes, node.scope
    )
    deferred = DeferredDescriptor("WHILE", _Expansion(operation), len(inputs), len(values), (0,), False)
    infos = [info.with_shape(shape) for info, shape in zip(node.outputs, shapes, strict=True)]
    assert node.scope is not None
    node.scope.survey(node.options)
    return node.network.add_layer(deferred, inputs, infos, node.name).outputs


def _turn(node: Node) -> Sequence[OutputSlot]:
    values, turns = node.all_inputs()[1:], node.options["turns"]
    if not node.scalar(0):
        return values
    if turns * _TYPICAL_BODY_LAYERS >= limits.layers:
        raise LimitError(f"it has not ended after {turns:,} turns; if it will, raise armnn_py.limits.layers")
    return _test(node, _call(node, "body_subgraph", values), turns + 1)
