"""Layers that find elements and give their positions."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import normalize_axis, require, with_size


class TopKDescriptor(Descriptor):
    """Gives the `k` best values along the axis, best first, and their indices, int32 unless declared int64.

    The first of equals comes first.
    """

    k: int = 1
    axis: int = -1
    largest: bool = True

    @property
    def output_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape, axis = inputs[0], normalize_axis(self.axis, len(inputs[0]))
        require(self.k >= 0 and (shape[axis] == OPEN or self.k <= shape[axis]), f"axis {axis} has no {self.k} elements")
        return [with_size(shape, axis, self.k)] * 2

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0], inputs[0].with_type("int32")]


class CountNonZeroDescriptor(Descriptor):
    """The number of elements that are not real zero, as an int64 scalar."""

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [()]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int64")]


class NonZeroDescriptor(Descriptor):
    """The positions of the elements that are not real zero, in row-major order, as int64 [rank, count].

    A `count` other than -1 gives just so many: the first ones, and then zeros.
    """

    count: int = OPEN

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(self.count >= OPEN, f"the count cannot be {self.count}")
        return [(len(inputs[0]), self.count)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int64")]
