"""Dynamic quantisation: 8-bit weights, with activations that are quantised as they come, or not at all."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.quantization import Affine
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.graph import TensorInfo
from armnn_py.layers.elementwise import BinaryOperation, UnaryOperation
from armnn_py.layers.integer import DynamicQuantizeDescriptor, MatMulIntegerDescriptor
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.shapes import require

_EXACT_IN_FLOAT32: Final = 2**24


@operator("DynamicQuantizeLinear")
def dynamic_quantize(op: Builder, x: Slot) -> list[Slot]:
    return op.add_many(DynamicQuantizeDescriptor(), x)


@operator("MatMulInteger", outline=lambda op: [TensorInfo(None, np.int32)])
def matmul_integer(op: Builder, a: Slot, b: Slot, a_zero: Slot | None = None, b_zero: Slot | None = None) -> Slot:
    rows, columns = op.unsqueeze(a, [0]) if op.rank(a) == 1 else a, op.unsqueeze(b, [1]) if op.rank(b) == 1 else b
    zero_points = [
        Affine(zero, axis=axis).spread(op, zero, x) if zero else op.constant(0, x.info.dtype)
        for x, zero, axis in ((rows, a_zero, -2), (columns, b_zero, -1))
    ]
    result = op.add(MatMulIntegerDescriptor(), rows, columns, *zero_points)
    return op.squeeze(result, [axis for axis, operand in ((-2, a), (-1, b)) if op.rank(operand) == 1])


@operator(
    "com.microsoft.MatMulIntegerToFloat", outline=lambda op: [TensorInfo(None, (op.input(2) or op.first).info.dtype)]
)
def matmul_integer_to_float(
    op: Builder,
    a: Slot,
    b: Slot,
    a_scale: Slot,
    b_scale: Slot,
    a_zero: Slot | None = None,
    b_zero: Slot | None = None,
    bias: Slot | None = None,
) -> Slot:
    sums = op.cast(matmul_integer(op, a, b, a_zero, b_zero), np.float32)
    result = op.cast(op.times(sums, op.cast(op.times(a_scale, b_scale), np.float32)), a_scale.info.dtype)
    return op.plus(result, bias) if bias else result


@operator("com.microsoft.DynamicQuantizeMatMul")
def dynamic_product(
    op: Builder, a: Slot, b: Slot, b_scale: Slot, b_zero: Slot | None = None, bias: Slot | None = None
) -> Slot:
    codes, scale, zero_point = dynamic_quantize(op, a)
    return matmul_integer_to_float(op, codes, b, scale, b_scale, zero_point, b_zero, bias)


def _conv_integer_outline(op: Builder) -> Sequence[TensorInfo]:
    return [same_rank(op)[0].with_type(np.int32)]


@operator("ConvInteger", outline=_conv_integer_outline)
def conv_integer(
    op: Builder,
    x: Slot,
    weights: Slot,
    x_zero: Slot | None = None,
    w_zero: Slot | None = None,
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    """Runs as a float convolution, in float32 where no sum can outgrow that type's integers."""
    geometry, group = geometry_and_groups(op, weights, attributes)
    for each in filter(None, op.inputs):
        require(each.info.dtype in (np.int8, np.uint8), f"the inputs must be int8 or uint8, not {each.info.dtype}")
    dtype = np.float32 if _largest_sum(weights, w_zero) <= _EXACT_IN_FLOAT32 else np.float64

    def centred(values: Slot, zero: Slot | None) -> Slot:
        real = op.cast(values, dtype)
        return op.minus(real, op.cast(Affine(zero, axis=0).spread(op, zero, values), dtype)) if zero else real

    sums = convolve(op, centred(x, x_zero), centred(weights, w_zero), None, geometry, group)
    return op.cast(op.unary(UnaryOperation.ROUND, sums), np.int32)


def _largest_sum(weights: Slot, zero_point: Slot | None) -> float:
    offsets = zero_point.value if zero_point else np.zeros(1, np.uint8)
    if weights.value is None or offsets is None or not weights.value.size:
        return np.inf
    filters = weights.value.reshape(len(weights.value), -1)
    require(offsets.size in (1, len(filters)), "the weights need one zero point, or one for each filter")
    steps = np.subtract(filters, offsets.reshape(-1, 1), dtype=np.int16)
    return 255 * int(np.abs(steps).sum(1).max())


@operator("com.microsoft.MatMulNBits")
def matmul_n_bits(
    op: Builder,
    a: Slot,
    b: Slot,
    scales: Slot,
    zero_points: Slot | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    bits: Literal[4, 8] = 4,
    accuracy_level: int = 0,  # the least precision that is allowed
) -> Slot:
    """The weights are widened to floats once, when constants are folded."""
    require(min(K, N, block_size) > 0, "K, N and block_size must be positive")
    blocks, dtype = -(-K // block_size), scales.info.dtype

    def unpacked(codes: Slot) -> Slot:
        if bits == 4:
            halves = op.binary(BinaryOperation.BITWISE_AND, codes, 15), op.binary(BinaryOperation.SHIFT_RIGHT, codes, 4)
            codes = op.add(StackDescriptor(-1), *halves)
        return op.cast(op.reshape(codes, (N, -1)), dtype)

    offsets: Slot | float = 2 ** (bits - 1)
    if zero_points:
        is_packed = zero_points.info.dtype == np.uint8
        offsets = op.reshape(op.part(unpacked(zero_points), 1, 0, blocks) if is_packed else zero_points, (N, blocks, 1))
    steps = op.minus(op.reshape(unpacked(b), (N, blocks, block_size)), offsets)
    weights = op.reshape(op.times(steps, op.reshape(scales, (N, blocks, 1))), (N, blocks * block_size))
    return product(op, a, op.part(weights, 1, 0, K), transpose_b=True)
