"""Lowers convolutions, pooling and matrix products."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.decompositions.building import add, in_float, instead, is_per_axis, reshape, transpose
from armnn_py.formats.decompositions.windows import (
    explicit_padding,
    l2_pool_as_average,
    resample_by_gather,
    spell_out_transposed_kernel,
    split_groups,
    split_groups_of_volume,
)
from armnn_py.graph import Descriptor, Layer, Network
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import ArithmeticBase
from armnn_py.layers.window import DataLayout, Padding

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


@rule(Descriptor)
def resolve_same_padding(network: Network, layer: Layer[Any]) -> Replacement:
    if not isinstance(layer.descriptor, _SLIDING + _POOLS) or layer.descriptor.padding is Padding.EXPLICIT:
        return None
    descriptor: Any = layer.descriptor
    fields = explicit_padding(descriptor.windows(*(slot.shape for slot in layer.inputs[:2])))
    if isinstance(descriptor, _POOLS):
        fields["output_shape_rounding"] = layers.OutputShapeRounding.FLOOR
    return instead(network, layer, descriptor.replace(**fields))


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


RULES = (
    resolve_same_padding,
    spell_out_transposed_kernel,
    split_groups,
    split_groups_of_volume,
    resample_by_gather,
    flatten_rows,
)
TARGET_RULES = {
    Target.NEWEST: (),
    Target.V20_08: (
        mixed_types_in_float,
        per_axis_rows_as_convolution,
        constant_matmul_as_fully_connected,
        l2_pool_as_average,
    ),
}
