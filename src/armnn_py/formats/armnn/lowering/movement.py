"""Lowers layers that move or repeat data. Most become a Gather with constant indices along each axis."""

from __future__ import annotations

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.decompositions.building import add, instead, is_per_axis, move_axes, reshape
from armnn_py.formats.decompositions.movement import (
    broadcast_as_tile,
    copy_as_reshape,
    gathered,
    known_result_as_constant,
    pad_by_gather,
    relabelled,
    reverse_by_gather,
    shuffle_by_gather,
    sliced_ranges,
)
from armnn_py.graph import AnyLayer, Descriptor, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import PaddingMode
from armnn_py.layers.slicing import SlicingBase

_INT32 = np.iinfo(np.int32)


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
        ranges = [
            steps if len(steps) > 1 else range(steps.start, steps.start + len(steps)) for steps in sliced_ranges(layer)
        ]
        plain = layers.StridedSliceDescriptor(
            begin=tuple(steps.start for steps in ranges),
            end=tuple(steps.stop for steps in ranges),
            stride=tuple(steps.step for steps in ranges),
            end_mask=sum(1 << axis for axis, steps in enumerate(ranges) if steps.stop < 0 < len(steps)),
        )
        return relabelled(network, add(network, plain, x) if ranges else x, layer)

    return spell_out_slice


@rule(SlicingBase)
def slice_by_gather(network: Network, layer: Layer[SlicingBase]) -> Replacement:
    """Arm NN 20.08 slices neither integers nor more than four axes."""
    x = layer.inputs[0]
    if isinstance(layer.descriptor, layers.SplitterDescriptor) or (0 < x.info.rank <= 4 and x.info.dtype != np.int32):
        return None
    return gathered(network, layer, sliced_ranges(layer))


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
    return gathered(network, layer, (np.arange(tiled) % max(size, 1) for size, tiled in sizes))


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


RULES = (copy_as_reshape, reshape_with_new_scale, read_from_slot_zero, broadcast_as_tile, overlapping_views_as_slices)
TARGET_RULES = {
    Target.NEWEST: (pad_by_gather(PaddingMode.EDGE, PaddingMode.WRAP), _spell_out_slice(knows_all_masks=True)),
    Target.V20_08: (
        pad_by_gather(PaddingMode.EDGE, PaddingMode.WRAP, PaddingMode.REFLECT, PaddingMode.SYMMETRIC),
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
