"""Layers that combine the elements along some axes."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import normalize_axis, require


class ReduceOperation(StrEnum):
    SUM = auto()
    MAX = auto()  # on booleans, "any"
    MEAN = auto()
    MIN = auto()  # on booleans, "all"
    PROD = auto()


class ArgMinMaxFunction(StrEnum):
    MIN = auto()
    MAX = auto()


class ReductionBase(Descriptor):
    """Reduces the listed axes, or all if none is listed."""

    axis: tuple[int, ...] = ()
    keep_dims: bool = False

    if TYPE_CHECKING:

        @property
        def reduce_operation(self) -> ReduceOperation: ...

    def axes(self, rank: int) -> tuple[int, ...]:
        """The reduced axes, counted from the front and in order."""
        return tuple(sorted({normalize_axis(axis, rank) for axis in self.axis}) or range(rank))

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        axes = self.axes(len(inputs[0]))
        kept = (
            1 if axis in axes else size for axis, size in enumerate(inputs[0]) if self.keep_dims or axis not in axes
        )
        return [tuple(kept)]


class ReduceDescriptor(ReductionBase):
    reduce_operation: ReduceOperation = ReduceOperation.SUM


class MeanDescriptor(ReductionBase):
    reduce_operation = ReduceOperation.MEAN


class ArgMinMaxDescriptor(Descriptor):
    """Drops the axis. The first of equals wins. The output is int32 unless it is declared int64."""

    function: ArgMinMaxFunction = ArgMinMaxFunction.MIN
    axis: int = -1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape, axis = inputs[0], normalize_axis(self.axis, len(inputs[0]))
        require(shape[axis] != 0, f"axis {axis} is empty")
        return [shape[:axis] + shape[axis + 1 :]]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int32")]


class CumSumDescriptor(Descriptor):
    """Running sums along the axis: from its end with `reverse`, and without the element itself with `exclusive`."""

    axis: int = 0
    exclusive: bool = False
    reverse: bool = False

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        normalize_axis(self.axis, len(inputs[0]))
        return inputs
