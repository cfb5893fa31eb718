"""Block-quantised matrices, widened for each call."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.indexing import checked
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import Array
from armnn_py.layers.block_quantized import (
    BlockDequantizeDescriptor,
    BlockFullyConnectedDescriptor,
    BlockGatherDescriptor,
    dequantized,
)


@implements(BlockDequantizeDescriptor, reads=real)
def block_dequantize(node: Node[BlockDequantizeDescriptor], codes: Array, scales: Array, zero_points: Array) -> Array:
    return dequantized(node.descriptor, codes, scales, zero_points)


@implements(BlockGatherDescriptor, reads=real)
def block_gather(
    node: Node[BlockGatherDescriptor], indices: Array, codes: Array, scales: Array, zero_points: Array
) -> Array:
    layout, rows = node.descriptor, checked(indices, len(codes)).ravel()
    if zero_points.size != 1:
        zero_points = zero_points.reshape(-1, layout.blocks)[rows]
    found = dequantized(layout, codes[rows], scales.reshape(-1, layout.blocks)[rows], zero_points)
    return found.reshape(*indices.shape, layout.depth)


@implements(BlockFullyConnectedDescriptor, reads=real)
def block_fully_connected(
    node: Node[BlockFullyConnectedDescriptor],
    x: Array,
    codes: Array,
    scales: Array,
    zero_points: Array,
    bias: Array | None = None,
) -> Array:
    layout = node.descriptor
    x = _rounded(x, min(layout.block_size, layout.depth)) if layout.rounds_input else x
    sums: Array = x @ dequantized(layout, codes, scales, zero_points).T
    return sums if bias is None else sums + bias.reshape(-1)


def _rounded(x: Array, block_size: int) -> Array:
    places = np.arange(x.shape[-1])
    largest = np.maximum.reduceat(np.maximum(np.abs(x), 1e-30), places[::block_size], axis=-1)[
        ..., places // block_size
    ]
    return np.asarray(np.rint(x * (127 / largest)) * (largest / 127))
