"""Layers that move or repeat data, as simpler ones. Many become a Gather with constant indices along each axis."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import add, as_output, instead, reshape, take, with_rank
from armnn_py.graph import AnyLayer, Descriptor, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import PaddingMode
from armnn_py.layers.slicing import SlicingBase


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


def slice_ranges(layer: Layer[SlicingBase]) -> list[range]:
    shape = layer.inputs[0].shape
    items = [item for item in layer.descriptor.indices(shape)[0] if item is not None]
    boxes = [item if isinstance(item, slice) else slice(item, item + 1 or None) for item in items]
    return [range(size)[box] for size, box in zip(shape, boxes, strict=True)]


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
