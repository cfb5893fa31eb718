"""Operators that read an image at computed places."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.movement import stated_shape
from armnn_py.formats.onnx.operators.windows import Geometry
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.formats.tables import reserve_table
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.elementwise import LogicalBinaryDescriptor, UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.sampling import GridSampleDescriptor, Interpolation, Outside, RoiAlignDescriptor
from armnn_py.layers.shapes import quotient, require, require_rank, same_shape


@operator("GridSample", "com.microsoft.GridSample")
def grid_sample(
    op: Builder,
    x: Slot,
    grid: Slot,
    *,
    align_corners: bool = False,
    mode: Literal["linear", "bilinear", "nearest", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Slot:
    descriptor = GridSampleDescriptor(Interpolation(mode.removeprefix("bi")), Outside(padding_mode), align_corners)
    return op.add(descriptor, x, grid)


def _affine_grid_outline(op: Builder) -> Sequence[TensorInfo]:
    size = stated_shape(op.input(1))
    return [op.first.info.with_shape(size and (size[0], *size[2:], max(len(size) - 2, 0)))]


@operator("AffineGrid", outline=_affine_grid_outline)
def affine_grid(op: Builder, theta: Slot, size: Ints, *, align_corners: bool = False) -> Slot:
    lengths = size[2:]
    require(
        len(lengths) in (2, 3) and all(each > 0 for each in size),
        f"{list(size)} is not the shape of an image or a volume",
    )
    reserve_table(op.network, (*lengths, 4), "a grid")
    edges = [1.0 if align_corners else 1 - 1 / length for length in lengths]
    axes = np.meshgrid(
        *[np.linspace(-edge, edge, length) for edge, length in zip(edges, lengths, strict=True)], indexing="ij"
    )
    places = np.stack([*axes[::-1], np.ones(lengths)], -1).reshape(math.prod(lengths), -1)
    moved = product(op, op.constant(places, theta.info.dtype), theta, transpose_b=True)
    return op.reshape(moved, (size[0], *lengths, len(lengths)))


@operator("RoiAlign")
def roi_align(
    op: Builder,
    x: Slot,
    boxes: Slot,
    batch_indices: Slot,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] | None = None,
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Slot:
    half_pixel = coordinate_transformation_mode == "half_pixel" if coordinate_transformation_mode else op.version >= 16
    descriptor = RoiAlignDescriptor(
        output_height, output_width, sampling_ratio, spatial_scale, mode == "max", half_pixel
    )
    return op.add(descriptor, x, boxes, batch_indices)


def _coordinates(shape: Sequence[int]) -> Array:
    """A row for each element, in order."""
    return np.indices(shape).reshape(len(shape), -1).T


@operator("DeformConv", outline=same_rank)
def deform_conv(
    op: Builder,
    x: Slot,
    weights: Slot,
    offsets: Slot,
    bias: Slot | None = None,
    mask: Slot | None = None,
    *,
    offset_group: int = 1,
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    """Samples each output's taps into a row of an image, which an ordinary convolution then multiplies."""
    geometry, groups = geometry_and_groups(op, weights, attributes)
    (filters, depth, *kernel), rank = op.sizes(weights), len(geometry.strides)
    require(rank > 1 and offset_group > 0, "it needs two or three spatial axes, and a group of offsets")
    require_rank(op.sizes(x), rank + 2)
    batch, channels, *image = x.shape
    windows = geometry.windows(image, tuple(kernel))
    outputs = [window.output for window in windows]
    taps, points, parts = math.prod(kernel), math.prod(outputs), batch * offset_group
    same_shape(op.sizes(offsets), (batch, offset_group * taps * rank, *outputs), "the offsets")
    reserve_table(op.network, (points + taps, rank), "the places of a convolution's taps")
    starts = _coordinates(outputs)[:, np.newaxis] * geometry.strides - geometry.before
    regular = op.plus(op.constant(starts, x.info.dtype), _coordinates(kernel) * geometry.dilations)
    places = op.plus(op.move_axis(op.reshape(offsets, (parts, taps, rank, points)), 3, 1), regular)
    grid = op.reshape(op.part(places, 3, None, None, -1), (parts, points, taps, *[1] * (rank - 2), rank))
    images = op.reshape(x, (parts, quotient(channels, offset_group, "the channels"), *image))
    samples = op.reshape(op.add(GridSampleDescriptor(in_pixels=True), images, grid), (*images.shape[:2], points, taps))
    if mask:
        same_shape(op.sizes(mask), (batch, offset_group * taps, *outputs), "the mask")
        samples = op.times(samples, op.move_axis(op.reshape(mask, (parts, 1, taps, points)), 3, 2))
    rows, flat = op.reshape(samples, (batch, channels, points, taps)), op.reshape(weights, (filters, depth, 1, taps))
    result = convolve(op, rows, flat, bias, Geometry.of(2, "NOTSET", (), (), ()), groups)
    return op.reshape(result, (batch, filters, *outputs))


