"""Resizing images, one axis after the other."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.movement import unless_requantized_per_axis
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert, floating, store
from armnn_py.graph import Array
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod


def _nearest(descriptor: ResizeDescriptor, x: Array, axis: int, target: int) -> Array:
    return x.take(descriptor.nearest_inputs(x.shape[axis], target), axis)


def _linear(descriptor: ResizeDescriptor, x: Array, axis: int, target: int) -> Array:
    pairs, weights = descriptor.linear_inputs(x.shape[axis], target)
    weight = weights.reshape(-1, *[1] * (x.ndim - 1 - axis))
    return np.asarray(x.take(pairs[:, 0], axis) * (1 - weight) + x.take(pairs[:, 1], axis) * weight)


@implements(ResizeDescriptor, refusal=unless_requantized_per_axis)
def resize(node: Node[ResizeDescriptor], x: Array) -> Array:
    descriptor = node.descriptor
    rows, height, width = descriptor.data_layout.index("H"), descriptor.target_height, descriptor.target_width
    if descriptor.method is ResizeMethod.NEAREST_NEIGHBOR:
        x = convert(x, node.inputs[0], node.output)
        return _nearest(descriptor, _nearest(descriptor, x, rows + 1, width), rows, height)
    x = floating(x, node.inputs[0])
    x = _linear(descriptor, _linear(descriptor, x, rows + 1, width), rows, height)
    return store(np.rint(x) if node.output.dtype.kind in "iu" and not node.output.quantization else x, node.output)
