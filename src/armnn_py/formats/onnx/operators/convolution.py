"""Convolutions. Those with one spatial axis run as images of one row."""

from __future__ import annotations

from functools import lru_cache
from typing import TypedDict, Unpack

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.weights import rearranged
from armnn_py.formats.onnx.operators.windows import AutoPad, Geometry
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.graph import OPEN, Descriptor, TensorInfo
from armnn_py.layers.convolution import (
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    DepthwiseConvolution2dDescriptor,
)
from armnn_py.layers.shapes import require, same_shape
from armnn_py.layers.window import DataLayout


class ConvAttributes(TypedDict, total=False):
    auto_pad: AutoPad
    dilations: Ints
    group: int
    kernel_shape: Ints
    pads: Ints
    strides: Ints


def geometry_and_groups(op: Builder, weights: Slot, attributes: ConvAttributes) -> tuple[Geometry, int]:
    kernel = op.shape(weights)[2:]
    if len(kernel) > 3:
        raise UnsupportedError(f"{len(kernel)} spatial axes")
    if kernel_shape := attributes.get("kernel_shape"):
        same_shape(kernel, kernel_shape, "the kernel")
    lists = attributes.get("pads", ()), attributes.get("strides", ()), attributes.get("dilations", ())
    return Geometry.of(len(kernel), attributes.get("auto_pad", "NOTSET"), *lists), attributes.get("group", 1)


def convolve(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None,
    geometry: Geometry,
    groups: int,
    output: TensorInfo | None = None,
) -> Slot:
    require(groups > 0, "the number of groups must be positive")
    if op.rank(weights) == 5:
        volume = Convolution3dDescriptor(
            **geometry.fields(), bias_enabled=bias is not None, data_layout=DataLayout.NCDHW, groups=groups
        )
        weights = rearranged(op, weights, lambda each: op.transpose(each, (2, 3, 4, 1, 0)))
        return op.add(volume, x, weights, *([bias] if bias else []), output=output)
    if op.rank(weights) == 3:
        weights = rearranged(op, weights, lambda each: op.unsqueeze(each, [2]))
    if is_depthwise := groups > 1 and weights.shape[1] == 1:
        channels = OPEN if x.info.shape is None else x.shape[1]
        require(channels in (OPEN, groups), f"{channels} channels do not make {groups} groups of one")
        weights = rearranged(op, weights, lambda each: op.transpose(each, (1, 2, 3, 0)))
    descriptor = _planar_descriptor(geometry, bias is not None, None if is_depthwise else groups)
    return over_images(op, descriptor, x, weights, bias, len(geometry.strides), output)


@lru_cache(64)  # a model has a few kinds of convolution, many times over
def _planar_descriptor(geometry: Geometry, has_bias: bool, groups: int | None) -> Descriptor:
    """A depthwise one if there are no `groups`."""
    if groups is None:
        return DepthwiseConvolution2dDescriptor(**geometry.fields(), bias_enabled=has_bias)
    return Convolution2dDescriptor(**geometry.fields(), bias_enabled=has_bias, groups=groups)


def over_images(
    op: Builder, descriptor: Descriptor, x: Slot, weights: Slot, bias: Slot | None, rank: int, output: TensorInfo | None
) -> Slot:
    """Applies a 2-D convolution to a tensor with `rank` spatial axes, one or two."""
    image = op.unsqueeze(x, [2]) if rank == 1 else x
    filters = weights.shape[3 if isinstance(descriptor, DepthwiseConvolution2dDescriptor) else 0]
    declared = (output or x.info).with_shape((OPEN, filters, 1 if rank == 1 else OPEN, OPEN))
    result = op.add(descriptor, image, weights, *([bias] if bias else []), output=declared)
    return op.squeeze(result, [2]) if rank == 1 else result


@operator("Conv", outline=same_rank)
def conv(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None = None,
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    geometry, group = geometry_and_groups(op, weights, attributes)
    return convolve(op, x, weights, bias, geometry, group)
