"""Convolutions, pooling and resampling in their plainer forms."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, as_output, instead, reshape, split, take, transpose
from armnn_py.graph import Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.shapes import with_size
from armnn_py.layers.window import Padding, Window
from armnn_py.limits import limits

_PAD_FIELDS = (("pad_front", "pad_back"), ("pad_top", "pad_bottom"), ("pad_left", "pad_right"))


def explicit_padding(windows: Sequence[Window]) -> dict[str, Any]:
    fields: dict[str, Any] = {"padding": Padding.EXPLICIT}
    for (before, after), window in zip(_PAD_FIELDS[-len(windows) :], windows, strict=True):
        fields[before], fields[after] = window.before, max(window.after, 0)
    return fields


@rule(layers.TransposeConvolution2dDescriptor)
def spell_out_transposed_kernel(network: Network, layer: Layer[layers.TransposeConvolution2dDescriptor]) -> Replacement:
    """Zero taps stand for dilation, and for the outputs beyond the last input's reach."""
    descriptor, (image, weights, *bias) = layer.descriptor, layer.inputs
    vertical, horizontal = windows = descriptor.windows(image.shape, weights.shape)
    plain = descriptor.replace(
        **explicit_padding(windows), dilation_x=1, dilation_y=1, output_shape=(), output_padding=(0, 0)
    )
    if plain == descriptor or weights.value is None:
        return None
    layout = descriptor.data_layout
    filters, size, depth = layout.unpack(weights.shape)
    extents = tuple(window.extent - min(window.after, 0) for window in windows)
    if extents != size:
        info = weights.info.with_shape(layout.pack(filters, extents, depth))
        spread = info.quantize(np.zeros(info.dims, np.float32))
        taps = (slice(0, window.extent, window.dilation) for window in (vertical, horizontal))
        spread[(slice(None),) * (1 if layout.channels_last else 2) + tuple(taps)] = weights.value
        weights = network.add_constant(spread, info.quantization, copy=False)
    return instead(network, layer, plain, image, weights, *bias)


@rule(ConvolutionBase)
def split_groups(network: Network, layer: Layer[ConvolutionBase]) -> Replacement:
    descriptor, (image, weights, *bias) = layer.descriptor, layer.inputs
    fields, layout = descriptor.fields(), descriptor.data_layout
    if (groups := fields.pop("groups", 1)) == 1:
        return None
    axis = 3 if layout.channels_last else 1
    if isinstance(descriptor, layers.Convolution2dDescriptor) and weights.shape[axis] == 1:
        weights = transpose(network, weights, (3, 1, 2, 0) if layout.channels_last else (1, 2, 3, 0))
        return instead(network, layer, layers.DepthwiseConvolution2dDescriptor(**fields), image, weights, *bias)
    return _by_group(
        network, layer, axis, [split(network, image, axis, groups), split(network, weights, 0, groups)], bias
    )


@rule(layers.Pooling2dDescriptor)
def l2_pool_as_average(network: Network, layer: Layer[layers.Pooling2dDescriptor]) -> Replacement:
    if layer.descriptor.pool_type is not layers.PoolingAlgorithm.L2:
        return None
    average = layer.descriptor.replace(pool_type=layers.PoolingAlgorithm.AVERAGE)
    root = Term(network, layer.inputs[0]).activation("square").apply(average).activation("sqrt")
    return as_output(network, root.slot, layer)


@rule(layers.Convolution3dDescriptor)
def split_groups_of_volume(network: Network, layer: Layer[layers.Convolution3dDescriptor]) -> Replacement:
    descriptor, (volume, weights, *bias) = layer.descriptor, layer.inputs
    if (groups := descriptor.groups) == 1:
        return None
    axis = 4 if descriptor.data_layout.channels_last else 1
    return _by_group(
        network, layer, axis, [split(network, volume, axis, groups), split(network, weights, 4, groups)], bias
    )


def _by_group(
    network: Network, layer: Layer[Any], axis: int, operands: list[Sequence[OutputSlot]], bias: list[OutputSlot]
) -> Replacement:
    """A convolution for each part of the operands, joined along the channels' axis."""
    biases = [split(network, reshape(network, each, (each.info.size,)), 0, layer.descriptor.groups) for each in bias]
    single, like = layer.descriptor.replace(groups=1), layer.output.info
    parts = [add(network, single, *group, like=like) for group in zip(*operands, *biases, strict=True)]
    return instead(network, layer, layers.ConcatDescriptor(axis), *parts)


@rule(layers.ResampleDescriptor)
def resample_by_gather(network: Network, layer: Layer[layers.ResampleDescriptor]) -> Replacement:
    x, indices, weights = layer.inputs
    if indices.value is None or weights.value is None:
        return None
    limits.check_layers(3 * indices.shape[1])
    axis, shares = layer.descriptor.axis % x.info.rank, weights.value / weights.value.sum(1, np.float64, keepdims=True)
    # A tap of no weight repeats the heaviest, or a NaN beyond the filter would reach the output.
    heaviest = np.take_along_axis(indices.value, shares.argmax(1, keepdims=True), 1)
    shape, total = with_size((1,) * x.info.rank, axis, len(shares)), None
    for places, share in zip(np.where(shares == 0, heaviest, indices.value).T, shares.T, strict=True):
        factors = share.reshape(shape).astype(x.info.dtype)
        term = add(network, layers.MultiplicationDescriptor(), take(network, x, axis, places), factors)
        total = add(network, layers.AdditionDescriptor(), total, term) if total else term
    return total
