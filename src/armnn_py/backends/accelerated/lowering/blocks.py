"""Moving blocks between axes: split some axes, transpose, and merge."""

from __future__ import annotations

import operator

import numpy as np

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import (
    as_output_stores,
    bind_reshaped,
    from_channels_last,
    pad_with,
    reshaped,
    to_channels_last,
)
from armnn_py.backends.accelerated.movement.refusals import changes_storage, unless_convertible
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import stored_zero_point
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Layer, OutputSlot, Shape
from armnn_py.layers.blocks import (
    BatchToSpaceNdDescriptor,
    ChannelShuffleDescriptor,
    DepthToSpaceDescriptor,
    SpaceToBatchNdDescriptor,
    SpaceToDepthDescriptor,
)
from armnn_py.layers.window import DataLayout


def _bind_image(planner: Planner, slot: OutputSlot, view: View, layout: DataLayout) -> None:
    """Makes a tensor of a view whose elements are in channels-last order."""
    if layout.channels_last:
        bind_reshaped(planner, slot, view)
    else:
        batch, channels, *spatial = slot.shape
        planner.bind(slot, from_channels_last(reshaped(planner, view, (batch, *spatial, channels)), layout))


def _interleaved(first: Shape, second: Shape) -> Shape:
    return tuple(size for pair in zip(first, second, strict=True) for size in pair)


@lowers(SpaceToDepthDescriptor, refusal=unless_convertible)
def space_to_depth(planner: Planner, layer: Layer[SpaceToDepthDescriptor]) -> None:
    block, layout = layer.descriptor.block_size, layer.descriptor.data_layout
    view = to_channels_last(as_output_stores(planner, layer), layout)
    batch, height, width, channels = view.shape
    view = reshaped(planner, view, (batch, height // block, block, width // block, block, channels))
    _bind_image(planner, layer.output, view.transposed((0, 1, 3, 2, 4, 5)), layout)


@lowers(DepthToSpaceDescriptor, refusal=changes_storage)
def depth_to_space(planner: Planner, layer: Layer[DepthToSpaceDescriptor]) -> None:
    block, layout = layer.descriptor.block_size, layer.descriptor.data_layout
    view = to_channels_last(planner.tensor(layer.inputs[0]), layout)
    view = reshaped(planner, view, (*view.shape[:3], block, block, view.shape[3] // block**2))
    _bind_image(planner, layer.output, view.transposed((0, 1, 3, 2, 4, 5)), layout)


@lowers(SpaceToBatchNdDescriptor, refusal=unless_convertible)
def space_to_batch(planner: Planner, layer: Layer[SpaceToBatchNdDescriptor]) -> None:
    blocks, layout = layer.descriptor.block_shape, layer.descriptor.data_layout
    view, stop = to_channels_last(as_output_stores(planner, layer), layout), 1 + len(blocks)
    pads = [(0, 0), *layer.descriptor.pad_list, *[(0, 0)] * (len(view.shape) - stop)]
    if any(map(any, pads)):
        padded = planner.temporary(
            tuple(size + sum(pair) for size, pair in zip(view.shape, pads, strict=True)), view.dtype
        )
        pad_with(planner, view, padded, pads, np.array(stored_zero_point(layer.output.info)).astype(view.dtype))
        view = padded
    counts = tuple(size // block for size, block in zip(view.shape[1:stop], blocks, strict=True))
    view = reshaped(planner, view, (view.shape[0], *_interleaved(counts, blocks), *view.shape[stop:]))
    end = 2 * len(blocks) + 1
    order = (*range(2, end, 2), 0, *range(1, end, 2), *range(end, len(view.shape)))
    _bind_image(planner, layer.output, view.transposed(order), layout)


@lowers(BatchToSpaceNdDescriptor, refusal=unless_convertible)
def batch_to_space(planner: Planner, layer: Layer[BatchToSpaceNdDescriptor]) -> None:
    blocks, layout, batch = layer.descriptor.block_shape, layer.descriptor.data_layout, layer.output.shape[0]
    view, count = to_channels_last(as_output_stores(planner, layer), layout), len(blocks)
    sizes, rest = tuple(map(operator.mul, view.shape[1:], blocks)), view.shape[1 + count :]
    view = reshaped(planner, view, (*blocks, batch, *view.shape[1:]))
    pairs = _interleaved(tuple(range(count + 1, 2 * count + 1)), tuple(range(count)))
    whole = reshaped(
        planner, view.transposed((count, *pairs, *range(2 * count + 1, len(view.shape)))), (batch, *sizes, *rest)
    )
    kept = (slice(before, size - after) for size, (before, after) in zip(sizes, layer.descriptor.crops, strict=True))
    planner.bind(
        layer.output, from_channels_last(whole.indexed((slice(None), *kept, *[slice(None)] * len(rest))), layout)
    )


@lowers(ChannelShuffleDescriptor, refusal=unless_convertible)
def channel_shuffle(planner: Planner, layer: Layer[ChannelShuffleDescriptor]) -> None:
    shape, groups = layer.output.shape, layer.descriptor.num_groups
    axis = layer.descriptor.axis % len(shape)
    view = reshaped(
        planner, as_output_stores(planner, layer), (*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])
    )
    bind_reshaped(
        planner, layer.output, view.transposed((*range(axis), axis + 1, axis, *range(axis + 2, len(shape) + 1)))
    )
