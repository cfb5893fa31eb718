"""Lowers convolutions, pooling and matrix products."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.lowering.building import (
    Term,
    add,
    as_output,
    in_float,
    instead,
    is_per_axis,
    reshape,
    split,
    transpose,
)
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import Descriptor, Layer, Network
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import ArithmeticBase
from armnn_py.layers.window import DataLayout, Padding, Window

_PAD_FIELDS = (("pad_front", "pad_back"), ("pad_top", "pad_bottom"), ("pad_left", "pad_right"))
_POOLS = (layers.Pooling2dDescriptor, layers.Pooling3dDescriptor)
_SLIDING = (layers.Convolution2dDescriptor, layers.DepthwiseConvolution2dDescriptor, layers.Convolution3dDescriptor)
_OF_ONE_TYPE = (
    ConvolutionBase,
    ArithmeticBase,
    layers.ActivationDescriptor,
    layers.ElementwiseUnaryDescriptor,
    layers.FullyConnectedDescriptor,
    layers.MeanDescriptor,
    layers.Pooling2dDescriptor,
    layers.PreluDescriptor,
    layers.ResizeDescriptor,
    layers.SoftmaxDescriptor,
)


def _explicit(windows: Sequence[Window]) -> dict[str, Any]:
    fields: dict[str, Any] = {"padding": Padding.EXPLICIT}
    for (before, after), window in zip(_PAD_FIELDS[-len(windows) :], windows, strict=True):
        fields[before], fields[after] = window.before, max(window.after, 0)
    return fields


@rule(Descriptor)
def resolve_same_padding(network: Network, layer: Layer[Any]) -> Replacement:
    if not isinstance(layer.descriptor, _SLIDING + _POOLS) or layer.descriptor.padding is Padding.EXPLICIT:
        return None
    descriptor: Any = layer.descriptor
    fields = _explicit(descriptor.windows(*(slot.shape for slot in layer.inputs[:2])))
    if isinstance(descriptor, _POOLS):
        fields["output_shape_rounding"] = layers.OutputShapeRounding.FLOOR
    return instead(network, layer, descriptor.replace(**fields))


@rule(layers.TransposeConvolution2dDescriptor)
def spell_out_transposed_kernel(network: Network, layer: Layer[layers.TransposeConvolution2dDescriptor]) -> Replacement:
    """Zero taps stand for dilation, and for the outputs beyond the last input's reach."""
    descriptor, (image, weights, *bias) = layer.descriptor, layer.inputs
    vertical, horizontal = windows = descriptor.windows(image.shape, weights.shape)
    plain = descriptor.replace(**_explicit(windows), dilation_x=1, dilation_y=1, output_shape=(), output_padding=(0, 0))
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
    operands = [split(network, image, axis, groups), split(network, weights, 0, groups)]
    operands += [split(network, reshape(network, each, (each.info.size,)), 0, groups) for each in bias]
    single, like = descriptor.replace(groups=1), layer.output.info
    parts = [add(network, single, *group, like=like) for group in zip(*operands, strict=True)]
    return instead(network, layer, layers.ConcatDescriptor(axis), *parts)


@rule(layers.FullyConnectedDescriptor)
def flatten_rows(network: Network, layer: Layer[layers.FullyConnectedDescriptor]) -> Replacement:
    """Arm NN keeps axis 0 of an input of rank 2 or 4, flattens the rest, and gives a matrix."""
    descriptor, (rows, weights, *bias) = layer.descriptor, layer.inputs
    count, depth = math.prod(layer.output.shape[:-1]), weights.shape[descriptor.transpose_weight_matrix]
    if not descriptor.keep_dims and rows.info.rank in (2, 4) and rows.shape[0] == count:
        return None
    rows = reshape(network, rows, (count, depth))
    product = add(network, descriptor.replace(keep_dims=False), rows, weights, *bias, like=layer.output.info)
    return reshape(network, product, layer.output.shape)


@rule(Descriptor)
def mixed_types_in_float(network: Network, layer: Layer[Descriptor]) -> Replacement:
    """Arm NN 20.08 wants one type for a layer's data, weights and output."""
    infos = [slot.info for slot in (*layer.inputs[:2], *layer.outputs)]
    is_mixed = len({info.dtype for info in infos}) > 1 and any(info.quantization for info in infos)
    return in_float(network, layer) if is_mixed and isinstance(layer.descriptor, _OF_ONE_TYPE) else None


@rule(layers.FullyConnectedDescriptor)
def per_axis_rows_as_convolution(network: Network, layer: Layer[layers.FullyConnectedDescriptor]) -> Replacement:
    descriptor, (rows, weights, *bias) = layer.descriptor, layer.inputs
    quantization, unit_axis = weights.info.quantization, 0 if descriptor.transpose_weight_matrix else 1
    if weights.value is None or quantization is None or quantization.axis != unit_axis:
        return None
    matrix = np.moveaxis(weights.value, unit_axis, 0)
    filters = network.add_constant(matrix[:, None, None], quantization.along(0), copy=False)
    image = reshape(network, rows, (layer.output.shape[0], 1, 1, matrix.shape[1]))
    convolution = layers.Convolution2dDescriptor(bias_enabled=descriptor.bias_enabled, data_layout=DataLayout.NHWC)
    return reshape(
        network, add(network, convolution, image, filters, *bias, like=layer.output.info), layer.output.shape
    )


@rule(layers.BatchMatMulDescriptor)
def constant_matmul_as_fully_connected(network: Network, layer: Layer[layers.BatchMatMulDescriptor]) -> Replacement:
    descriptor, (x, y) = layer.descriptor, layer.inputs
    is_plain = descriptor.replace(transpose_x=False, transpose_y=False) == layers.BatchMatMulDescriptor()
    if not is_plain or y.value is None or math.prod(y.shape[:-2]) != 1 or (is_per_axis(y) and y.info.rank > 2):
        return None
    if descriptor.transpose_x:
        x = transpose(network, x, (*range(x.info.rank - 2), x.info.rank - 1, x.info.rank - 2))
    dense = layers.FullyConnectedDescriptor(transpose_weight_matrix=descriptor.transpose_y)
    product = add(network, dense, x, reshape(network, y, y.shape[-2:]), like=layer.output.info)
    return reshape(network, product, layer.output.shape)


@rule(layers.Pooling2dDescriptor)
def l2_pool_as_average(network: Network, layer: Layer[layers.Pooling2dDescriptor]) -> Replacement:
    if layer.descriptor.pool_type is not layers.PoolingAlgorithm.L2:
        return None
    average = layer.descriptor.replace(pool_type=layers.PoolingAlgorithm.AVERAGE)
    root = Term(network, layer.inputs[0]).activation("square").apply(average).activation("sqrt")
    return as_output(network, root.slot, layer)


RULES = (resolve_same_padding, spell_out_transposed_kernel, split_groups, flatten_rows)
TARGET_RULES = {
    Target.NEWEST: (),
    Target.V20_08: (
        mixed_types_in_float,
        per_axis_rows_as_convolution,
        constant_matmul_as_fully_connected,
        l2_pool_as_average,
    ),
}
