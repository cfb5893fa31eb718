"""A transposed convolution as ordinary ones: each fills the outputs that are equal modulo the stride."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.integers import ceil_div
from armnn_py.layers.slicing import BasicIndex
from armnn_py.layers.window import Window

Part = tuple[Convolution, BasicIndex]
"""A convolution, and the index of the outputs that it makes."""


class _Phase(NamedTuple):
    outputs: slice
    inputs: slice
    taps: slice | None  # None where no input reaches these outputs
    window: Window


def _phases(window: Window, length: int) -> Iterator[_Phase]:
    stride, dilation = window.stride, window.dilation
    for phase in range(min(stride, window.output)):
        outputs, count = slice(phase, None, stride), ceil_div(window.output - phase, stride)
        taps = [tap for tap in range(window.size) if (phase + window.before - tap * dilation) % stride == 0]
        first_input = (phase + window.before - taps[-1] * dilation) // stride if taps else length
        if first_input >= length:
            # Its windows lie in the padding, since zero weights would turn an infinite input into NaN.
            yield _Phase(outputs, slice(1), None, Window(1, 1, 1, count, 0, count))
            continue
        common = math.gcd(stride, dilation)
        forward = Window(len(taps), 1, dilation // common, max(-first_input, 0), 0, count)
        yield _Phase(outputs, slice(max(first_input, 0), None), slice(taps[-1], None, -(stride // common)), forward)


def join_across(transposed: Convolution, lanes: int) -> list[Part] | None:
    """As `split_into_phases`, for an output whose pixels are each a stride of the true ones side by side.

    That fills the vectors where there are few channels. None if it cannot be done, or would multiply too many zeros.
    """
    source, vertical, (size, stride, dilation, before, _, width), filter = transposed
    first, last = -((size - 1 - before) // stride), (stride - 1 + before) // stride  # inputs, from the output's own
    if stride == 1 or dilation > 1 or width % stride or filter.shape[3] < source.shape[3] or first >= source.shape[2]:
        return None
    if (last - first + 1) * ceil_div(stride * filter.columns, lanes) > size * ceil_div(filter.columns, lanes):
        return None
    taps = [[phase + before - at * stride for at in range(first, last + 1)] for phase in range(stride)]
    copies = tuple(tuple(tap if 0 <= tap < size else -1 for tap in each) for each in taps)
    window = Window(last - first + 1, 1, 1, max(-first, 0), 0, width // stride)
    columns = _Phase(slice(None), slice(max(first, 0), None), slice(None), window)
    phases = (_convolution(transposed, rows, columns) for rows in _phases(vertical, source.shape[1]))
    return [(part._replace(filter=part.filter.with_copies(copies)), index) for part, index in phases]


def split_into_phases(transposed: Convolution) -> Iterator[Part]:
    _, height, width, _ = transposed.source.shape
    for rows, columns in itertools.product(_phases(transposed.vertical, height), _phases(transposed.horizontal, width)):
        yield _convolution(transposed, rows, columns)


def _convolution(transposed: Convolution, rows: _Phase, columns: _Phase) -> Part:
    every = slice(None)
    filter = transposed.filter.with_taps(rows.taps or slice(1), columns.taps or slice(1))
    pixels = transposed.source.indexed((every, rows.inputs, columns.inputs, every))
    part = Convolution(pixels, rows.window, columns.window, filter._replace(is_blank=not (rows.taps and columns.taps)))
    return part, (every, rows.outputs, columns.outputs, every)
