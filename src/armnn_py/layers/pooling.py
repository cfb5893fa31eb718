"""Pooling over windows."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum

from armnn_py.graph import Descriptor, Shape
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
    """Zero strides mean a single output. A window of padding alone gives 0."""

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
        require(self.pool_height > 0 and self.pool_width > 0, "the pool's height and width must be positive")
        height, width = self.data_layout.unpack(image)[1]
        pads_y, pads_x = (self.pad_top, self.pad_bottom), (self.pad_left, self.pad_right)
        if self.stride_x == self.stride_y == 0:
            require(min(pads_y + pads_x) >= 0, "padding must not be negative")
            return Window(self.pool_height, 1, 1, *pads_y, 1), Window(self.pool_width, 1, 1, *pads_x, 1)
        ceil = self.output_shape_rounding is OutputShapeRounding.CEILING
        return (
            slide(height, self.pool_height, self.stride_y, self.dilation_y, pads_y, self.padding, ceil=ceil),
            slide(width, self.pool_width, self.stride_x, self.dilation_x, pads_x, self.padding, ceil=ceil),
        )

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        vertical, horizontal = self.windows(inputs[0])
        batch, _, channels = self.data_layout.unpack(inputs[0])
        return [self.data_layout.pack(batch, (vertical.output, horizontal.output), channels)]
