"""Moving blocks of pixels or channels between axes."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from armnn_py.backends.reference.movement import unless_requantized_per_axis, unless_type_is_kept
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert
from armnn_py.backends.reference.window import from_channels_last, to_channels_last
from armnn_py.graph import Array, Shape
from armnn_py.layers.blocks import (
    BatchToSpaceNdDescriptor,
    ChannelShuffleDescriptor,
    DepthToSpaceDescriptor,
    SpaceToBatchNdDescriptor,
    SpaceToDepthDescriptor,
)


@implements(SpaceToDepthDescriptor, refusal=unless_requantized_per_axis)
def space_to_depth(node: Node[SpaceToDepthDescriptor], x: Array) -> Array:
    block, layout = node.descriptor.block_size, node.descriptor.data_layout
    x = to_channels_last(convert(x, node.inputs[0], node.output), layout)
    batch, rows, columns, channels = len(x), x.shape[1] // block, x.shape[2] // block, x.shape[3]
    x = x.reshape(batch, rows, block, columns, block, channels).swapaxes(2, 3)
    return from_channels_last(x.reshape(batch, rows, columns, block * block * channels), layout)


@implements(DepthToSpaceDescriptor, refusal=unless_type_is_kept)
def depth_to_space(node: Node[DepthToSpaceDescriptor], x: Array) -> Array:
    block, layout = node.descriptor.block_size, node.descriptor.data_layout
    x = to_channels_last(x, layout)
    (batch, rows, columns), channels = x.shape[:3], x.shape[3] // (block * block)
    x = x.reshape(batch, rows, columns, block, block, channels).swapaxes(2, 3)
    return from_channels_last(x.reshape(batch, rows * block, columns * block, channels), layout)


def _places(blocks: Shape) -> Iterator[tuple[slice, ...]]:
    """For each place in a block, the index that picks it from every block of every image."""
    for place in np.ndindex(blocks):
        yield slice(None), *(slice(start, None, step) for start, step in zip(place, blocks, strict=True))


@implements(SpaceToBatchNdDescriptor, refusal=unless_requantized_per_axis)
def space_to_batch(node: Node[SpaceToBatchNdDescriptor], x: Array) -> Array:
    blocks, layout = node.descriptor.block_shape, node.descriptor.data_layout
    x = to_channels_last(convert(x, node.inputs[0], node.output), layout)
    pads = [(0, 0), *node.descriptor.pad_list, *[(0, 0)] * (x.ndim - 1 - len(blocks))]
    x = np.pad(x, pads, constant_values=node.output.quantization.zero_point if node.output.quantization else 0)
    return from_channels_last(np.concatenate([x[place] for place in _places(blocks)]), layout)


@implements(BatchToSpaceNdDescriptor, refusal=unless_requantized_per_axis)
def batch_to_space(node: Node[BatchToSpaceNdDescriptor], x: Array) -> Array:
    blocks, layout = node.descriptor.block_shape, node.descriptor.data_layout
    x = to_channels_last(convert(x, node.inputs[0], node.output), layout)
    batch, rest = len(x) // math.prod(blocks), x.shape[1 + len(blocks) :]
    sizes = [size * block for size, block in zip(x.shape[1:], blocks, strict=False)]
    whole = np.empty((batch, *sizes, *rest), x.dtype)
    for place, part in zip(_places(blocks), np.split(x, math.prod(blocks)), strict=True):
        whole[place] = part
    kept = (slice(before, size - after) for size, (before, after) in zip(sizes, node.descriptor.crops, strict=True))
    return from_channels_last(whole[(slice(None), *kept)], layout)


@implements(ChannelShuffleDescriptor, refusal=unless_requantized_per_axis)
def channel_shuffle(node: Node[ChannelShuffleDescriptor], x: Array) -> Array:
    axis, groups = node.descriptor.axis, node.descriptor.num_groups
    order = np.arange(x.shape[axis]).reshape(groups, x.shape[axis] // groups).T.ravel()
    return convert(x, node.inputs[0], node.output).take(order, axis)
