"""ONNX Runtime's operators on block-quantised weights."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.blocks import add_dequantized, block_matrix
from armnn_py.formats.nibbles import Nibbles
from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.weights import is_constant, stored_codes
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.block_quantized import (
    BlockDequantizeDescriptor,
    BlockFullyConnectedDescriptor,
    BlockGatherDescriptor,
    nibbles,
)
from armnn_py.layers.elementwise import BinaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require

_ROUNDS_TO_BYTES = 4  # an `accuracy_level`


@operator("com.microsoft.MatMulNBits")
def matmul_n_bits(
    op: Builder,
    a: Slot,
    b: Slot,
    scales: Slot,
    zero_points: Slot | None = None,
    g_idx: Slot | None = None,
    bias: Slot | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Literal[4, 8] = 4,
    accuracy_level: int = 0,  # the least precision that is allowed
) -> Slot:
    require(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    require(block_size * bits % 8 == 0, "a block must fill whole bytes")
    if g_idx and (
        g_idx.value is None or not np.array_equal(g_idx.value[:K], np.arange(min(K, g_idx.info.size)) // block_size)
    ):
        raise UnsupportedError("blocks that g_idx reorders")
    codes = b if op.shape(b)[:1] == (N,) else op.reshape(b, (N, -1))
    operands = codes, scales, _zero_points(op, zero_points, N, ceil_div(K, block_size), bits)
    if not all(map(is_constant, operands)) or operands[2].info.dtype != np.uint8:
        weights = op.add(BlockDequantizeDescriptor(K, block_size, bits), *operands)
        return product(op, a, weights, bias, transpose_b=True)
    fused = [bias] if bias and is_constant(bias) else []
    descriptor = BlockFullyConnectedDescriptor(K, block_size, bits, bool(fused), accuracy_level == _ROUNDS_TO_BYTES)
    result = op.add(descriptor, a, *operands, *fused)
    return op.plus(result, bias) if bias and not fused else result


def _zero_points(op: Builder, given: Slot | None, units: int, blocks: int, bits: int) -> Slot:
    """One for each block. The file packs those of 4 bits as it does the codes, unless they are floats."""
    if given is None:
        return op.constant(1 << bits - 1, np.uint8)
    if given.info.dtype != np.uint8 or bits == 8:
        return given
    halves = op.binary(BinaryOperation.BITWISE_AND, given, 15), op.binary(BinaryOperation.SHIFT_RIGHT, given, 4)
    return op.part(op.reshape(op.add(StackDescriptor(-1), *halves), (units, 2 * ceil_div(blocks, 2))), 1, 0, blocks)


@operator(
    "com.microsoft.GatherBlockQuantized",
    outline=lambda op: [TensorInfo(None, (op.input(2) or op.first).info.dtype)],
    takes_nibbles=True,
)
def gather_block_quantized(
    op: Builder,
    data: Slot,
    indices: Slot,
    scales: Slot,
    zero_points: Slot | None = None,
    *,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: Literal[4, 8] = 4,
) -> Slot:
    """uint8 data packs its codes along the last axis, and has the middle one as its default zero point."""
    shape, axis, gather_axis = op.sizes(data), op.axis(data, quantize_axis), op.axis(data, gather_axis)
    codes, factors, last = stored_codes(op, data), op.values(scales), len(shape) - 1
    offsets = op.values(zero_points) if zero_points else np.array(0)
    require(math.prod(shape) and factors.ndim == len(shape), "the table must have values, and the rank of its scales")
    if not isinstance(codes, Nibbles):
        require(codes.dtype == np.uint8, f"the table must be int4, uint4 or uint8, not {codes.dtype}")
        offsets = offsets if zero_points else np.array(1 << bits - 1)
        if bits == 4:
            shape = (*shape[:last], 2 * shape[last])
            codes = Nibbles(codes.ravel(), shape)
            offsets = nibbles(offsets)[..., : factors.shape[last]] if offsets.ndim else offsets
    matrix = block_matrix(codes, factors, offsets, axis, block_size)
    if (gather_axis, axis, last) == (0, 1, 1):
        return op.add(BlockGatherDescriptor(**matrix.fields), indices, *matrix.operands(op.network, op.name))
    return op.add(GatherDescriptor(gather_axis), add_dequantized(op.network, matrix, shape, axis, op.name), indices)
