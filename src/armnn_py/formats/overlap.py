"""Windows that are spread along an axis and added up: transposed convolutions of volumes, and Col2Im."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import TypeAlias

from armnn_py.graph import OPEN, OutputSlot
from armnn_py.integers import ceil_div
from armnn_py.layers.convolution import TransposeConvolution2dDescriptor
from armnn_py.layers.elementwise import BinaryOperation, ElementwiseBinaryDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor, ReshapeDescriptor
from armnn_py.layers.shapes import with_size
from armnn_py.layers.slicing import SliceDescriptor
from armnn_py.layers.window import Window
from armnn_py.limits import limits
from armnn_py.sizes import larger

AddLayer: TypeAlias = Callable[..., OutputSlot]
"""Takes a descriptor and its inputs."""

_LAYERS_PER_TAP = 8


def _part(add: AddLayer, x: OutputSlot, axis: int, start: int, size: int) -> OutputSlot:
    return add(SliceDescriptor(with_size((0,) * x.info.rank, axis, start), with_size(x.shape, axis, size)), x)


def _padded(add: AddLayer, x: OutputSlot, axis: int, before: int, after: int) -> OutputSlot:
    pads = tuple((before, after) if each == axis else (0, 0) for each in range(x.info.rank))
    return add(PadDescriptor(pads), x) if before or after else x


def taps_along(add: AddLayer, x: OutputSlot, axis: int) -> list[OutputSlot]:
    """Each position of an axis, without that axis."""
    limits.check_layers(_LAYERS_PER_TAP * x.shape[axis])
    rest = ReshapeDescriptor(x.shape[:axis] + x.shape[axis + 1 :])
    return [add(rest, _part(add, x, axis, tap, 1)) for tap in range(x.shape[axis])]


def overlap_add(add: AddLayer, taps: Sequence[OutputSlot], axis: int, window: Window) -> OutputSlot:
    """Position `p` of tap `t` adds to output `p * stride + t * dilation - before`. All shapes are static and alike.

    Outputs that lie a stride apart read the same taps, so each such phase is a sum of shifted copies. Nothing is
    multiplied, and a NaN reaches only its own output.
    """
    shape, stride = taps[0].shape, window.stride
    length = larger(shape[axis] + (window.extent - 1) // stride, ceil_div(window.before + window.output, stride))
    limits.check_tensor(with_size(shape, axis, length * stride), taps[0].info.dtype.itemsize)
    terms: dict[int, list[OutputSlot]] = {}
    for position, tap in enumerate(taps):
        shift, phase = divmod(position * window.dilation, stride)
        terms.setdefault(phase, []).append(_padded(add, tap, axis, shift, length - shape[axis] - shift))
    phases, parts = sorted(terms), []
    for phase, following in zip(phases, [*phases[1:], stride], strict=True):
        total = reduce(partial(add, ElementwiseBinaryDescriptor(BinaryOperation.ADD)), terms[phase])
        column = add(ReshapeDescriptor((*shape[:axis], length, 1, *shape[axis + 1 :])), total)
        parts.append(_padded(add, column, axis + 1, 0, following - phase - 1))
    whole = add(ReshapeDescriptor(with_size(shape, axis, length * stride)), add(ConcatDescriptor(axis + 1), *parts))
    return _part(add, whole, axis, window.before, window.output)


def transpose_convolve_volume(
    add: AddLayer,
    volume: OutputSlot,
    weights: OutputSlot,
    planar: TransposeConvolution2dDescriptor,
    along_depth: TransposeConvolution2dDescriptor,
) -> OutputSlot:
    """A volume [N, D, H, W, I] and weights [O, D, H, W, I / groups], without a bias.

    Each layer of the weights is applied to every slice as `planar` says. The depth goes as the height of `along_depth`.
    """
    batch, depth, *image = volume.shape
    window, _ = along_depth.windows((batch, depth, OPEN, OPEN), (OPEN, weights.shape[1], OPEN, OPEN))
    slices = add(ReshapeDescriptor((batch * depth, *image)), volume)
    images = [add(planar, slices, each) for each in taps_along(add, weights, 1)]
    taps = [add(ReshapeDescriptor((batch, depth, *each.shape[1:])), each) for each in images]
    return overlap_add(add, taps, 1, window)
