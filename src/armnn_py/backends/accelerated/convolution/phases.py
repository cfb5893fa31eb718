"""A transposed convolution as ordinary ones: each fills the outputs that are equal modulo the stride."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.layers.slicing import BasicIndex
from armnn_py.layers.window import Window


class _Phase(NamedTuple):
    outputs: slice
    inputs: slice
    taps: slice | None  # None where no input reaches these outputs
    window: Window


def _phases(window: Window, length: int) -> Iterator[_Phase]:
    stride, dilation = window.stride, window.dilation
    for phase in range(min(stride, window.output)):
        outputs, count = slice(phase, None, stride), len(range(phase, window.output, stride))
        taps = [tap for tap in range(window.size) if (phase + window.before - tap * dilation) % stride == 0]
        first_input = (phase + window.before - taps[-1] * dilation) // stride if taps else length
        if first_input >= length:
            yield _Phase(outputs, slice(None), None, Window(1, 1, 1, 0, 0, count))
            continue
        common = math.gcd(stride, dilation)
        forward = Window(len(taps), 1, dilation // common, max(-first_input, 0), 0, count)
        yield _Phase(outputs, slice(max(first_input, 0), None), slice(taps[-1], None, -(stride // common)), forward)


def split_into_phases(transposed: Convolution) -> Iterator[tuple[Convolution, BasicIndex]]:
    """Each convolution, and the index of the outputs that it makes."""
    source, vertical, horizontal, filter = transposed
    every = slice(None)
    for rows, columns in itertools.product(_phases(vertical, source.shape[1]), _phases(horizontal, source.shape[2])):
        if rows.taps and columns.taps:
            taps = filter.with_taps(rows.taps, columns.taps)
            windows = rows.window, columns.window
        else:
            taps = filter.with_taps(slice(1), slice(1))._replace(is_blank=True)
            windows = rows.window._replace(size=1), columns.window._replace(size=1)
        pixels = source.indexed((every, rows.inputs, columns.inputs, every))
        yield Convolution(pixels, *windows, taps), (every, rows.outputs, columns.outputs, every)
