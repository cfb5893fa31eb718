"""Block-quantised constants, from the forms that files give them to the one that layers read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armnn_py.formats.nibbles import Nibbles
from armnn_py.graph import Array, Network, OutputSlot, Shape, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.block_quantized import BlockDequantizeDescriptor
from armnn_py.layers.movement import ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.shapes import require, with_size


class BlockMatrix(NamedTuple):
    """A tensor with its blocked axis last and the others merged: a layer's fields, and its three operands."""

    fields: dict[str, int]
    codes: Array
    scales: Array
    zero_points: Array

    def operands(self, network: Network, name: str) -> list[OutputSlot]:
        return [network.add_constant(each, name=name, copy=False) for each in self[1:]]


def block_matrix(codes: Nibbles | Array, scales: Array, zero_points: Array, axis: int, block_size: int) -> BlockMatrix:
    """The codes are int8 or uint8. There is a zero point for each scale, or a single one."""
    info = codes.info if isinstance(codes, Nibbles) else TensorInfo(codes.shape, codes.dtype)
    require(block_size > 0, "the block size must be positive")
    depth, bits = info.dims[axis], 4 if isinstance(codes, Nibbles) else 8
    blocked = with_size(info.dims, axis, ceil_div(depth, block_size))
    require(scales.shape == blocked, f"blocks of {block_size} need scales of shape {blocked}, not {scales.shape}")
    require(zero_points.shape in ((), blocked), f"the zero points must have shape {blocked}, not {zero_points.shape}")

    def matrix(values: Array) -> Array:
        return np.moveaxis(values, axis, -1).reshape(-1, values.shape[axis]) if values.ndim else values

    if not isinstance(codes, Nibbles):
        stored = matrix(codes).view(np.uint8)
    elif axis == info.rank - 1 and depth % 2 == 0:
        stored = codes.pairs.view(np.uint8).reshape(-1, depth // 2)
    else:
        single = np.pad(matrix(codes.widened()).view(np.uint8), ((0, 0), (0, depth % 2)))
        stored = np.ascontiguousarray(single[:, ::2] & 15 | single[:, 1::2] << 4)
    offsets = matrix(zero_points).astype(np.int16)
    if info.dtype == np.int8:
        stored, offsets = stored ^ np.uint8(0x88 if bits == 4 else 0x80), np.asarray(offsets + (1 << bits - 1))
    require(offsets.min() >= 0 and offsets.max() < 1 << bits, f"the zero points must fit {bits} bits")
    fields = {"depth": depth, "block_size": block_size, "bits": bits}
    return BlockMatrix(fields, stored, matrix(scales), offsets.astype(np.uint8))


def add_dequantized(network: Network, matrix: BlockMatrix, shape: Shape, axis: int, name: str) -> OutputSlot:
    """The real tensor. The optimizer gives its codes to the products and look-ups that read it."""
    real: OutputSlot = network.add(
        BlockDequantizeDescriptor(**matrix.fields), *matrix.operands(network, name), name=name
    )
    last = len(shape) - 1
    if last != 1:
        real = network.add(ReshapeDescriptor((*shape[:axis], *shape[axis + 1 :], shape[axis])), real, name=name)
    if axis != last:
        real = network.add(TransposeDescriptor((*range(axis), last, *range(axis, last))), real, name=name)
    return real
