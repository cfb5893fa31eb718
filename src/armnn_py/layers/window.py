"""Image layouts, and the geometry of a window that slides along one axis."""

from __future__ import annotations

from enum import StrEnum
from functools import cached_property, lru_cache
from typing import NamedTuple

from armnn_py.graph import OPEN, Shape
from armnn_py.integers import ceil_div
from armnn_py.layers.shapes import require, require_rank
from armnn_py.sizes import larger


class DataLayout(StrEnum):
    NCHW = "NCHW"
    NHWC = "NHWC"
    NDHWC = "NDHWC"
    NCDHW = "NCDHW"

    @cached_property
    def channels_last(self) -> bool:
        return self.endswith("C")

    def unpack(self, shape: Shape, what: str = "the input") -> tuple[int, Shape, int]:
        """A shape in this layout as (batch, spatial sizes, channels)."""
        require_rank(shape, len(self), what)
        return (shape[0], shape[1:-1], shape[-1]) if self.channels_last else (shape[0], shape[2:], shape[1])

    def pack(self, batch: int, spatial: Shape, channels: int) -> Shape:
        return (batch, *spatial, channels) if self.channels_last else (batch, channels, *spatial)


class Padding(StrEnum):
    """Where a window's padding comes from. SAME gives ceil(input / stride) outputs."""

    EXPLICIT = "explicit"
    SAME_UPPER = "same_upper"  # an odd pad goes at the end, as in TFLite
    SAME_LOWER = "same_lower"


class Window(NamedTuple):
    """Output `o` reads the inputs `o * stride + tap * dilation - before`, for each tap below `size`."""

    size: int
    stride: int
    dilation: int
    before: int
    after: int
    output: int

    @property
    def extent(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def trimmed(self, length: int) -> Window:
        """Without its last output, if that would start past the end of `length` inputs."""
        starts_past = self.output > 1 and (self.output - 1) * self.stride >= length + self.before
        return self._replace(output=self.output - 1) if starts_past else self


def slide(
    length: int, size: int, stride: int, dilation: int, pads: tuple[int, int], padding: Padding, *, ceil: bool = False
) -> Window:
    """Resolves the padding and output length along an axis of `length` inputs."""
    is_plain = type(length) is type(size) is type(stride) is type(dilation) is type(pads[0]) is type(pads[1]) is int
    return (_remembered_slide if is_plain else _slide)(length, size, stride, dilation, pads, padding, ceil)


def _slide(
    length: int, size: int, stride: int, dilation: int, pads: tuple[int, int], padding: Padding, ceil: bool
) -> Window:
    require(stride > 0 and dilation > 0 and size != 0, "window sizes, strides and dilations must be positive")
    require(pads[0] >= 0 and pads[1] >= 0 and size >= OPEN, "padding and window sizes must not be negative")
    extent = (size - 1) * dilation + 1
    # Kernels multiply these by a row's bytes.
    require(larger(extent, stride, dilation, *pads) < 2**31, "a window's extent, stride and padding must fit 31 bits")
    if OPEN in (length, size):
        return Window(size, stride, dilation, *pads, OPEN)
    if padding is not Padding.EXPLICIT:
        output = ceil_div(length, stride)
        total = larger((output - 1) * stride + extent - length, 0)
        before = total // 2 if padding is Padding.SAME_UPPER else total - total // 2
        return Window(size, stride, dilation, before, total - before, output)
    output = (length + sum(pads) - extent + (stride - 1 if ceil else 0)) // stride + 1
    require(output > 0, f"a window of {extent} does not fit in {length} inputs padded by {pads}")
    window = Window(size, stride, dilation, *pads, output)
    return window.trimmed(length) if ceil else window


_remembered_slide = lru_cache(256)(_slide)  # a network has few geometries, and each is asked for many times
