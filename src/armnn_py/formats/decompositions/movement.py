"""Layers that move or repeat data, as simpler ones. Many become a Gather with constant indices along each axis."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, as_output, instead, is_real, reshape, take, with_rank
from armnn_py.graph import AnyLayer, Descriptor, Layer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import PaddingMode
from armnn_py.layers.slicing import BasicIndex, SlicingBase


def relabelled(network: Network, x: OutputSlot, layer: AnyLayer) -> OutputSlot:
    """The same stored values in the shape and quantisation of the layer's output."""
    if x.info.same_type(layer.output.info):
        return reshape(network, x, layer.output.shape)
    return instead(network, layer, layers.ReshapeDescriptor(layer.output.shape), x)[0]


def gathered(network: Network, layer: AnyLayer, indices: Iterable[Any]) -> OutputSlot:
    """The layer's output, given the positions that it takes along each axis. Only slices do not requantise."""
    x = layer.inputs[0]
    for axis, positions in enumerate(indices):
        x = take(network, x, axis, positions)
    return (relabelled if isinstance(layer.descriptor, SlicingBase) else as_output)(network, x, layer)


def slice_ranges(shape: Shape, index: BasicIndex) -> list[range]:
    """The positions that an index takes along each axis."""
    items = [item for item in index if item is not None]
    boxes = [item if isinstance(item, slice) else slice(item, item + 1 or None) for item in items]
    return [range(size)[box] for size, box in zip(shape, boxes, strict=True)]


def sliced_ranges(layer: Layer[SlicingBase]) -> list[range]:
    return slice_ranges(layer.inputs[0].shape, layer.descriptor.index_of(0, layer.inputs[0].shape))


@rule(layers.MemCopyDescriptor)
def copy_as_reshape(network: Network, layer: AnyLayer) -> Replacement:
    return instead(network, layer, layers.ReshapeDescriptor(layer.output.shape))


@rule(layers.BroadcastToDescriptor)
def broadcast_as_tile(network: Network, layer: AnyLayer) -> Replacement:
    shape = layer.output.shape
    x = with_rank(network, layer.inputs[0], len(shape))
    multiples = tuple(wanted if size == 1 else 1 for size, wanted in zip(x.shape, shape, strict=True))
    return as_output(network, x if x.shape == shape else add(network, layers.TileDescriptor(multiples), x), layer)


def pad_by_gather(*modes: PaddingMode) -> Rule:
    @rule(layers.PadDescriptor)
    def gather_padding(network: Network, layer: Layer[layers.PadDescriptor]) -> Replacement:
        mode: Any = layer.descriptor.padding_mode
        if mode not in modes or not layer.inputs[0].info.size:
            return None
        axes = zip(layer.inputs[0].shape, layer.descriptor.pad_list, strict=True)
        return gathered(network, layer, (np.pad(np.arange(size), pads, mode.value) for size, pads in axes))

    return gather_padding


@rule(layers.StridedSliceDescriptor)
def strided_slice_by_gather(network: Network, layer: Layer[layers.StridedSliceDescriptor]) -> Replacement:
    return gathered(network, layer, sliced_ranges(layer))


@rule(layers.ResizeDescriptor)
def resize_by_gather(network: Network, layer: Layer[layers.ResizeDescriptor]) -> Replacement:
    descriptor, x = layer.descriptor, layer.inputs[0]
    is_nearest = descriptor.method is layers.ResizeMethod.NEAREST_NEIGHBOR
    if not (is_nearest or is_real(x)):
        return None
    for axis in map(descriptor.data_layout.index, "WH"):
        sizes = x.shape[axis], layer.output.shape[axis]
        if is_nearest or sizes[0] == 1:
            x = take(network, x, axis, descriptor.nearest_inputs(*sizes))
            continue
        pairs, weights = descriptor.linear_inputs(*sizes)
        first, second = (Term(network, take(network, x, axis, positions)) for positions in pairs.T)
        weights = weights.reshape((-1,) + (1,) * (x.info.rank - 1 - axis)).astype(first.slot.info.dtype)
        near, far = (Term(network, network.add_constant(each)) for each in (1 - weights, weights))
        x = (first * near + second * far).slot
    return as_output(network, x, layer)


@rule(layers.GatherNdDescriptor)
def gather_nd_as_gather(network: Network, layer: Layer[layers.GatherNdDescriptor]) -> Replacement:
    """Numbers the addressed axes through, as one."""
    (x, indices), batch = layer.inputs, layer.descriptor.batch_dims
    end = batch + indices.shape[-1]
    sizes = np.array(x.shape[batch:end], indices.info.dtype)
    strides = np.array([math.prod(x.shape[axis + 1 : end]) for axis in range(batch, end)], sizes.dtype)
    is_negative = add(network, layers.ComparisonDescriptor(layers.ComparisonOperation.LESS), indices, sizes * 0)
    from_end = add(network, layers.AdditionDescriptor(), indices, sizes)
    indices = add(network, layers.SelectDescriptor(), is_negative, from_end, indices)
    places = add(
        network, layers.ReduceDescriptor((-1,)), add(network, layers.MultiplicationDescriptor(), indices, strides)
    )
    rows = reshape(network, x, (*x.shape[:batch], math.prod(x.shape[batch:end]), *x.shape[end:]))
    return instead(network, layer, layers.GatherDescriptor(batch, batch), rows, places)


@rule(layers.ReverseV2Descriptor)
def reverse_by_gather(network: Network, layer: AnyLayer) -> Replacement:
    axes, shape = layer.inputs[1].value, layer.output.shape
    if axes is None or not all(-len(shape) <= axis < len(shape) for axis in axes.flat):
        return None
    flipped = {axis % len(shape) for axis in axes.flat}
    return gathered(network, layer, (range(size)[:: -1 if axis in flipped else 1] for axis, size in enumerate(shape)))


@rule(layers.ChannelShuffleDescriptor)
def shuffle_by_gather(network: Network, layer: Layer[layers.ChannelShuffleDescriptor]) -> Replacement:
    indices, axis = [np.arange(size) for size in layer.output.shape], layer.descriptor.axis
    indices[axis] = indices[axis].reshape(layer.descriptor.num_groups, -1).T.reshape(-1)
    return gathered(network, layer, indices)


@rule(Descriptor)
def known_result_as_constant(network: Network, layer: AnyLayer) -> Replacement:
    if isinstance(layer.descriptor, layers.FillDescriptor):
        value: Any = layer.descriptor.value
    elif isinstance(layer.descriptor, layers.ShapeDescriptor):
        value = layer.inputs[0].shape
    else:
        return None
    info = layer.output.info
    return network.add_constant(np.broadcast_to(info.quantize(value), info.dims), info.quantization, copy=False)
