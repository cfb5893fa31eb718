"""Changing an image's height and width."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

from armnn_py.graph import Descriptor, Shape
from armnn_py.layers.shapes import require, require_rank
from armnn_py.layers.window import DataLayout


class ResizeMethod(StrEnum):
    BILINEAR = auto()
    NEAREST_NEIGHBOR = auto()


class ResizeDescriptor(Descriptor):
    target_width: int = 0
    target_height: int = 0
    method: ResizeMethod = ResizeMethod.NEAREST_NEIGHBOR
    data_layout: DataLayout = DataLayout.NCHW
    align_corners: bool = False
    half_pixel_centers: bool = False

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require_rank(inputs[0], 4)
        require(self.target_height > 0 and self.target_width > 0, "the target height and width must be positive")
        require(not (self.align_corners and self.half_pixel_centers), "align_corners excludes half_pixel_centers")
        batch, spatial, channels = self.data_layout.unpack(inputs[0])
        require(0 not in spatial, "an empty image cannot be resized")
        return [self.data_layout.pack(batch, (self.target_height, self.target_width), channels)]
