"""Layers that take positions as a tensor. A negative index counts from the end; one out of range is an error."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import (
    moved_type,
    normalize_axis,
    product,
    require,
    require_indices,
    require_same_dtype,
    same_shape,
    shape_of_length,
)


class _Indexed(Descriptor):
    """Takes data and indices."""

    @property
    def input_count(self) -> int:
        return 2

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[1])
        return [moved_type(inputs[0])]


def _shared_batch(data: Shape, indices: Shape, batch_dims: int) -> Shape:
    require(0 <= batch_dims <= min(len(data), len(indices)), f"batch_dims {batch_dims} is out of range")
    return same_shape(indices[:batch_dims], data[:batch_dims], "the batch axes of the indices")


class GatherDescriptor(_Indexed):
    """`numpy.take` along the axis. The first `batch_dims` axes are shared by the data and the indices."""

    axis: int = 0
    batch_dims: int = 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        data, indices = inputs
        axis, batch = normalize_axis(self.axis, len(data)), _shared_batch(data, indices, self.batch_dims)
        require(len(batch) <= axis, f"axis {axis} is one of the {len(batch)} batch axes")
        return [(*batch, *data[len(batch) : axis], *indices[len(batch) :], *data[axis + 1 :])]


class GatherNdDescriptor(_Indexed):
    """The last axis of the indices, of length k, addresses the k axes of the data after its `batch_dims`."""

    batch_dims: int = 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        data, indices = inputs
        require(indices, "the indices must not be a scalar")
        batch, depth = _shared_batch(data, indices[:-1], self.batch_dims), indices[-1]
        require(len(batch) + depth <= len(data), f"indices of length {depth} do not fit shape {data}")
        return [None if depth == OPEN else (*batch, *indices[len(batch) : -1], *data[len(batch) + depth :])]


class ReverseV2Descriptor(_Indexed):
    """Takes x and the axes to reverse."""

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(inputs[1]) <= 1, f"the axes must be a list, not of shape {inputs[1]}")
        return inputs[:1]


class ScatterNdFunction(StrEnum):
    UPDATE = auto()  # the last of duplicates wins; under the others they accumulate
    ADD = auto()
    SUB = auto()
    MAX = auto()
    MIN = auto()
    MUL = auto()


class ScatterNdDescriptor(Descriptor):
    """Takes data, indices as for GatherNd, and updates.

    Without `input_enabled` the first input is a shape, the data is zeros, and the declared output sets the sizes.
    """

    function: ScatterNdFunction = ScatterNdFunction.UPDATE
    input_enabled: bool = True
    axis: int = 0
    axis_enabled: bool = False

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        first, indices, updates = inputs
        data = first if self.input_enabled else shape_of_length(first)
        if data is not None and (addressed := GatherNdDescriptor().output_shapes([data, indices])[0]) is not None:
            same_shape(updates, addressed, "the updates")
        return [data]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[1])
        if not self.input_enabled:
            return inputs[2:]
        require_same_dtype(inputs[::2])
        return inputs[:1]


class OneHotDescriptor(Descriptor):
    """Takes indices, the value for their places and the value for the rest, and adds an axis of `depth`.

    An index out of range marks nothing. Only with `wrap_negative`, as in ONNX, do negative ones count from the end.
    """

    depth: int = 0
    axis: int = -1
    wrap_negative: bool = False

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        indices, axis = inputs[0], normalize_axis(self.axis, len(inputs[0]) + 1)
        require(self.depth >= 0, "the depth must not be negative")
        require(all(product(value) in (1, OPEN) for value in inputs[1:]), "the on and off values must be single")
        return [(*indices[:axis], self.depth, *indices[axis:])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[0])
        require_same_dtype(inputs[1:])
        return inputs[1:2]
