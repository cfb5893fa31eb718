"""Resizing images. Coordinates are float32, as in Arm NN and TFLite, since their rounding picks the pixel."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert, floating, store
from armnn_py.graph import Array
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod

_HALF = np.float32(0.5)


def _coordinates(descriptor: ResizeDescriptor, length: int, target: int) -> Array:
    """Where each output falls, measured from the start of the first input pixel."""
    corner = int(descriptor.align_corners and target > 1)
    scale = np.float32(length - corner) / np.float32(target - corner)
    outputs = np.arange(target, dtype=np.float32)
    return (outputs + _HALF if descriptor.half_pixel_centers else outputs) * scale


def _nearest(descriptor: ResizeDescriptor, x: Array, axis: int, target: int) -> Array:
    coordinates = _coordinates(descriptor, x.shape[axis], target).astype(np.float64)
    pixels = np.floor(coordinates + 0.5 if descriptor.align_corners else coordinates)
    return x.take(pixels.astype(np.intp), axis, mode="clip")


def _linear(descriptor: ResizeDescriptor, x: Array, axis: int, target: int) -> Array:
    coordinates = _coordinates(descriptor, x.shape[axis], target)
    coordinates = coordinates - _HALF if descriptor.half_pixel_centers else coordinates
    below = np.floor(coordinates)
    weight = (coordinates - below).reshape(-1, *[1] * (x.ndim - 1 - axis))
    first, second = (x.take(below.astype(np.intp) + step, axis, mode="clip") for step in (0, 1))
    return np.asarray(first * (1 - weight) + second * weight)


@implements(ResizeDescriptor)
def resize(node: Node[ResizeDescriptor], x: Array) -> Array:
    descriptor = node.descriptor
    rows, height, width = descriptor.data_layout.index("H"), descriptor.target_height, descriptor.target_width
    if descriptor.method is ResizeMethod.NEAREST_NEIGHBOR:
        x = convert(x, node.inputs[0], node.output)
        return _nearest(descriptor, _nearest(descriptor, x, rows + 1, width), rows, height)
    x = floating(x, node.inputs[0])
    x = _linear(descriptor, _linear(descriptor, x, rows + 1, width), rows, height)
    return store(np.rint(x) if node.output.dtype.kind in "iu" and not node.output.quantization else x, node.output)
