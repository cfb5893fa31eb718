"""Convolutions, as a sum over the kernel's taps of one matrix product each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from armnn_py.backends.reference.matmul import accumulator_type, add_bias, product
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import precise
from armnn_py.backends.reference.window import from_channels_last, to_channels_last
from armnn_py.graph import Array, Shape
from armnn_py.layers.convolution import (
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    DepthwiseConvolution2dDescriptor,
    TransposeConvolution2dDescriptor,
)
from armnn_py.layers.window import Window

Region = tuple[slice, ...]


def _axis_taps(window: Window, positions: int, length: int) -> Iterator[tuple[int, slice, slice]]:
    """Each tap, the window positions at which it is not on padding, and the elements that it is on there."""
    for tap in range(window.size):
        offset = tap * window.dilation - window.before
        first, stop = max(-(offset // window.stride), 0), min(-((offset - length) // window.stride), positions)
        if first < stop:
            start, last = first * window.stride + offset, (stop - 1) * window.stride + offset
            yield tap, slice(first, stop), slice(start, last + 1, window.stride)


def _taps(windows: Sequence[Window], positions: Shape, lengths: Shape) -> Iterator[tuple[Shape, Region, Region]]:
    for combination in itertools.product(*map(_axis_taps, windows, positions, lengths)):
        tap, at, on = zip(*combination, strict=True)
        yield tap, (slice(None), *at), (slice(None), *on)


def _mix_channels(pixels: Array, weights: Array, groups: int) -> Array:
    """Pixels [..., I] times one tap's weights [O, I / groups]."""
    filters, depth = weights.shape
    if depth == 1:
        repeated = pixels if groups in (1, filters) else np.repeat(pixels, filters // groups, axis=-1)
        return np.asarray(np.multiply(repeated, weights[:, 0], dtype=accumulator_type(pixels, weights)))
    rows = pixels.reshape(-1, groups, depth).transpose(1, 0, 2)
    columns = np.ascontiguousarray(weights).reshape(groups, filters // groups, depth).transpose(0, 2, 1)
    return product(rows, columns).transpose(1, 0, 2).reshape(*pixels.shape[:-1], filters)


def convolve(x: Array, weights: Array, windows: Sequence[Window], groups: int, *, transposed: bool = False) -> Array:
    """x is [N, ..., I] and the weights are [O, ..., I / groups], with any number of spatial axes."""
    inputs, outputs = x.shape[1:-1], tuple(window.output for window in windows)
    sums = np.zeros((len(x), *outputs, len(weights)), accumulator_type(x, weights, math.prod(weights.shape[1:-1])))
    by_tap = np.moveaxis(weights, 0, -2)
    if x.size and sums.size:
        for tap, at, on in _taps(windows, inputs, outputs) if transposed else _taps(windows, outputs, inputs):
            source, target = (at, on) if transposed else (on, at)
            sums[target] += _mix_channels(x[source], by_tap[tap], groups)
    return sums


@implements(Convolution2dDescriptor, TransposeConvolution2dDescriptor, reads=precise)
def convolution_2d(
    node: Node[Convolution2dDescriptor | TransposeConvolution2dDescriptor],
    x: Array,
    weights: Array,
    bias: Array | None = None,
) -> Array:
    descriptor, layout = node.descriptor, node.descriptor.data_layout
    sums = convolve(
        to_channels_last(x, layout),
        to_channels_last(weights, layout),
        descriptor.windows(x.shape, weights.shape),
        descriptor.groups,
        transposed=isinstance(descriptor, TransposeConvolution2dDescriptor),
    )
    return from_channels_last(add_bias(node, sums, bias), layout)


@implements(DepthwiseConvolution2dDescriptor, reads=precise)
def depthwise_convolution_2d(
    node: Node[DepthwiseConvolution2dDescriptor], x: Array, weights: Array, bias: Array | None = None
) -> Array:
    layout, windows = node.descriptor.data_layout, node.descriptor.windows(x.shape, weights.shape)
    x = to_channels_last(x, layout)
    sums = convolve(x, weights.swapaxes(0, 3), windows, groups=x.shape[-1])
    return from_channels_last(add_bias(node, sums, bias), layout)


@implements(Convolution3dDescriptor, reads=precise)
def convolution_3d(node: Node[Convolution3dDescriptor], x: Array, weights: Array, bias: Array | None = None) -> Array:
    layout, windows = node.descriptor.data_layout, node.descriptor.windows(x.shape, weights.shape)
    sums = convolve(to_channels_last(x, layout), np.moveaxis(weights, -1, 0), windows, node.descriptor.groups)
    return from_channels_last(add_bias(node, sums, bias), layout)