def _crop_places(op: Builder, boxes: Slot, axis: int, length: int, count: int) -> Slot:
    """[boxes, count]: evenly spaced pixel numbers, of which the first and the last are on a box's edges."""
    start, end = (op.part(boxes, 1, column, column + 1) for column in (axis, axis + 2))
    if count == 1:
        return op.times(op.plus(start, end), (length - 1) / 2)
    step = op.over(op.times(op.minus(end, start), length - 1), count - 1)
    inner = op.plus(op.times(start, length - 1), op.times(step, op.cast(op.positions(count - 1), np.float32)))
    return op.concat([inner, op.times(end, length - 1)], 1)


@operator("com.microsoft.CropAndResize", outline=same_rank)
def crop_and_resize(
    op: Builder,
    x: Slot,
    boxes: Slot,
    batch_indices: Slot,
    size: Ints,
    *,
    extrapolation_value: float = 0.0,
    mode: Literal["bilinear", "nearest"] = "bilinear",
) -> Slot:
    """Boxes are (y1, x1, y2, x2), as shares of the image. Only the pixels that are read are gathered."""
    require_rank(op.sizes(x), 4)
    same_shape(op.shape(boxes), (OPEN, 4), "the boxes")
    require(len(size) == 2 and all(each > 0 for each in size), f"{list(size)} is not a height and a width")
    batch, channels, height, width = x.shape
    pixels = op.reshape(op.move_axis(x, 1, 3), (batch * height * width, channels))
    wanted = [
        op.unsqueeze(_crop_places(op, op.cast(boxes, np.float32), axis, x.shape[2 + axis], size[axis]), [2 - axis])
        for axis in (0, 1)
    ]
    held = [op.minimum(op.maximum(each, 0), length - 1) for each, length in zip(wanted, (height, width), strict=True)]

    def read(before: Slot, axis: int) -> Slot:
        """Interpolates along the axes from `axis` on. `before` numbers a place among the earlier ones."""
        if axis == 2:
            return op.add(GatherDescriptor(), pixels, before)

        def at(whole: Slot) -> Slot:
            return read(op.plus(op.times(before, x.shape[2 + axis]), op.cast(whole, np.int64)), axis + 1)

        if mode == "nearest":
            return at(op.unary(UnaryOperation.FLOOR, op.plus(held[axis], 0.5)))
        low = op.unary(UnaryOperation.FLOOR, held[axis])
        near, far = at(low), at(op.unary(UnaryOperation.CEIL, held[axis]))
        share = op.cast(op.unsqueeze(op.minus(held[axis], low), [3]), x.info.dtype)
        return op.plus(near, op.times(op.minus(far, near), share))

    is_inside = op.add(LogicalBinaryDescriptor(), *map(op.equal, wanted, held))
    samples = read(op.unsqueeze(op.cast(batch_indices, np.int64), [1, 2]), 0)
    return op.move_axis(op.where(op.unsqueeze(is_inside, [3]), samples, extrapolation_value), 3, 1)
