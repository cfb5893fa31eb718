"""Convolutions and matrix products: in integers if all their tensors are 8-bit, and otherwise in float32."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from armnn_py import layers
from armnn_py.errors import UnsupportedError
from armnn_py.export.tosa.images import require_image, sliding
from armnn_py.export.tosa.values import (
    Operand,
    from_real,
    from_steps,
    has_8_bit_codes,
    is_8_bit,
    is_integer,
    real,
    scale,
    zero_point,
)
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import DTYPES, Op
from armnn_py.graph import AnyLayer, Array, Layer, Shape
from armnn_py.layers.convolution import ConvolutionBase


class _Factors(NamedTuple):
    """A product's operands in the types that it is computed in."""

    x: Tensor
    weights: Tensor
    bias: Tensor
    zero_points: list[Tensor]
    finish: Callable[[Tensor], Tensor]  # from the sums to the layer's output

    def convolve(self, op: Op, x: Tensor, weights: Tensor, shape: Shape, **attributes: Any) -> Tensor:
        inputs, sums = [x, weights, self.bias, *self.zero_points], self.bias.dtype
        return self.finish(
            tosa.operator(op, inputs, shape, sums, local_bound=True, acc_type=DTYPES[sums], **attributes)
        )


def _factors(layer: AnyLayer, filter_axis: int | None, x: Operand, weights: Operand, *rest: Operand) -> _Factors:
    """`filter_axis` is where the weights may have several scales."""
    if is_integer(x.info):
        raise UnsupportedError("of integers that are not quantised")
    output, filters = layer.output.info, weights.info.quantization
    sum_scales = scale(x.info) * filters.scales.astype(np.float64) if x.info.quantization and filters else np.ones(1)
    zeros = np.zeros(1 if filter_axis is None else weights.info.dims[filter_axis])
    bias = _real_bias(rest[0], sum_scales) if rest else tosa.constant(zeros)

    has_8_bit_weights = filters and filters.axis in (None, filter_axis) and has_8_bit_codes(weights.info)
    if is_8_bit(x.info, output) and has_8_bit_weights:
        room = 2**31 - 1 - _largest_sum(weights, filter_axis)
        if counts := _counted(bias, sum_scales, room, scale(output)):
            zero_points = [tosa.constant([zero_point(each.info)], np.int8) for each in (x, weights)]
            return _Factors(x.tensor, weights.tensor, counts, zero_points, lambda y: from_steps(y, sum_scales, output))
    bias = bias if bias.value is None else tosa.constant(bias.value, np.float32)
    return _Factors(real(x), real(weights), bias, [tosa.constant([0], np.float32)] * 2, lambda y: from_real(y, output))


def _real_bias(bias: Operand, sum_scales: Array) -> Tensor:
    """The bias in real values, as float64 if it is constant. One without a scale counts steps of the sums."""
    unit = sum_scales if is_integer(bias.info) else 1.0
    if bias.value is not None:
        return tosa.constant(bias.info.dequantize(bias.value, np.float64).ravel() * unit)
    flat = tosa.reshape(real(bias), (bias.info.size,))
    return tosa.multiply(flat, unit) if is_integer(bias.info) else flat


