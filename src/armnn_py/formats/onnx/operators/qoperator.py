"""Operators on quantised tensors, with the scales and zero points as further inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.matmul import product, takes_bias
from armnn_py.formats.onnx.operators.pooling import pool
from armnn_py.formats.onnx.operators.quantization import Affine, dequantize, quantize
from armnn_py.formats.onnx.operators.windows import AutoPad, Geometry
from armnn_py.formats.onnx.registry import Outline, operator
from armnn_py.graph import Descriptor, Quantization, TensorInfo
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    BinaryOperation,
    ElementwiseBinaryDescriptor,
)
from armnn_py.layers.movement import ConcatDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.pooling import PoolingAlgorithm
from armnn_py.layers.reduction import ReduceDescriptor, ReduceOperation
from armnn_py.layers.shapes import require

_Compute = Callable[[list[Slot], TensorInfo | None], Slot]


def _typed_as(position: int) -> Outline:
    """The output has the type of this zero point, or else of the first input."""
    return lambda op: [TensorInfo(None, (op.input(position) or op.first).info.dtype)]


def _apply(op: Builder, operands: Sequence[tuple[Slot, Affine]], result: Affine, compute: _Compute) -> Slot:
    """Computes on labelled tensors, or on their real values if a scale is not a usable constant."""
    labels = [affine.label(op, x) for x, affine in operands]
    output, first = result.output_info(op, operands[0][0]), labels[0]
    if output and all(labels) and first and first.axis is None:
        return compute([op.labelled(x, label) for (x, _), label in zip(operands, labels, strict=True)], output)
    real = compute([dequantize(op, x, affine) for x, affine in operands], None)
    return quantize(op, real, result, operands[0][0].info.dtype)


def _layer(op: Builder, descriptor: Descriptor) -> _Compute:
    return lambda inputs, output: op.add(descriptor, *inputs, output=output)


def _with_bias(op: Builder, bias: Slot | None, inputs: list[Slot], scales: tuple[Slot, Slot]) -> Slot | None:
    """An int32 bias, which counts in the product of the two scales, in the form of the other inputs."""
    first, second = (each.info.quantization for each in inputs)
    if bias is None:
        return None
    if first and second:
        return op.labelled(bias, Quantization(np.maximum(first.scales * second.scales, 1e-45), 0, 0))
    return op.times(op.cast(bias, np.float32), op.times(*(op.cast(each, np.float32) for each in scales)))


@operator("QLinearConv", outline=_typed_as(7), keeps_quantization=True)
def qlinear_conv(
    op: Builder,
    x: Slot,
    x_scale: Slot,
    x_zero: Slot,
    weights: Slot,
    w_scale: Slot,
    w_zero: Slot,
    y_scale: Slot,
    y_zero: Slot,
    bias: Slot | None = None,
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    geometry, group = geometry_and_groups(op, weights, attributes)

    def compute(inputs: list[Slot], output: TensorInfo | None) -> Slot:
        offsets = _with_bias(op, bias, inputs, (x_scale, w_scale))
        return convolve(op, inputs[0], inputs[1], offsets, geometry, group, output)

    operands = [(x, Affine(x_scale, x_zero)), (weights, Affine(w_scale, w_zero, 0))]
    return _apply(op, operands, Affine(y_scale, y_zero), compute)


@operator("QLinearMatMul", outline=_typed_as(7), keeps_quantization=True)
def qlinear_matmul(
    op: Builder, a: Slot, a_scale: Slot, a_zero: Slot, b: Slot, b_scale: Slot, b_zero: Slot, y_scale: Slot, y_zero: Slot
) -> Slot:
    operands = [(a, Affine(a_scale, a_zero, -2)), (b, Affine(b_scale, b_zero, -1))]
    result = Affine(y_scale, y_zero, -2)
    return _apply(op, operands, result, lambda inputs, output: product(op, inputs[0], inputs[1], output=output))


def _qgemm_outline(op: Builder) -> Sequence[TensorInfo]:
    return _typed_as(8)(op) if op.input(7) else [TensorInfo(None, np.float32)]


@operator("com.microsoft.QGemm", outline=_qgemm_outline, keeps_quantization=True)
def qgemm(
    op: Builder,
    a: Slot,
    a_scale: Slot,
    a_zero: Slot,
    b: Slot,
    b_scale: Slot,
    b_zero: Slot,
    c: Slot | None = None,
    y_scale: Slot | None = None,
    y_zero: Slot | None = None,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Slot:
    require(op.rank(a) == op.rank(b) == 2, f"A and B must be matrices, not {a.info} and {b.info}")
    rows = op.transpose(a, (1, 0)) if transA else a
    operands = [(rows, Affine(a_scale, a_zero)), (b, Affine(b_scale, b_zero, 0 if transB else 1))]

    def compute(inputs: list[Slot], output: TensorInfo | None) -> Slot:
        bias = _with_bias(op, c, inputs, (a_scale, b_scale))
        return op.scaled(product(op, inputs[0], inputs[1], bias, transpose_b=transB, output=output), alpha)

    if y_scale and alpha == 1 and b.value is not None and (c is None or takes_bias(op, b, c, transB)):
        return _apply(op, operands, Affine(y_scale, y_zero), compute)
    real = compute([dequantize(op, x, affine) for x, affine in operands], None)
    return quantize(op, real, Affine(y_scale, y_zero), a.info.dtype) if y_scale else real


@operator("com.microsoft.QLinearAdd", "com.microsoft.QLinearMul", outline=_typed_as(7), keeps_quantization=True)
def qlinear_binary(
    op: Builder,
    a: Slot,
    a_scale: Slot,
    a_zero: Slot | None,
    b: Slot,
    b_scale: Slot,
    b_zero: Slot | None,
    y_scale: Slot,
    y_zero: Slot | None = None,
) -> Slot:
    descriptor = ElementwiseBinaryDescriptor(BinaryOperation(op.operator[-3:].lower()))
    operands = [(a, Affine(a_scale, a_zero)), (b, Affine(b_scale, b_zero))]
    return _apply(op, operands, Affine(y_scale, y_zero), _layer(op, descriptor))


@operator("com.microsoft.QLinearSigmoid", outline=_typed_as(4), keeps_quantization=True)
def qlinear_sigmoid(
    op: Builder, x: Slot, x_scale: Slot, x_zero: Slot | None, y_scale: Slot, y_zero: Slot | None = None
) -> Slot:
    compute = _layer(op, ActivationDescriptor(ActivationFunction.SIGMOID))
    return _apply(op, [(x, Affine(x_scale, x_zero))], Affine(y_scale, y_zero), compute)


@operator("com.microsoft.QLinearLeakyRelu", outline=_typed_as(4), keeps_quantization=True)
def qlinear_leaky_relu(
    op: Builder,
    x: Slot,
    x_scale: Slot,
    x_zero: Slot | None,
    y_scale: Slot,
    y_zero: Slot | None = None,
    *,
    alpha: float = 0.01,
) -> Slot:
    compute = _layer(op, ActivationDescriptor(ActivationFunction.LEAKY_RELU, alpha))
    return _apply(op, [(x, Affine(x_scale, x_zero))], Affine(y_scale, y_zero), compute)


@operator("com.microsoft.QLinearSoftmax", outline=_typed_as(4), keeps_quantization=True)
def qlinear_softmax(
    op: Builder, x: Slot, x_scale: Slot, x_zero: Slot | None, y_scale: Slot, y_zero: Slot, *, opset: int, axis: int = -1
) -> Slot:
    axis = op.axis(x, axis)
    rows = op.flatten(x, axis, op.rank(x)) if opset < 13 else x
    compute = _layer(op, SoftmaxDescriptor(axis=axis))
    result = _apply(op, [(rows, Affine(x_scale, x_zero))], Affine(y_scale, y_zero), compute)
    return result if rows is x else op.reshape(result, op.sizes(x))


@operator("com.microsoft.QLinearGlobalAveragePool", outline=_typed_as(4), keeps_quantization=True)
def qlinear_global_average_pool(
    op: Builder, x: Slot, x_scale: Slot, x_zero: Slot, y_scale: Slot, y_zero: Slot, *, channels_last: bool = False
) -> Slot:
    require(op.rank(x) > 2, f"{x.info} has no spatial axis")
    axes = tuple(range(1, op.rank(x) - 1) if channels_last else range(2, op.rank(x)))
    compute = _layer(op, ReduceDescriptor(axes, True, ReduceOperation.MEAN))
    return _apply(op, [(x, Affine(x_scale, x_zero))], Affine(y_scale, y_zero), compute)


@operator("com.microsoft.QLinearAveragePool", outline=_typed_as(4), keeps_quantization=True)
def qlinear_average_pool(
    op: Builder,
    x: Slot,
    x_scale: Slot,
    x_zero: Slot | None,
    y_scale: Slot,
    y_zero: Slot | None = None,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    channels_last: Literal[0] = 0,
    count_include_pad: bool = False,
    pads: Ints = (),
    strides: Ints = (),
) -> Slot:
    geometry = Geometry.of(len(kernel_shape), auto_pad, pads, strides, ())

    def compute(inputs: list[Slot], output: TensorInfo | None) -> Slot:
        return pool(
            op, inputs[0], PoolingAlgorithm.AVERAGE, kernel_shape, geometry, ceil_mode, count_include_pad, output
        )

    return _apply(op, [(x, Affine(x_scale, x_zero))], Affine(y_scale, y_zero), compute)


@operator("com.microsoft.QLinearConcat", outline=_typed_as(1), keeps_quantization=True)
def qlinear_concat(op: Builder, y_scale: Slot, y_zero: Slot, *triples: Slot, axis: int) -> Slot:
    require(triples and len(triples) % 3 == 0, "each tensor needs a scale and a zero point")
    operands = [(triples[at], Affine(triples[at + 1], triples[at + 2])) for at in range(0, len(triples), 3)]
    return _apply(op, operands, Affine(y_scale, y_zero), _layer(op, ConcatDescriptor(axis)))
