"""What the window of a convolution or a pooling can do in place of the layers around it."""

from __future__ import annotations

import math
import operator
from typing import TypeVar

import numpy as np

from armnn_py.graph import OPEN, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.blocks import BatchToSpaceNdDescriptor, SpaceToBatchNdDescriptor
from armnn_py.layers.convolution import ConvolutionBase, TransposeConvolution2dDescriptor
from armnn_py.layers.elementwise import ActivationDescriptor, clamp_bounds
from armnn_py.layers.movement import PadDescriptor, PaddingMode
from armnn_py.layers.pooling import OutputShapeRounding, PaddingMethod, Pooling2dDescriptor, PoolingAlgorithm
from armnn_py.layers.reduction import MeanDescriptor, ReduceDescriptor, ReduceOperation
from armnn_py.layers.window import DataLayout, Padding, Window
from armnn_py.optimizer.passes.matching import (
    is_float,
    is_per_axis,
    keeps_type,
    producer,
    rebuild,
    rule,
    source,
)

W = TypeVar("W", ConvolutionBase, Pooling2dDescriptor)
Pads = tuple[int, int, int, int]
"""Top, bottom, left, right."""


@rule(ConvolutionBase)
def fold_pad_into_convolution(network: Network, layer: Layer[ConvolutionBase]) -> Replacement:
    padded, weights, *bias = layer.inputs
    descriptor, found = layer.descriptor, _spatial_pad(padded, layer.descriptor.data_layout)
    if found is None or isinstance(descriptor, TransposeConvolution2dDescriptor):
        return None
    x, pads, value = found
    own = _own_pads(descriptor, descriptor.windows(padded.shape, weights.shape))
    if own is None or value != _zero(x):
        return None
    return rebuild(network, layer, _with_pads(descriptor, own, pads), x, weights, *bias)


@rule(Pooling2dDescriptor)
def fold_pad_into_pooling(network: Network, layer: Layer[Pooling2dDescriptor]) -> Replacement:
    """A pool's own padding supplies no value, so this is exact only where the pad's value makes no difference."""
    padded, descriptor = source(layer), layer.descriptor
    found = _spatial_pad(padded, descriptor.data_layout)
    if found is None or descriptor.output_shape_rounding is not OutputShapeRounding.FLOOR or descriptor.stride_x == 0:
        return None
    x, pads, value = found
    own = _own_pads(descriptor, descriptor.windows(padded.shape))
    if own is None or (descriptor.dilation_x, descriptor.dilation_y) != (1, 1) or 0 in x.shape:
        return None
    folded = _with_pads(descriptor, own, pads)
    if max(folded.pad_top, folded.pad_bottom) >= folded.pool_height:
        return None
    if max(folded.pad_left, folded.pad_right) >= folded.pool_width:
        return None
    if descriptor.pool_type is PoolingAlgorithm.MAX:
        return rebuild(network, layer, folded, x) if value <= _lower_bound(x) else None
    if value != _zero(x) or (any(own) and descriptor.padding_method is PaddingMethod.EXCLUDE):
        return None
    return rebuild(network, layer, folded.replace(padding_method=PaddingMethod.IGNORE_VALUE), x)


@rule(Pooling2dDescriptor)
def global_pooling_as_reduction(network: Network, layer: Layer[Pooling2dDescriptor]) -> Replacement:
    x, descriptor = source(layer), layer.descriptor
    sizes = descriptor.data_layout.unpack(x.shape)[1]
    if sizes != (descriptor.pool_height, descriptor.pool_width) or descriptor.pool_type is PoolingAlgorithm.L2:
        return None
    if any(w.before or w.after or w.output != 1 or w.dilation != 1 for w in descriptor.windows(x.shape)):
        return None
    axes = (1, 2) if descriptor.data_layout.channels_last else (2, 3)
    if descriptor.pool_type is PoolingAlgorithm.MAX:
        return rebuild(network, layer, ReduceDescriptor(axes, True, ReduceOperation.MAX), x)
    return rebuild(network, layer, MeanDescriptor(axes, True), x) if is_float(x) or x.info.quantization else None


