"""Operators that spread each input over a window of outputs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Unpack

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, geometry_and_groups, over_images
from armnn_py.formats.onnx.operators.movement import stated_shape
from armnn_py.formats.onnx.operators.weights import rearranged
from armnn_py.formats.onnx.operators.windows import Geometry
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.formats.overlap import overlap_add, taps_along, transpose_convolve_volume
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.convolution import (
    TransposeConvolution2dDescriptor,
)
from armnn_py.layers.shapes import quotient, require, require_rank
from armnn_py.layers.window import DataLayout, Padding


@operator("ConvTranspose", outline=same_rank)
def conv_transpose(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None = None,
    *,
    output_padding: Ints = (),
    output_shape: Ints = (),
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    geometry, group = geometry_and_groups(op, weights, attributes)
    rank = len(geometry.strides)
    require(len(output_padding) in (0, rank), f"output_padding does not fit {rank} spatial axes")
    require(len(output_shape) in (0, rank, rank + 2), f"output_shape does not fit {rank} spatial axes")
    if rank == 1:
        weights = rearranged(op, weights, lambda each: op.unsqueeze(each, [2]))
    weights, sizes = _filters_first(op, weights, group), output_shape[-rank:]
    planar = _transposed(geometry, slice(-2, None), output_padding, sizes).replace(groups=group)
    if rank < 3:
        return over_images(op, planar.replace(bias_enabled=bias is not None), x, weights, bias, rank, None)
    require_rank(op.sizes(x), 5)
    op.sizes(weights)
    along_depth = _transposed(geometry, slice(0, 2), output_padding, sizes)
    operands = op.move_axis(x, 1, 4), op.move_axis(weights, 1, 4)
    result = transpose_convolve_volume(op.add, *operands, _channels_last(planar), _channels_last(along_depth))
    return op.move_axis(op.plus(result, bias) if bias else result, 4, 1)


def _transposed(geometry: Geometry, axes: slice, output_padding: Ints, sizes: Ints) -> TransposeConvolution2dDescriptor:
    """For one or two of the spatial axes."""
    fields = geometry.along(axes).fields()
    *_, rows, columns = 0, 0, *output_padding[axes]
    descriptor = TransposeConvolution2dDescriptor(**fields, output_padding=(rows, columns))
    if not sizes:
        return descriptor
    # The size overrides the pads, and an odd crop is at the start unless auto_pad says otherwise.
    padding = Padding.SAME_UPPER if geometry.padding is Padding.SAME_UPPER else Padding.SAME_LOWER
    return descriptor.replace(output_shape=(OPEN, OPEN, *(1, *sizes[axes])[-2:]), padding=padding)


def _channels_last(descriptor: TransposeConvolution2dDescriptor) -> TransposeConvolution2dDescriptor:
    shape = descriptor.output_shape and (OPEN, *descriptor.output_shape[2:], OPEN)
    return descriptor.replace(data_layout=DataLayout.NHWC, output_shape=shape)


def _filters_first(op: Builder, weights: Slot, groups: int) -> Slot:
    """[inputs, filters / groups, ...] as [filters, inputs / groups, ...]."""
    if groups == 1:
        return rearranged(op, weights, lambda each: op.move_axis(each, 1, 0))
    channels, filters, *kernel = op.sizes(weights)
    require(groups > 0 and channels % groups == 0, f"{channels} channels do not make {groups} groups")
    by_group = op.move_axis(op.reshape(weights, (groups, channels // groups, filters, *kernel)), 2, 1)
    return op.reshape(by_group, (groups * filters, channels // groups, *kernel))


def _col2im_outline(op: Builder) -> Sequence[TensorInfo]:
    image = stated_shape(op.input(1))
    return [op.first.info.with_shape(image and (OPEN, OPEN, *image))]


@operator("Col2Im", outline=_col2im_outline)
def col2im(
    op: Builder, x: Slot, image: Ints, block: Ints, *, dilations: Ints = (), pads: Ints = (), strides: Ints = ()
) -> Slot:
    require(len(image) == len(block) and min((*image, *block), default=0) > 0, "the image or the block is not a shape")
    require_rank(op.sizes(x), 3)
    windows = Geometry.of(len(image), "NOTSET", pads, strides, dilations).windows(image, block)
    batch, channels = x.shape[0], quotient(x.shape[1], math.prod(block), "the rows")
    result = op.reshape(x, (batch * channels, *block, *(window.output for window in windows)))
    for length, window in zip(image, windows, strict=True):
        # As a block's axis goes, the next of the image's axes takes the place of the one before.
        result = overlap_add(op.add, taps_along(op.add, result, 1), len(block), window._replace(output=length))
    return op.reshape(result, (batch, channels, *image))
