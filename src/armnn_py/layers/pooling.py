"""Pooling over windows."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from armnn_py.graph import OPEN, Descriptor, Shape
from armnn_py.layers.shapes import require, require_rank
from armnn_py.layers.window import DataLayout, Padding, Window, slide


class PoolingAlgorithm(StrEnum):
    MAX = "max"
    AVERAGE = "average"
    L2 = "l2"


class OutputShapeRounding(StrEnum):
    FLOOR = "floor"
    CEILING = "ceiling"


class PaddingMethod(StrEnum):
    """What an average divides by. Padding never supplies a value."""

    IGNORE_VALUE = "ignore_value"  # the window, clipped to the padded extent
    EXCLUDE = "exclude"  # the real elements


class Pooling2dDescriptor(Descriptor):
    """Zero strides mean a single output. A window of padding alone gives 0.

    Under either rounding, the last window is dropped if it would start past the input.
    """

    pool_type: PoolingAlgorithm = PoolingAlgorithm.MAX
    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    pool_width: int = 0
    pool_height: int = 0
    stride_x: int = 0
    stride_y: int = 0
    output_shape_rounding: OutputShapeRounding = OutputShapeRounding.FLOOR
    padding_method: PaddingMethod = PaddingMethod.EXCLUDE
    data_layout: DataLayout = DataLayout.NCHW
    padding: Padding = Padding.EXPLICIT
    dilation_x: int = 1
    dilation_y: int = 1

    def windows(self, image: Shape) -> tuple[Window, Window]:
        """The vertical and the horizontal geometry, with any SAME padding resolved."""
        require_rank(image, 4)
        vertical, horizontal = _resolve(self, image, _planar(self))
        return vertical, horizontal

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        vertical, horizontal = self.windows(inputs[0])
        batch, _, channels = self.data_layout.unpack(inputs[0])
        return [self.data_layout.pack(batch, (vertical.output, horizontal.output), channels)]


class Pooling3dDescriptor(Descriptor):
    """Pooling2d with a depth."""

    pool_type: PoolingAlgorithm = PoolingAlgorithm.MAX
    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    pad_front: int = 0
    pad_back: int = 0
    pool_width: int = 0
    pool_height: int = 0
    pool_depth: int = 0
    stride_x: int = 0
    stride_y: int = 0
    stride_z: int = 0
    output_shape_rounding: OutputShapeRounding = OutputShapeRounding.FLOOR
    padding_method: PaddingMethod = PaddingMethod.EXCLUDE
    data_layout: DataLayout = DataLayout.NCDHW
    padding: Padding = Padding.EXPLICIT
    dilation_x: int = 1
    dilation_y: int = 1
    dilation_z: int = 1

    def windows(self, volume: Shape) -> tuple[Window, ...]:
        """The geometry along the depth, the height and the width, with any SAME padding resolved."""
        require_rank(volume, 5)
        depthwise = Window(self.pool_depth, self.stride_z, self.dilation_z, self.pad_front, self.pad_back, OPEN)
        return _resolve(self, volume, (depthwise, *_planar(self)))

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        spatial = tuple(window.output for window in self.windows(inputs[0]))
        batch, _, channels = self.data_layout.unpack(inputs[0])
        return [self.data_layout.pack(batch, spatial, channels)]


def _planar(pool: Pooling2dDescriptor | Pooling3dDescriptor) -> tuple[Window, Window]:
    return (
        Window(pool.pool_height, pool.stride_y, pool.dilation_y, pool.pad_top, pool.pad_bottom, OPEN),
        Window(pool.pool_width, pool.stride_x, pool.dilation_x, pool.pad_left, pool.pad_right, OPEN),
    )


def _resolve(
    pool: Pooling2dDescriptor | Pooling3dDescriptor, shape: Shape, stated: Sequence[Window]
) -> tuple[Window, ...]:
    require(all(window.size > 0 for window in stated), "the pool's sizes must be positive")
    lengths = pool.data_layout.unpack(shape)[1]
    if not any(window.stride for window in stated):
        require(all(min(window.before, window.after) >= 0 for window in stated), "padding must not be negative")
        return tuple(window._replace(stride=1, dilation=1, output=1) for window in stated)
    ceil = pool.output_shape_rounding is OutputShapeRounding.CEILING
    return tuple(
        _slide_pool(length, window, pool.padding, ceil) for length, window in zip(lengths, stated, strict=True)
    )


def _slide_pool(length: int, stated: Window, padding: Padding, ceil: bool) -> Window:
    window = slide(
        length, stated.size, stated.stride, stated.dilation, (stated.before, stated.after), padding, ceil=ceil
    )
    return window if ceil else window.trimmed(length)  # rounding up trims already
