"""Pooling. What the pooling layers cannot say is done on a gathered copy of every window."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.windows import AutoPad, Geometry
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.formats.tables import reserve_table
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.along_axis import GatherElementsDescriptor, ScatterElementsDescriptor
from armnn_py.layers.elementwise import BinaryOperation, UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.pooling import (
    OutputShapeRounding,
    PaddingMethod,
    Pooling2dDescriptor,
    Pooling3dDescriptor,
    PoolingAlgorithm,
)
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction, ReduceOperation
from armnn_py.layers.shapes import require
from armnn_py.layers.window import Window


def pool(
    op: Builder,
    x: Slot,
    algorithm: PoolingAlgorithm,
    kernel: Ints,
    geometry: Geometry,
    ceil: bool,
    counts_padding: bool = False,
    output: TensorInfo | None = None,
) -> Slot:
    if len(kernel) > 3:
        raise UnsupportedError(f"{len(kernel)} spatial axes")
    fields = {
        **geometry.fields(),
        "pool_type": algorithm,
        "pool_height": (1, *kernel)[-2],
        "pool_width": kernel[-1],
        "output_shape_rounding": OutputShapeRounding.CEILING if ceil else OutputShapeRounding.FLOOR,
        "padding_method": PaddingMethod.IGNORE_VALUE if counts_padding else PaddingMethod.EXCLUDE,
    }
    if len(kernel) == 3:
        return op.add(Pooling3dDescriptor(**fields, pool_depth=kernel[0]), x, output=output)
    if len(kernel) == 2:
        return op.add(Pooling2dDescriptor(**fields), x, output=(output or x.info).with_shape([OPEN] * 4))
    return op.squeeze(op.add(Pooling2dDescriptor(**fields), op.unsqueeze(x, [2]), output=output), [2])


@operator("AveragePool", outline=same_rank)
def average_pool(
    op: Builder,
    x: Slot,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Slot:
    geometry = Geometry.of(len(kernel_shape), auto_pad, pads, strides, dilations)
    if ceil_mode and count_include_pad and max(geometry.dilations) > 1:
        # ONNX's own tests and ONNX Runtime divide the last window by different counts.
        raise UnsupportedError("dilations, ceil_mode and count_include_pad together")
    return pool(op, x, PoolingAlgorithm.AVERAGE, kernel_shape, geometry, ceil_mode, count_include_pad)


def _max_pool_outline(op: Builder) -> list[TensorInfo]:
    shape = op.first.info.shape
    values = op.first.info.with_shape(shape and (*shape[:2], *[OPEN] * (len(shape) - 2)))
    return [values, values.with_type(np.int64)]


@operator("MaxPool", outline=_max_pool_outline, keeps_quantization=True)
def max_pool(
    op: Builder,
    x: Slot,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    storage_order: Literal[0, 1] = 0,
    strides: Ints = (),
) -> list[Slot]:
    geometry = Geometry.of(len(kernel_shape), auto_pad, pads, strides, dilations)
    values = pool(op, x, PoolingAlgorithm.MAX, kernel_shape, geometry, ceil_mode)
    if not op.wants(1):
        return [values]
    batch, channels, *lengths = op.sizes(x)
    taps, is_inside = _taps(op, lengths, geometry.windows(lengths, kernel_shape, ceil=ceil_mode))
    # A tap in the padding repeats the window's first real one, which therefore still wins a tie.
    first_inside = np.take_along_axis(taps, is_inside.argmax(-1)[..., None], -1)
    taps = np.where(is_inside, taps, first_inside)
    best = op.add(ArgMinMaxDescriptor(ArgMinMaxFunction.MAX), _gather(op, x, taps), output=TensorInfo(None, np.int64))
    if storage_order:
        taps = np.ravel_multi_index(np.unravel_index(taps, lengths), lengths, order="F")
    table = op.constant(np.broadcast_to(taps.astype(np.int64), (batch, channels, *taps.shape)))
    in_plane = op.squeeze(op.add(GatherElementsDescriptor(-1), table, op.unsqueeze(best, [-1])), [-1])
    planes = op.reshape(op.positions(batch * channels), (batch, channels, *[1] * len(lengths)))
    return [values, op.plus(in_plane, op.times(planes, math.prod(lengths)))]


def _taps(op: Builder, lengths: Sequence[int], windows: Sequence[Window]) -> tuple[Array, Array]:
    """For each output and tap: the nearest position in the flattened image, and whether the tap is inside it."""
    outputs, sizes = [each.output for each in windows], [each.size for each in windows]
    reserve_table(op.network, [*outputs, *sizes], "a table of pooling windows")
    grids = np.indices([*outputs, *sizes], np.int64, sparse=True)
    flat, is_inside = np.zeros((), np.int64), np.ones((), bool)
    for axis, (length, window) in enumerate(zip(lengths, windows, strict=True)):
        at = grids[axis] * window.stride + grids[len(windows) + axis] * window.dilation - window.before
        flat, is_inside = flat * length + at.clip(0, length - 1), is_inside & (at >= 0) & (at < length)
    return flat.reshape(*outputs, math.prod(sizes)), is_inside.reshape(*outputs, math.prod(sizes))


def _gather(op: Builder, x: Slot, taps: Array) -> Slot:
    return op.add(GatherDescriptor(2), op.flatten(x, 2, op.rank(x)), op.constant(taps))


@operator("LpPool", since=2, outline=same_rank)
def lp_pool(
    op: Builder,
    x: Slot,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    p: int = 2,
    pads: Ints = (),
    strides: Ints = (),
) -> Slot:
    geometry, lengths = Geometry.of(len(kernel_shape), auto_pad, pads, strides, dilations), op.sizes(x)[2:]
    require(len(lengths) == len(kernel_shape), f"the kernel {list(kernel_shape)} does not fit {x.info}")
    taps, is_inside = _taps(op, lengths, geometry.windows(lengths, kernel_shape, ceil=ceil_mode))
    return _norm(op, op.where(op.constant(is_inside), _gather(op, x, taps), 0), p, [-1], keep_dims=False)


def _norm(op: Builder, x: Slot, p: int, axes: Sequence[int], keep_dims: bool) -> Slot:
    require(p > 0, "p must be positive")
    powers = op.binary(BinaryOperation.POWER, op.unary(UnaryOperation.ABS, x), p)
    return op.binary(BinaryOperation.POWER, op.reduce(ReduceOperation.SUM, powers, axes, keep_dims), 1 / p)


@operator("GlobalAveragePool", "GlobalMaxPool")
def global_pool(op: Builder, x: Slot) -> Slot:
    operation = ReduceOperation.MAX if op.operator == "GlobalMaxPool" else ReduceOperation.MEAN
    return op.reduce(operation, x, range(2, op.rank(x)))


@operator("GlobalLpPool", since=2)
def global_lp_pool(op: Builder, x: Slot, *, p: int = 2) -> Slot:
    return _norm(op, x, p, range(2, op.rank(x)), keep_dims=True)


@operator("MaxUnpool", outline=same_rank)
def max_unpool(
    op: Builder,
    x: Slot,
    indices: Slot,
    output_shape: Ints = (),
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Slot:
    geometry, sizes = Geometry.of(len(kernel_shape), "NOTSET", pads, strides, ()), op.sizes(x)
    require(len(sizes) == len(kernel_shape) + 2, f"the kernel {list(kernel_shape)} does not fit {x.info}")
    axes = zip(sizes[2:], kernel_shape, geometry.strides, geometry.before, geometry.after, strict=True)
    shape = output_shape or (*sizes[:2], *[(n - 1) * step + size - start - end for n, size, step, start, end in axes])
    require(all(size >= 0 for size in shape), f"the shape {list(shape)} is negative")
    zeros = op.filled([math.prod(shape)], 0, x.info.dtype)
    return op.reshape(op.add(ScatterElementsDescriptor(), zeros, op.reshape(indices, [-1]), op.reshape(x, [-1])), shape)
