"""Dynamic quantisation: 8-bit weights, with activations that are quantised as they come, or not at all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.quantization import Affine
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.graph import TensorInfo
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.integer import DynamicQuantizeDescriptor, MatMulIntegerDescriptor
from armnn_py.layers.movement import PadDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.layers.shapes import require
from armnn_py.layers.window import Window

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
    geometry, groups = geometry_and_groups(op, weights, attributes)
    for each in filter(None, op.inputs):
        require(each.info.dtype in (np.int8, np.uint8), f"the inputs must be int8 or uint8, not {each.info.dtype}")
    filters, depth, *kernel = op.sizes(weights)
    require(groups > 0 and filters % groups == 0, f"{filters} filters do not make {groups} groups")
    x_zero = op.reshape(x_zero, ()) if x_zero else op.constant(0, x.info.dtype)
    w_zero = op.reshape(w_zero, (-1,)) if w_zero else op.constant([0], weights.info.dtype)
    require(op.size(w_zero, 0) in (1, filters), "the weights need one zero point, or one for each filter")

    # A depthwise filter makes poor matrices, and its few products are exact in float32.
    if groups > 1 and depth == 1 and math.prod(kernel) * 255**2 <= _EXACT_IN_FLOAT32:
        pairs = (x, x_zero), (weights, op.unsqueeze(w_zero, range(1, op.rank(weights))))
        image, taps = (op.minus(op.cast(values, np.float32), op.cast(zero, np.float32)) for values, zero in pairs)
        return op.cast(convolve(op, image, taps, None, geometry, groups), np.int32)

    batch, channels, *lengths = op.sizes(x)
    require(len(lengths) == len(kernel), f"{x.info} does not have {len(kernel)} spatial axes")
    require(channels == groups * depth, f"{x.info} does not have {groups} group(s) of {depth} channels")
    windows, taps_per_filter = geometry.windows(lengths, tuple(kernel)), math.prod(kernel)
    sizes = [window.output for window in windows]
    patches = op.reshape(_patches(op, x, x_zero, windows), (batch, math.prod(sizes), taps_per_filter, groups, depth))
    rows = op.flatten(op.move_axis(patches, 3, 1), 3, 5)
    columns = op.transpose(op.reshape(weights, (groups, filters // groups, depth, taps_per_filter)), (0, 3, 2, 1))
    w_zero = op.reshape(w_zero, (groups, 1, filters // groups)) if op.size(w_zero, 0) > 1 else w_zero
    sums = op.add(MatMulIntegerDescriptor(), rows, op.flatten(columns, 1, 3), x_zero, w_zero)
    return op.move_axis(op.reshape(op.move_axis(sums, 1, 2), (batch, *sizes, filters)), -1, 1)


def _patches(op: Builder, x: Slot, padding: Slot, windows: Sequence[Window]) -> Slot:
    """What each window covers, as [batch, outputs..., taps..., channels]."""
    (batch, channels, *lengths), rank = op.sizes(x), len(windows)
    count = math.prod(lengths)
    pixels = op.reshape(op.move_axis(x, 1, -1), (batch, count, channels))
    if all(window.size == window.stride == 1 and not window.before + window.after for window in windows):
        return pixels
    # The padding is a run-time value, so it becomes pixel 0, which every place outside the image names.
    pixels = op.concat([op.add(BroadcastToDescriptor((batch, 1, channels)), padding), pixels], 1)
    pads = tuple((window.before, window.after) for window in windows)
    places = op.add(PadDescriptor(pads), op.reshape(op.plus(op.positions(count), 1), lengths))
    for axis, window in enumerate(windows):
        starts = op.times(op.positions(window.output, 1), window.stride)
        read = op.plus(starts, op.times(op.positions(window.size), window.dilation))
        places = op.add(GatherDescriptor(2 * axis), places, read)
    return op.add(GatherDescriptor(1), pixels, op.transpose(places, (*range(0, 2 * rank, 2), *range(1, 2 * rank, 2))))
