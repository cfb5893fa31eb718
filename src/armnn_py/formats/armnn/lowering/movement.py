"""Lowers layers that move or repeat data. Most become a Gather with constant indices along each axis."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.lowering.building import (
    add,
    instead,
    is_per_axis,
    move_axes,
    reshape,
    take,
    with_rank,
)
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import AnyLayer, Descriptor, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import PaddingMode
from armnn_py.layers.slicing import SlicingBase

_INT32 = np.iinfo(np.int32)


def _as_output(network: Network, x: OutputSlot, layer: AnyLayer) -> OutputSlot:
    """The same stored values in the shape and quantisation of the layer's output."""
    if x.info.same_type(layer.output.info):
        return reshape(network, x, layer.output.shape)
    return instead(network, layer, layers.ReshapeDescriptor(layer.output.shape), x)[0]


def _gathered(network: Network, layer: AnyLayer, indices: Iterable[Any]) -> OutputSlot:
    """The layer's output, given the positions that it takes along each axis of its input."""
    x = layer.inputs[0]
    for axis, positions in enumerate(indices):
        x = take(network, x, axis, positions)
    return _as_output(network, x, layer)


def _ranges(layer: Layer[SlicingBase]) -> list[range]:
    shape = layer.inputs[0].shape
    items = [item for item in layer.descriptor.indices(shape)[0] if item is not None]
    boxes = [item if isinstance(item, slice) else slice(item, item + 1 or None) for item in items]
    return [range(size)[box] for size, box in zip(shape, boxes, strict=True)]


@rule(layers.MemCopyDescriptor)
def copy_as_reshape(network: Network, layer: AnyLayer) -> Replacement:
    return instead(network, layer, layers.ReshapeDescriptor(layer.output.shape))


@rule(layers.ReshapeDescriptor)
def reshape_with_new_scale(network: Network, layer: AnyLayer) -> Replacement:
    """Arm NN gives a Reshape its input's quantisation. A Slice copies bytes too, and keeps its own."""
    x, wanted = layer.inputs[0], layer.output.info
    if x.info.same_type(wanted) or is_per_axis(x) or is_per_axis(layer.output):
        return None
    flat = reshape(network, x, (wanted.size,))
    return reshape(network, add(network, layers.SliceDescriptor((0,), flat.shape), flat, like=wanted), wanted.dims)


@rule(Descriptor)
def read_from_slot_zero(network: Network, layer: AnyLayer) -> Replacement:
    """Arm NN's Reshape looks at the type, and its Stack at the shape, of output 0 of whatever feeds them."""
    is_stack = isinstance(layer.descriptor, layers.StackDescriptor)
    if not (is_stack or isinstance(layer.descriptor, layers.ReshapeDescriptor)):
        return None

    def copied(x: OutputSlot) -> OutputSlot:
        first = x.layer.output.info
        is_misread = first.shape != x.shape if is_stack else not first.same_type(x.info)
        return add(network, layers.TransposeDescriptor(tuple(range(x.info.rank))), x) if is_misread else x

    inputs = [copied(x) for x in layer.inputs]
    return None if inputs == layer.inputs else instead(network, layer, layer.descriptor, *inputs)


@rule(layers.BroadcastToDescriptor)
def broadcast_as_tile(network: Network, layer: AnyLayer) -> Replacement:
    shape = layer.output.shape
    x = with_rank(network, layer.inputs[0], len(shape))
    multiples = tuple(wanted if size == 1 else 1 for size, wanted in zip(x.shape, shape, strict=True))
    return _as_output(network, x if x.shape == shape else add(network, layers.TileDescriptor(multiples), x), layer)


def _pad_by_gather(*modes: PaddingMode) -> Rule:
    @rule(layers.PadDescriptor)
    def pad_by_gather(network: Network, layer: Layer[layers.PadDescriptor]) -> Replacement:
        mode: Any = layer.descriptor.padding_mode
        if mode not in modes or not layer.inputs[0].info.size:
            return None
        axes = zip(layer.inputs[0].shape, layer.descriptor.pad_list, strict=True)
        return _gathered(network, layer, (np.pad(np.arange(size), pads, mode.value) for size, pads in axes))

    return pad_by_gather


def _spell_out_slice(*, knows_all_masks: bool) -> Rule:
    @rule(layers.StridedSliceDescriptor)
    def spell_out_slice(network: Network, layer: Layer[layers.StridedSliceDescriptor]) -> Replacement:
        """Arm NN wants a 32-bit entry per axis, and a shrunk axis to step forward to its neighbour."""
        d, x = layer.descriptor, layer.inputs[0]
        entries = list(zip(d.begin, d.end, d.stride, strict=True))
        shrunk = [entry for axis, entry in enumerate(entries) if d.shrink_axis_mask >> axis & 1]
        is_complete = knows_all_masks if d.ellipsis_mask or d.new_axis_mask else len(entries) == x.info.rank
        fits = all(_INT32.min <= number <= _INT32.max for entry in entries for number in entry)
        if is_complete and fits and all(stride > 0 and abs(end - begin) <= 1 for begin, end, stride in shrunk):
            return None
        ranges = [steps if len(steps) > 1 else range(steps.start, steps.start + len(steps)) for steps in _ranges(layer)]
        plain = layers.StridedSliceDescriptor(
            begin=tuple(steps.start for steps in ranges),
            end=tuple(steps.stop for steps in ranges),
            stride=tuple(steps.step for steps in ranges),
            end_mask=sum(1 << axis for axis, steps in enumerate(ranges) if steps.stop < 0 < len(steps)),
        )
        return _as_output(network, add(network, plain, x) if ranges else x, layer)

    return spell_out_slice


