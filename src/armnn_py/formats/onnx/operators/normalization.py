"""Softmax and the normalisations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.elementwise import UnaryOperation
from armnn_py.layers.indexing import OneHotDescriptor
from armnn_py.layers.normalization import (
    BatchNormalizationDescriptor,
    LayerNormalizationDescriptor,
    LogSoftmaxDescriptor,
    NormalizationDescriptor,
    SoftmaxDescriptor,
)
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction, ReduceOperation
from armnn_py.layers.shapes import quotient, require

Float32: TypeAlias = Literal[1]


@operator("Softmax", "LogSoftmax", "Hardmax", outline=same_shape)
def softmax_of_rows(op: Builder, x: Slot, *, axis: int = 1) -> Slot:
    """Before version 13 the axis and all after it count as one."""
    axis = op.axis(x, axis)
    if all(size == 1 for size in x.shape[axis + 1 :]):
        return softmax(op, x, axis=axis)
    return op.reshape(softmax(op, op.flatten(x, axis, op.rank(x))), op.sizes(x))


@operator("Softmax", "LogSoftmax", "Hardmax", since=13, outline=same_shape)
def softmax(op: Builder, x: Slot, *, axis: int = -1) -> Slot:
    if op.operator != "Hardmax":
        return op.add((SoftmaxDescriptor if op.operator == "Softmax" else LogSoftmaxDescriptor)(axis=axis), x)
    descriptor, dtype = OneHotDescriptor(op.size(x, axis), axis), x.info.dtype
    best = op.add(ArgMinMaxDescriptor(ArgMinMaxFunction.MAX, axis), x)
    return op.add(descriptor, best, op.constant(1, dtype), op.constant(0, dtype))


@operator("BatchNormalization", since=7)
def batch_normalization(
    op: Builder,
    x: Slot,
    scale: Slot,
    bias: Slot,
    mean: Slot,
    variance: Slot,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,  # only training uses it
    spatial: bool = True,
    training_mode: Literal[0] = 0,
) -> Slot:
    given = mean, variance, bias, scale
    wide = x if all(each.info.dtype == x.info.dtype for each in given) else _widened(op, x)
    descriptor, statistics = BatchNormalizationDescriptor(epsilon), [op.cast(each, wide.info.dtype) for each in given]
    # MXNet writes spatial=0 on ordinary layers, with one value for each channel.
    if spatial or op.rank(scale) == 1:
        return op.cast(op.add(descriptor, wide, *statistics), x.info.dtype)
    rows, flat = op.flatten(wide, 1, op.rank(x)), [op.reshape(each, [OPEN]) for each in statistics]
    return op.cast(op.reshape(op.add(descriptor, rows, *flat), (x.shape[0], *op.sizes(scale))), x.info.dtype)


def _widened(op: Builder, x: Slot) -> Slot:
    """In at least float32, since statistics overflow float16."""
    return op.cast(x, np.float32) if x.info.dtype == np.float16 else x


def _inverse_rms(op: Builder, x: Slot, axes: Sequence[int], epsilon: float) -> Slot:
    return op.unary(UnaryOperation.RSQRT, op.plus(op.reduce(ReduceOperation.MEAN, op.times(x, x), axes), epsilon))


def _standardized(op: Builder, x: Slot, axes: Sequence[int], epsilon: float) -> tuple[Slot, Slot, Slot]:
    """The values with mean 0 and variance 1, their old mean and the inverse of their old deviation."""
    wide = _widened(op, x)
    mean = op.reduce(ReduceOperation.MEAN, wide, axes)
    centred = op.minus(wide, mean)
    inverse = _inverse_rms(op, centred, axes, epsilon)
    return op.cast(op.times(centred, inverse), x.info.dtype), mean, inverse


def _per_channel(op: Builder, x: Slot, scale: Slot, bias: Slot) -> Slot:
    shape = (-1,) + (1,) * (op.rank(x) - 2)
    return op.plus(op.times(x, op.reshape(scale, shape)), op.reshape(bias, shape))


@operator("InstanceNormalization")
def instance_normalization(op: Builder, x: Slot, scale: Slot, bias: Slot, *, epsilon: float = 1e-5) -> Slot:
    return _per_channel(op, _standardized(op, x, range(2, op.rank(x)), epsilon)[0], scale, bias)


@operator("GroupNormalization", outline=same_shape)
def group_normalization(
    op: Builder, x: Slot, scale: Slot, bias: Slot, *, num_groups: int, epsilon: float = 1e-5, stash_type: Float32 = 1
) -> Slot:
    require(num_groups > 0, "the number of groups must be positive")
    shape = op.sizes(x)
    grouped = op.reshape(x, (shape[0], num_groups, quotient(op.size(x, 1), num_groups, "the channels"), *shape[2:]))
    result = _standardized(op, grouped, range(2, len(shape) + 1), epsilon)[0]
    if op.version < 21:  # one scale and bias for each group
        return op.reshape(_per_channel(op, result, scale, bias), shape)
    return _per_channel(op, op.reshape(result, shape), scale, bias)


def _layer_normalization_outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info, TensorInfo(None, np.float32), TensorInfo(None, np.float32)]


@operator("LayerNormalization", outline=_layer_normalization_outline)
def layer_normalization(
    op: Builder,
    x: Slot,
    scale: Slot,
    bias: Slot | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: Float32 = 1,
) -> list[Slot]:
    axes = range(op.axis(x, axis), op.rank(x))
    statistics = _standardized(op, x, axes, epsilon)[1:] if any(op.wanted[1:]) else ()
    return [layer_normalized(op, x, scale, bias, axis, epsilon), *(op.cast(each, np.float32) for each in statistics)]


def layer_normalized(op: Builder, x: Slot, scale: Slot, bias: Slot | None, axis: int, epsilon: float) -> Slot:
    axes = range(op.axis(x, axis), op.rank(x))
    if len(axes) == 1 and scale.info.size > 1 and op.rank(scale) == 1 and (not bias or bias.info.shape == scale.shape):
        return op.add(LayerNormalizationDescriptor(epsilon), x, scale, bias or op.filled(scale.shape, 0, x.info.dtype))
    result = op.times(_standardized(op, x, axes, epsilon)[0], scale)
    return op.plus(result, bias) if bias else result


@operator("RMSNormalization", "SimplifiedLayerNormalization")
def rms_normalization(
    op: Builder, x: Slot, scale: Slot, *, axis: int = -1, epsilon: float = 1e-5, stash_type: Float32 = 1
) -> Slot:
    wide = _widened(op, x)
    result = op.times(wide, _inverse_rms(op, wide, range(op.axis(x, axis), op.rank(x)), epsilon))
    return op.times(op.cast(result, scale.info.dtype), scale)


@operator("MeanVarianceNormalization")
def mean_variance_normalization(op: Builder, x: Slot, *, axes: Ints = (0, 2, 3), epsilon: float = 1e-9) -> Slot:
    wide, axes = _widened(op, x), axes or tuple(range(op.rank(x)))
    centred = op.minus(wide, op.reduce(ReduceOperation.MEAN, wide, axes))
    deviation = op.unary(UnaryOperation.SQRT, op.reduce(ReduceOperation.MEAN, op.times(centred, centred), axes))
    return op.cast(op.over(centred, op.plus(deviation, epsilon)), x.info.dtype)


@operator("LpNormalization")
def lp_normalization(op: Builder, x: Slot, *, axis: int = -1, p: Literal[1, 2] = 2) -> Slot:
    wide = _widened(op, x)
    norm = op.reduce(
        ReduceOperation.SUM, op.unary(UnaryOperation.ABS, wide) if p == 1 else op.times(wide, wide), [axis]
    )
    norm = norm if p == 1 else op.unary(UnaryOperation.SQRT, norm)
    return op.cast(op.over(wide, op.where(op.equal(norm, 0), 1, norm)), x.info.dtype)


@operator("LRN")
def local_response_normalization(
    op: Builder, x: Slot, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Slot:
    require(size > 0, "the size must be positive")
    if size % 2 == 0:
        raise UnsupportedError("an even size")
    return op.add(NormalizationDescriptor(norm_size=size, alpha=alpha / size, beta=beta, k=bias), x)
