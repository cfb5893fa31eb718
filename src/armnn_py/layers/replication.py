"""Layers that repeat values."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import moved_type, product, require, require_indices, shape_of_length
from armnn_py.sizes import is_one


class TileDescriptor(Descriptor):
    """`numpy.tile`, with exactly one multiple per axis."""

    multiples: tuple[int, ...] = ()

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        fits = len(self.multiples) == len(inputs[0]) and all(each >= 0 for each in self.multiples)
        require(fits, f"shape {inputs[0]} needs one non-negative multiple per axis, not {self.multiples}")
        return [tuple(map(product, zip(inputs[0], self.multiples, strict=True)))]


class BroadcastToDescriptor(Descriptor):
    broadcast_to_shape: Shape = ()

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape, target = inputs[0], self.broadcast_to_shape
        fits = len(shape) <= len(target) and all(each >= 0 for each in target)
        fits = fits and all(
            is_one(size) or size in (wanted, OPEN, 1) for size, wanted in zip(shape[::-1], target[::-1], strict=False)
        )
        require(fits, f"shape {shape} does not broadcast to {target}")
        return [target]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [moved_type(inputs[0])]


class FillDescriptor(Descriptor):
    """Takes a shape and gives the real `value` everywhere. As in Arm NN, the declared output sets the sizes."""

    value: float = 0.0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return [shape_of_length(inputs[0])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[0], "the shape")
        return [TensorInfo(None, "float32")]
