"""Telling equal slices from distinct ones."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import require


class UniqueDescriptor(Descriptor):
    """Groups the equal slices along the first axis, in rising order or else in that of their first appearance.

    Gives each group's first position, each slice's group and each group's size, all as int64 lists as long as that
    axis. The first and the last end in zeros, so no shape depends on the data.
    """

    sorted: bool = True

    @property
    def output_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(inputs[0], "the input must not be a scalar")
        return [inputs[0][:1]] * 3

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int64")] * 3
