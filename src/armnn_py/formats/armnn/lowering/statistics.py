"""Lowers reductions, normalisations and softmax."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.schema import SOFTMAX_UINT8, Target
from armnn_py.formats.decompositions.building import (
    Term,
    add,
    as_output,
    in_float,
    instead,
    is_real,
    move_axes,
    reshape,
    transpose,
)
from armnn_py.formats.decompositions.normalization import expand_layer_normalization, expand_rms_normalization
from armnn_py.graph import Descriptor, Layer, Network
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers import DataLayout, ReduceOperation
from armnn_py.layers.reduction import ReductionBase

_IMAGES_ONLY = (
    layers.BatchNormalizationDescriptor,
    layers.InstanceNormalizationDescriptor,
    layers.NormalizationDescriptor,
)
_FLOAT_ONLY_IN_20_08 = (
    layers.FloorDescriptor,
    layers.InstanceNormalizationDescriptor,
    layers.LogSoftmaxDescriptor,
    layers.NormalizationDescriptor,  # which gives its output the input's scale
)


@rule(Descriptor)
def normalize_as_image(network: Network, layer: Layer[Any]) -> Replacement:
    """Arm NN's normalisations take only rank 4."""
    descriptor = layer.descriptor
    if not isinstance(descriptor, _IMAGES_ONLY) or (layer.output.info.rank == 4 and len(descriptor.data_layout) == 4):
        return None
    if getattr(descriptor, "norm_channel_type", None) is layers.NormalizationAlgorithmChannel.WITHIN:
        return None
    (x, *statistics), shape = layer.inputs, layer.output.shape
    layout = DataLayout.NHWC if descriptor.data_layout.channels_last else DataLayout.NCHW
    spatial, channels = (shape[1:-1], shape[-1]) if layout.channels_last else (shape[2:], shape[1])
    image = layout.pack(shape[0], (math.prod(spatial), 1), channels)
    planar = descriptor.replace(data_layout=layout)
    return reshape(
        network, add(network, planar, reshape(network, x, image), *statistics, like=layer.output.info), shape
    )


@rule(layers.SoftmaxDescriptor)
def softmax_with_another_scale(network: Network, layer: Layer[layers.SoftmaxDescriptor]) -> Replacement:
    output = layer.output.info
    if output.dtype == np.uint8 and output.quantization not in (None, SOFTMAX_UINT8):
        return in_float(network, layer)
    return None


@rule(layers.SoftmaxDescriptor)
def softmax_on_the_last_axis(network: Network, layer: Layer[layers.SoftmaxDescriptor]) -> Replacement:
    if layer.descriptor.axis == -1:
        return None
    last = layer.output.info.rank - 1
    axis = layer.descriptor.axis % (last + 1)
    moved = move_axes(network, layer.inputs[0], [axis], last)
    return move_axes(
        network, add(network, layer.descriptor.replace(axis=-1), moved, like=layer.output.info), [last], axis
    )


@rule(Descriptor)
def compute_in_float(network: Network, layer: Layer[Descriptor]) -> Replacement:
    applies = isinstance(layer.descriptor, _FLOAT_ONLY_IN_20_08) and layer.inputs[0].info.quantization
    return in_float(network, layer) if applies else None


@rule(layers.NormalizationDescriptor)
def normalize_within_channels_first(network: Network, layer: Layer[layers.NormalizationDescriptor]) -> Replacement:
    """Arm NN takes the last two axes for the image, whatever the layout."""
    descriptor = layer.descriptor
    is_within = descriptor.norm_channel_type is layers.NormalizationAlgorithmChannel.WITHIN
    if not is_within or descriptor.data_layout is not DataLayout.NHWC or layer.output.info.rank != 4:
        return None
    planes = transpose(network, layer.inputs[0], (0, 3, 1, 2))
    return transpose(network, add(network, descriptor.replace(data_layout=DataLayout.NCHW), planes), (0, 2, 3, 1))


@rule(ReductionBase)
def reduce_by_mean_or_pool(network: Network, layer: Layer[ReductionBase]) -> Replacement:
    descriptor, x = layer.descriptor, layer.inputs[0]
    operation, axes = descriptor.reduce_operation, descriptor.axes(x.info.rank)
    if operation is ReduceOperation.PROD or not is_real(x):
        return None
    if operation is ReduceOperation.MEAN and 0 < x.info.rank <= 4:
        mean = layers.MeanDescriptor(descriptor.axis, descriptor.keep_dims)
        return None if mean == descriptor else instead(network, layer, mean)
    count = math.prod(x.shape[axis] for axis in axes)
    moved = move_axes(network, x, axes, x.info.rank - len(axes))
    rows = Term(network, reshape(network, moved, (1, 1, layer.output.info.size, count)))
    if operation in (ReduceOperation.MEAN, ReduceOperation.SUM):
        result = rows.apply(layers.MeanDescriptor((3,)))
        result = result.linear(count) if operation is ReduceOperation.SUM else result
    else:
        largest = layers.Pooling2dDescriptor(pool_width=count, pool_height=1, stride_x=1, stride_y=1)
        result = rows.apply(largest) if operation is ReduceOperation.MAX else -(-rows).apply(largest)
    return as_output(network, result.slot, layer)


RULES = (expand_layer_normalization, expand_rms_normalization, normalize_as_image, softmax_with_another_scale)
TARGET_RULES = {
    Target.NEWEST: (),
    Target.V20_08: (
        softmax_on_the_last_axis,
        compute_in_float,
        normalize_within_channels_first,
        reduce_by_mean_or_pool,
    ),
}
