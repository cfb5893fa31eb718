"""Repeating values."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.movement import unless_requantized_per_axis
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert, scalar
from armnn_py.graph import Array, Descriptor
from armnn_py.layers.replication import BroadcastToDescriptor, FillDescriptor, TileDescriptor


@implements(TileDescriptor, refusal=unless_requantized_per_axis)
def tile(node: Node[TileDescriptor], x: Array) -> Array:
    return np.tile(convert(x, node.inputs[0], node.output), node.descriptor.multiples)


@implements(BroadcastToDescriptor, refusal=unless_requantized_per_axis)
def broadcast_to(node: Node[BroadcastToDescriptor], x: Array) -> Array:
    return np.broadcast_to(convert(x, node.inputs[0], node.output), node.descriptor.broadcast_to_shape)


def unless_output_is_declared(node: Node[Descriptor]) -> str | None:
    return None if node.output.is_static else "its output must be declared with all of its sizes"


@implements(FillDescriptor, refusal=unless_output_is_declared)
def fill(node: Node[FillDescriptor], shape: Array) -> Array:
    value, output = node.descriptor.value, node.output
    if output.quantization:
        return output.quantize(np.full(output.dims, value))
    return np.full(output.dims, scalar(value, output))
