"""Concats whose parts need not be copied."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

from armnn_py.graph import OPEN, Array, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.conversion import QuantizeDescriptor
from armnn_py.layers.convolution import Convolution2dDescriptor, ConvolutionBase
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor
from armnn_py.layers.slicing import SlicingBase, Span, span, takes_all
from armnn_py.layers.window import Padding
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import is_per_axis, keeps_type, producer, rebuild, rule, source
from armnn_py.sizes import is_traced, provably_equal

Steps = tuple[Span, ...]
"""The positions that a part takes along each axis of a whole."""


def _origin(part: OutputSlot) -> tuple[OutputSlot, Steps]:
    """The tensor that `part` is cut from by any number of slices, and where. Open axes must be taken whole."""
    whole, steps = part, _all_of(part)
    while isinstance(descriptor := whole.layer.descriptor, SlicingBase) and not is_per_axis(whole):
        larger = source(whole.layer)
        if (shape := larger.info.shape) is None or not larger.info.same_type(whole.info):
            break
        index = descriptor.index_of(whole.index, shape)
        slices = [item for item in index if isinstance(item, slice)]
        if len(slices) < len(index):
            break
        if any(size == OPEN and not takes_all(item, 2**31) for size, item in zip(shape, slices, strict=True)):
            break
        steps = tuple(
            own if size == OPEN else _select(span(item, size), own)
            for size, item, own in zip(shape, slices, steps, strict=True)
        )
        whole = larger
    return whole, steps


def _all_of(tensor: OutputSlot) -> Steps:
    return tuple(Span(0, size, 1) for size in tensor.shape)


def _select(outer: Span, inner: Span) -> Span:
    step = 1 if provably_equal(inner.length, 1) else outer.step * inner.step
    return Span(outer.start + outer.step * inner.start, inner.length, step)


def _is_part(origin: tuple[OutputSlot, Steps], whole: OutputSlot, wanted: list[Span]) -> bool:
    return origin[0] is whole and provably_equal(tuple(map(tuple, origin[1])), tuple(map(tuple, wanted)))


@rule(ConcatDescriptor)
def rejoin_slices(network: Network, layer: Layer[ConcatDescriptor]) -> Replacement:
    """Replaces neighbouring slices that make up a whole tensor by that tensor."""
    if layer.descriptor.view_origins:
        return None
    parts, axis = layer.inputs, layer.descriptor.axis % layer.output.info.rank
    origins = list(map(_origin, parts))
    fewer: list[OutputSlot] = []
    first = 0
    while first < len(parts):
        count = _parts_of_whole(parts, origins, first, axis)
        fewer.append(origins[first][0] if count > 1 else parts[first])
        first += count
    return None if len(fewer) == len(parts) else rebuild(network, layer, layer.descriptor, *fewer)


def _parts_of_whole(parts: list[OutputSlot], origins: list[tuple[OutputSlot, Steps]], first: int, axis: int) -> int:
    """How many parts, from `first` on, make up the tensor that they were cut from; or 1 if they do not."""
    whole = origins[first][0]
    wanted, covered = list(_all_of(whole)), 0
    for last in range(first, len(parts)):
        wanted[axis] = Span(covered, parts[last].shape[axis], 1)
        covered += parts[last].shape[axis]
        if OPEN in (whole.shape[axis], parts[last].shape[axis]) or not _is_part(origins[last], whole, wanted):
            break
        if last > first and provably_equal(covered, whole.shape[axis]):
            return last - first + 1
    return 1


@rule(Convolution2dDescriptor)
def convolve_phases_in_place(network: Network, layer: Layer[Convolution2dDescriptor]) -> Replacement:
    """YOLO's "focus" stacks an image's every n-th pixel as channels. A filter n times as large reads the image."""
    descriptor, (joined, weights, *bias) = layer.descriptor, layer.inputs
    layout, concat = descriptor.data_layout, producer(joined, ConcatDescriptor, sole=True)
    if concat is None or not weights.is_constant or not keeps_type(concat) or is_per_axis(weights):
        return None
    if (descriptor.groups, descriptor.dilation_x, descriptor.dilation_y) != (1, 1, 1):
        return None
    if (found := _phases(concat, *map(layout.index, "HWC"))) is None:
        return None
    image, phases = found
    block, to_last = math.isqrt(len(phases)), tuple(map(layout.index, "NHWC"))

    def spread() -> Array:
        filters, height, width, _ = (small := weights.read().transpose(to_last)).shape
        parts = small.reshape(filters, height, width, len(phases), -1)
        large = np.empty((filters, height * block, width * block, parts.shape[4]), small.dtype)
        for position, (y, x) in enumerate(phases):
            large[:, y::block, x::block] = parts[:, :, :, position]
        return large.transpose(np.argsort(to_last))

    vertical, horizontal = descriptor.windows(joined.shape, weights.shape)
    enlarged = descriptor.replace(
        pad_top=block * vertical.before,
        pad_bottom=block * vertical.after,
        pad_left=block * horizontal.before,
        pad_right=block * horizontal.after,
        stride_y=block * vertical.stride,
        stride_x=block * horizontal.stride,
        padding=Padding.EXPLICIT,
    )
    large_weights = derive(network, weights, ("phases", layout, phases), spread, weights.info.quantization)
    return rebuild(network, layer, enlarged, image, large_weights, *bias)


def _phases(
    concat: Layer[ConcatDescriptor], rows: int, columns: int, channels: int
) -> tuple[OutputSlot, tuple[tuple[int, int], ...]] | None:
    """The image and each part's first pixel, if the parts are its n by n phases."""
    block = math.isqrt(len(concat.input_slots))
    if block < 2 or concat.descriptor.view_origins or concat.descriptor.axis % 4 != channels:
        return None
    origins = list(map(_origin, concat.inputs))
    image, phases = origins[0][0], tuple((steps[rows].start, steps[columns].start) for _, steps in origins)
    if (
        OPEN in image.shape[1:]
        or 0 in image.shape
        or is_traced(phases)
        or sorted(phases) != list(product(range(block), repeat=2))
    ):
        return None
    if any(concat.output.shape[axis] * block != image.shape[axis] for axis in (rows, columns)):
        return None
    wanted = list(_all_of(image))
    for origin, (y, x) in zip(origins, phases, strict=True):
        for axis, first in ((rows, y), (columns, x)):
            wanted[axis] = _select(Span(first, 0, block), Span(0, origin[1][axis].length, 1))
        if not _is_part(origin, image, wanted):
            return None
    return image, phases


@rule(ConcatDescriptor)
def requantize_parts_first(network: Network, layer: Layer[ConcatDescriptor]) -> Replacement:
    """Moves a Concat's change of scale before it, where it fuses with the convolution that makes the part."""
    info = layer.output.info
    if info.quantization is None or info.dtype.itemsize != 1 or is_per_axis(layer.output):
        return None
    if source(layer).info.dtype != info.dtype:  # the parts must stay of one type
        return None
    parts = [
        network.add(QuantizeDescriptor(), part, output_info=info.with_shape(part.shape))
        if not part.info.same_type(info) and _convolved(part)
        else part
        for part in layer.inputs
    ]
    return None if parts == layer.inputs else rebuild(network, layer, layer.descriptor, *parts)


def _convolved(part: OutputSlot) -> bool:
    reshape = producer(part, ReshapeDescriptor, sole=True)
    made = source(reshape) if reshape else part
    return not is_per_axis(part) and producer(made, ConvolutionBase, sole=True) is not None


RULES = (rejoin_slices, convolve_phases_in_place, requantize_parts_first)
