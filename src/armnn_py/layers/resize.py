"""Changing an image's height and width."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

import numpy as np

from armnn_py.graph import Array, Descriptor, Shape
from armnn_py.layers.shapes import require, require_rank
from armnn_py.layers.window import DataLayout
from armnn_py.sizes import provably_equal, sample

LONGEST_EXACT_AXIS = 2**20  # up to here, float32 keeps a position well within half an output pixel


def whole_factor(length: int, target: int) -> int | None:
    """How many times as long an axis becomes, if that is one whole number at every size."""
    times = sample(target) // sample(length)
    return times if provably_equal(length * times, target) else None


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

    def _coordinates(self, length: int, target: int) -> Array:
        """Where each output falls, measured from the start of the first input pixel.

        They are float32, as in Arm NN and TFLite, since their rounding picks the pixel.
        """
        corner = int(self.align_corners and target > 1)
        scale = np.float32(length - corner) / np.float32(target - corner)
        outputs = np.arange(target, dtype=np.float32)
        return (outputs + np.float32(0.5) if self.half_pixel_centers else outputs) * scale

    def repeats_evenly(self, length: int, target: int) -> bool:
        """Whether the nearest inputs are sure to be each one in turn, a whole number of times."""
        times = whole_factor(length, target)
        if times is None or times == 1 or self.align_corners:
            return times == 1 and target <= LONGEST_EXACT_AXIS
        scale_falls_short = float(np.float32(1 / times)) * times < 1
        return (self.half_pixel_centers or not scale_falls_short) and target <= LONGEST_EXACT_AXIS

    def nearest_inputs(self, length: int, target: int) -> Array:
        """For each of `target` outputs along an axis of `length` inputs, the input that it copies."""
        coordinates = self._coordinates(length, target).astype(np.float64)
        pixels = np.floor(coordinates + 0.5 if self.align_corners else coordinates)
        return np.asarray(pixels.astype(np.intp).clip(0, length - 1))

    def linear_inputs(self, length: int, target: int) -> tuple[Array, Array]:
        """For each output, the pair of inputs that it lies between, and the weight of the second.

        One that falls on a pixel takes half of it twice: a weight of zero would turn infinity into NaN.
        """
        coordinates = self._coordinates(length, target) - np.float32(0.5 if self.half_pixel_centers else 0)
        below = np.floor(coordinates)
        pairs = np.stack([below, np.ceil(coordinates)], 1).astype(np.intp).clip(0, length - 1)
        return pairs, np.where(pairs[:, 0] == pairs[:, 1], np.float32(0.5), coordinates - below)
