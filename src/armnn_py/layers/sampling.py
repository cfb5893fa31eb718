"""Layers that read an image at computed places. Images are channels-first."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

import numpy as np

from armnn_py.graph import OPEN, Array, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import require, require_indices, require_rank, same_shape


class Interpolation(StrEnum):
    LINEAR = auto()
    NEAREST = auto()
    CUBIC = auto()


class Outside(StrEnum):
    """What lies beyond an image's edge."""

    ZEROS = auto()
    BORDER = auto()
    REFLECTION = auto()


def cubic_weight(offsets: Array, coefficient: float) -> Array:
    """The cubic convolution kernel, for pixels this far from the place that is read."""
    gap = np.abs(offsets)
    near = ((coefficient + 2) * gap - (coefficient + 3)) * gap**2 + 1
    far = (((gap - 5) * gap + 8) * gap - 4) * coefficient
    return np.where(gap <= 1, near, np.where(gap < 2, far, 0))


class GridSampleDescriptor(Descriptor):
    """Takes an image [batch, channels, ...] and a grid [batch, ..., axes] of places in [-1, 1], the last axis first.

    With `align_corners`, -1 and 1 are the centres of the outermost pixels, and otherwise their outer edges.
    With `in_pixels`, which overrides that, a place is the number of a pixel.
    """

    interpolation: Interpolation = Interpolation.LINEAR
    outside: Outside = Outside.ZEROS
    align_corners: bool = False
    in_pixels: bool = False

    @property
    def input_count(self) -> int:
        return 2

    def doubled_scale_and_shift(self, length: int) -> tuple[int, int]:
        """What turns a place along an axis into twice the number of a pixel."""
        return (2, 0) if self.in_pixels else (length - 1 if self.align_corners else length, length - 1)

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        image, grid = inputs
        axes = len(image) - 2
        require(1 <= axes <= 3 and 0 not in image[2:], f"shape {image} is not an image with one to three axes")
        grid = same_shape(grid, (image[0], *[OPEN] * axes, axes), "the grid")
        return [(grid[0], image[1], *grid[1:-1])]


class RoiAlignDescriptor(Descriptor):
    """Takes an image, boxes [n, 4] as (x1, y1, x2, y2) and each box's batch index, and pools each box to one size.

    Each output pools `sampling_ratio` squared bilinear samples, or with 0 about one for each pixel that it covers.
    Without `half_pixel`, boxes are not shifted by half a pixel and cover at least one.
    """

    output_height: int = 1
    output_width: int = 1
    sampling_ratio: int = 0
    spatial_scale: float = 1.0
    takes_maximum: bool = False
    half_pixel: bool = True

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        image, boxes, batch_indices = inputs
        require_rank(image, 4)
        require(0 not in image[2:], "the image is empty")
        require(min(self.output_height, self.output_width) > 0, "the output's height and width must be positive")
        (count,) = same_shape(batch_indices, same_shape(boxes, (OPEN, 4), "the boxes")[:1], "the batch indices")
        return [(count, image[1], self.output_height, self.output_width)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[2])
        return inputs[:1]