@rule(BatchToSpaceNdDescriptor)
def space_to_batch_as_dilation(network: Network, layer: Layer[BatchToSpaceNdDescriptor]) -> Replacement:
    """TensorFlow's way to dilate: SpaceToBatchNd, a plain convolution, perhaps an activation, BatchToSpaceNd."""
    activation = producer(source(layer), ActivationDescriptor, sole=True)
    convolution = producer(source(activation or layer), ConvolutionBase, sole=True)
    if convolution is None:
        return None
    spread = producer(source(convolution), SpaceToBatchNdDescriptor)
    if spread is None or not (keeps_type(spread) and keeps_type(layer)):
        return None
    plain, (blocks, weights, *bias), block = convolution.descriptor, convolution.inputs, layer.descriptor.block_shape
    if isinstance(plain, TransposeConvolution2dDescriptor) or len(block) != 2 or spread.descriptor.block_shape != block:
        return None
    if len({plain.data_layout, spread.descriptor.data_layout, layer.descriptor.data_layout}) > 1:
        return None
    if (plain.stride_y, plain.stride_x) != (1, 1) or is_per_axis(layer.output):
        return None
    own = _own_pads(plain, plain.windows(blocks.shape, weights.shape))
    top, bottom, left, right = np.subtract(spread.descriptor.pad_list, layer.descriptor.crops).ravel().tolist()
    if own is None or min(top, bottom, left, right) < 0:
        return None
    dilated = plain.replace(dilation_y=plain.dilation_y * block[0], dilation_x=plain.dilation_x * block[1])
    stretched = own[0] * block[0], own[1] * block[0], own[2] * block[1], own[3] * block[1]
    dilated, info = _with_pads(dilated, stretched, (top, bottom, left, right)), convolution.output.info
    result: OutputSlot = network.add(
        dilated, source(spread), weights, *bias, output_info=info.with_shape(layer.output.shape)
    )
    return rebuild(network, layer, activation.descriptor, result) if activation else result


def _spatial_pad(slot: OutputSlot, layout: DataLayout) -> tuple[OutputSlot, Pads, float] | None:
    """The image, the padding and its stored value, if `slot` is an image with a constant border."""
    layer = producer(slot, PadDescriptor)
    if layer is None or layer.descriptor.padding_mode is not PaddingMode.CONSTANT:
        return None
    batch, *pairs = layer.descriptor.pad_list
    channels = pairs.pop(-1 if layout.channels_last else 0)
    if any(batch) or any(channels) or not keeps_type(layer) or is_per_axis(slot):
        return None
    return source(layer), (*pairs[0], *pairs[1]), layer.descriptor.pad_value


def _own_pads(descriptor: ConvolutionBase | Pooling2dDescriptor, windows: tuple[Window, Window]) -> Pads | None:
    """None while SAME padding waits for a size."""
    vertical, horizontal = windows
    if descriptor.padding is not Padding.EXPLICIT and OPEN in (vertical.output, horizontal.output):
        return None
    return vertical.before, vertical.after, horizontal.before, horizontal.after


def _with_pads(descriptor: W, own: Pads, extra: Pads) -> W:
    top, bottom, left, right = map(operator.add, own, extra)
    return descriptor.replace(pad_top=top, pad_bottom=bottom, pad_left=left, pad_right=right, padding=Padding.EXPLICIT)


def _zero(x: OutputSlot) -> int:
    return x.info.quantization.zero_point if x.info.quantization else 0


def _lower_bound(x: OutputSlot) -> float:
    """A stored value that no element of x is below."""
    bounds = clamp_bounds(x.layer.descriptor)
    if bounds and bounds[0] >= 0:
        return _zero(x)
    return np.iinfo(x.info.dtype).min if x.info.dtype.kind in "iu" else -math.inf


RULES = (fold_pad_into_convolution, fold_pad_into_pooling, global_pooling_as_reduction, space_to_batch_as_dilation)