@rule(SlicingBase)
def slice_by_gather(network: Network, layer: Layer[SlicingBase]) -> Replacement:
    """Arm NN 20.08 slices neither integers nor more than four axes."""
    x = layer.inputs[0]
    if isinstance(layer.descriptor, layers.SplitterDescriptor) or (0 < x.info.rank <= 4 and x.info.dtype != np.int32):
        return None
    return _gathered(network, layer, _ranges(layer))


@rule(layers.SplitterDescriptor)
def overlapping_views_as_slices(network: Network, layer: Layer[layers.SplitterDescriptor]) -> Replacement:
    """In Arm NN an element that is in two views reaches only the first."""
    starts = np.array(layer.descriptor.view_origins)
    stops = starts + [slot.shape for slot in layer.outputs]
    read = [slot.index for slot in layer.outputs if slot.consumers]
    if not any(((starts[:view] < stops[view]) & (starts[view] < stops[:view])).all(axis=1).any() for view in read):
        return None
    views = zip(layer.descriptor.view_origins, layer.outputs, strict=True)
    return [add(network, layers.SliceDescriptor(at, slot.shape), *layer.inputs, like=slot.info) for at, slot in views]


@rule(layers.TileDescriptor)
def tile_by_gather(network: Network, layer: AnyLayer) -> Replacement:
    sizes = zip(layer.inputs[0].shape, layer.output.shape, strict=True)
    return _gathered(network, layer, (np.arange(tiled) % max(size, 1) for size, tiled in sizes))


@rule(layers.ReverseV2Descriptor)
def reverse_by_gather(network: Network, layer: AnyLayer) -> Replacement:
    axes, shape = layer.inputs[1].value, layer.output.shape
    if axes is None or not all(-len(shape) <= axis < len(shape) for axis in axes.flat):
        return None
    flipped = {axis % len(shape) for axis in axes.flat}
    return _gathered(network, layer, (range(size)[:: -1 if axis in flipped else 1] for axis, size in enumerate(shape)))


@rule(layers.ChannelShuffleDescriptor)
def shuffle_by_gather(network: Network, layer: Layer[layers.ChannelShuffleDescriptor]) -> Replacement:
    indices, axis = [np.arange(size) for size in layer.output.shape], layer.descriptor.axis
    indices[axis] = indices[axis].reshape(layer.descriptor.num_groups, -1).T.reshape(-1)
    return _gathered(network, layer, indices)


@rule(layers.GatherDescriptor)
def gather_along_the_first_axis(network: Network, layer: Layer[layers.GatherDescriptor]) -> Replacement:
    """Arm NN 20.08 takes no other axis, no scalar index and no negative one."""
    data, indices = layer.inputs
    axis = layer.descriptor.axis % data.info.rank
    wraps = indices.value is not None and bool(((indices.value < 0) & (indices.value >= -data.shape[axis])).any())
    if layer.descriptor.batch_dims or (layer.descriptor.axis == 0 and indices.shape and not wraps):
        return None
    if indices.value is not None and wraps:
        indices = network.add_constant(np.where(indices.value < 0, indices.value + data.shape[axis], indices.value))
    data, indices = move_axes(network, data, [axis], 0), reshape(network, indices, (indices.info.size,))
    taken = add(network, layers.GatherDescriptor(), data, indices, like=layer.output.info)
    return reshape(network, move_axes(network, taken, [0], axis), layer.output.shape)


@rule(layers.StackDescriptor)
def stack_as_concat(network: Network, layer: Layer[layers.StackDescriptor]) -> Replacement:
    """Arm NN 20.08 has no scalars to stack, and writes out of bounds when it stacks bytes along axis 0."""
    output = layer.output.info
    if layer.descriptor.axis % output.rank or (output.dtype == np.float32 and output.rank > 1):
        return None
    parts = [reshape(network, slot, (1, *layer.output.shape[1:])) for slot in layer.inputs]
    return instead(network, layer, layers.ConcatDescriptor(0), *parts)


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


RULES = (copy_as_reshape, reshape_with_new_scale, read_from_slot_zero, broadcast_as_tile, overlapping_views_as_slices)
TARGET_RULES = {
    Target.NEWEST: (_pad_by_gather(PaddingMode.EDGE, PaddingMode.WRAP), _spell_out_slice(knows_all_masks=True)),
    Target.V20_08: (
        _pad_by_gather(PaddingMode.EDGE, PaddingMode.WRAP, PaddingMode.REFLECT, PaddingMode.SYMMETRIC),
        slice_by_gather,
        _spell_out_slice(knows_all_masks=False),
        tile_by_gather,
        reverse_by_gather,
        shuffle_by_gather,
        gather_along_the_first_axis,
        stack_as_concat,
        known_result_as_constant,
    ),
}