def _largest_sum(weights: Operand, filter_axis: int | None) -> int:
    """For any input. Without a filter axis the weights are matrices, of which either side may be summed."""
    shape, codes = weights.info.dims, weights.tensor.value
    if filter_axis is None or codes is None:
        return 255 * 255 * (max(shape[-2:]) if filter_axis is None else weights.info.size // shape[filter_axis])
    others = tuple(axis for axis in range(len(shape)) if axis != filter_axis)
    return 255 * int(np.abs(codes.astype(np.int16) - zero_point(weights.info)).sum(others, np.int64).max())


def _counted(bias: Tensor, sum_scales: Array, room: int, output_step: float) -> Tensor | None:
    """The bias as at most `room` steps of the sums, unless that costs a visible part of an output step.

    Quantisers give a dead filter a tiny scale, and a bias at the very end of int32.
    """
    if bias.value is None or room < 0:
        return None
    counts = np.clip(np.rint(bias.value / sum_scales), -room, room)
    is_near = np.abs(counts * sum_scales - bias.value).max() <= output_step / 4
    return tosa.constant(counts, np.int32) if is_near else None


def convolution(layer: Layer[ConvolutionBase], *operands: Operand) -> Tensor:
    is_depthwise = isinstance(layer.descriptor, layers.DepthwiseConvolution2dDescriptor)
    windows = layer.descriptor.windows(layer.inputs[0].shape, layer.inputs[1].shape)
    require_image(layer, windows)
    factors = _factors(layer, 3 if is_depthwise else 0, *operands)
    x, attributes = sliding(factors.x, windows, factors.zero_points[0].value)
    op, weights = Op.CONV2D, factors.weights
    if is_depthwise:
        _, rows, columns, filters = weights.shape
        op, weights = Op.DEPTHWISE_CONV2D, tosa.reshape(weights, (rows, columns, x.shape[3], filters // x.shape[3]))
    dilation = [window.dilation for window in windows]
    return factors.convolve(op, x, weights, layer.output.shape, dilation=dilation, **attributes)


def transposed_convolution(layer: Layer[layers.TransposeConvolution2dDescriptor], *operands: Operand) -> Tensor:
    windows = layer.descriptor.windows(layer.inputs[0].shape, layer.inputs[1].shape)
    require_image(layer, windows)
    if layer.descriptor.dilation_x * layer.descriptor.dilation_y > 1:
        raise UnsupportedError("with dilation of weights that are not constant")
    factors, (batch, *_, filters) = _factors(layer, 0, *operands), layer.output.shape
    # The operator crops less than a kernel from each side. A slice takes the rest.
    crops = [(min(each.before, each.size - 1), min(each.after, each.size - 1)) for each in windows]
    sizes = [each.before + each.output + each.after - sum(crop) for each, crop in zip(windows, crops, strict=True)]
    result = factors.convolve(
        Op.TRANSPOSE_CONV2D,
        factors.x,
        factors.weights,
        (batch, *sizes, filters),
        out_pad=[-side for crop in crops for side in crop],
        stride=[window.stride for window in windows],
    )
    origin = [each.before - before for each, (before, _) in zip(windows, crops, strict=True)]
    return tosa.box(result, (0, *origin, 0), layer.output.shape)


def fully_connected(layer: Layer[layers.FullyConnectedDescriptor], *operands: Operand) -> Tensor:
    """TOSA has no such operator, so the rows are the pixels of a 1x1 convolution."""
    filter_axis = 0 if layer.descriptor.transpose_weight_matrix else 1
    factors = _factors(layer, filter_axis, *operands)
    weights = tosa.transpose(factors.weights, (filter_axis, 1 - filter_axis))
    (filters, depth), rows = weights.shape, math.prod(layer.output.shape[:-1])
    x, weights = tosa.reshape(factors.x, (1, 1, rows, depth)), tosa.reshape(weights, (filters, 1, 1, depth))
    result = factors.convolve(Op.CONV2D, x, weights, (1, 1, rows, filters), pad=[0] * 4, stride=[1, 1], dilation=[1, 1])
    return tosa.reshape(result, layer.output.shape)


def batch_mat_mul(layer: Layer[layers.BatchMatMulDescriptor], left: Operand, right: Operand) -> Tensor:
    descriptor, (*stack, rows, columns) = layer.descriptor, layer.output.shape
    if descriptor.adjoint_x or descriptor.adjoint_y or descriptor.data_layout_x.channels_last:
        raise UnsupportedError("with an adjoint, or of other axes than the last two")

    def matrices(x: Tensor, is_transposed: bool) -> Tensor:
        x = tosa.transpose(x, (*range(x.rank - 2), x.rank - 1, x.rank - 2)) if is_transposed else x
        return tosa.reshape(tosa.broadcast_to(x, (*stack, *x.shape[-2:])), (math.prod(stack), *x.shape[-2:]))

    factors = _factors(layer, None, left, right)
    inputs = [matrices(factors.x, descriptor.transpose_x), matrices(factors.weights, descriptor.transpose_y)]
    sums = tosa.operator(
        Op.MATMUL, [*inputs, *factors.zero_points], (math.prod(stack), rows, columns), factors.bias.dtype
    )
    return tosa.reshape(factors.finish(sums), layer.output.shape)
