"""Pooling, one axis after the other."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import precise
from armnn_py.backends.reference.window import from_channels_last, to_channels_last
from armnn_py.graph import Array
from armnn_py.layers.pooling import PaddingMethod, Pooling2dDescriptor, Pooling3dDescriptor, PoolingAlgorithm
from armnn_py.layers.window import Window


def _covered(window: Window, low: int, high: int) -> Iterator[range]:
    """For each output, the positions of its window that are in [low, high)."""
    for output in range(window.output):
        start = output * window.stride - window.before
        first = start if start >= low else low + (start - low) % window.dilation
        yield range(first, max(min(start + window.extent, high), first), window.dilation)


def _reduce_windows(x: Array, windows: Sequence[Window], reduce: Callable[..., Array]) -> Array:
    for axis, window in enumerate(windows, start=1):
        lines = np.moveaxis(x, axis, 0)
        pooled = np.zeros((window.output, *lines.shape[1:]), x.dtype)
        for output, taps in enumerate(_covered(window, 0, len(lines))):
            if taps:
                pooled[output] = reduce(lines[taps.start : taps.stop : taps.step], axis=0)
        x = np.moveaxis(pooled, 0, axis)
    return x


def _divisors(x: Array, windows: Sequence[Window], method: PaddingMethod) -> Array:
    counts = np.ones((), x.dtype)
    for length, window in zip(x.shape[1:-1], windows, strict=True):
        bounds = (0, length) if method is PaddingMethod.EXCLUDE else (-window.before, length + window.after)
        along_axis = [max(len(taps), 1) for taps in _covered(window, *bounds)]
        counts = np.multiply.outer(counts, np.array(along_axis, x.dtype))
    return counts[..., np.newaxis]


@implements(Pooling2dDescriptor, Pooling3dDescriptor, reads=precise)
def pooling(node: Node[Pooling2dDescriptor | Pooling3dDescriptor], x: Array) -> Array:
    descriptor, windows = node.descriptor, node.descriptor.windows(x.shape)
    x = to_channels_last(x, descriptor.data_layout)
    if descriptor.pool_type is PoolingAlgorithm.MAX:
        return from_channels_last(_reduce_windows(x, windows, np.max), descriptor.data_layout)
    x, is_l2 = x.astype(np.float64, copy=False), descriptor.pool_type is PoolingAlgorithm.L2
    mean = _reduce_windows(x * x if is_l2 else x, windows, np.sum) / _divisors(x, windows, descriptor.padding_method)
    return from_channels_last(np.sqrt(mean) if is_l2 else mean, descriptor.data_layout)
