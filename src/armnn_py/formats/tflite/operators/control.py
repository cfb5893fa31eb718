"""Operators that call other subgraphs."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot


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
