"""Layers that rearrange, join or extend tensors without computing."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import partial, reduce

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import (
    moved_type,
    normalize_axis,
    product,
    require,
    require_same_dtype,
    same_shape,
    same_size,
    scale_axis,
    with_size,
)
from armnn_py.sizes import larger


class PermutationBase(Descriptor):
    dim_mappings: tuple[int, ...] = ()

    @property
    def axes(self) -> tuple[int, ...]:
        """The mapping as `numpy.transpose` reads it."""
        return self.dim_mappings

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        mapping, shape = self.dim_mappings, inputs[0]
        require(sorted(mapping) == list(range(len(mapping))), f"the mapping {mapping} is not a permutation")
        require(len(mapping) == len(shape), f"the mapping {mapping} does not have the rank of shape {shape}")
        return [tuple(shape[axis] for axis in self.axes)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        axis = scale_axis(inputs[0])
        return [moved_type(inputs[0], self.axes.index(axis) if axis in self.axes else None)]


class TransposeDescriptor(PermutationBase):
    """Output axis `i` is input axis `dim_mappings[i]`."""


class PermuteDescriptor(PermutationBase):
    """Input axis `i` becomes output axis `dim_mappings[i]`."""

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(sorted(range(len(self.dim_mappings)), key=self.dim_mappings.__getitem__))


class ReshapeDescriptor(Descriptor):
    """One size may be -1, and takes whatever is left."""

    target_shape: Shape = ()

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        target, size = self.target_shape, product(inputs[0])
        require(target.count(OPEN) <= 1 and all(each >= OPEN for each in target), f"{target} is not a shape")
        if size == OPEN:
            return [target]
        if OPEN in target and (rest := product([each for each in target if each != OPEN])):
            target = with_size(target, target.index(OPEN), size // rest)
        require(product(target) == size, f"shape {inputs[0]} cannot become {self.target_shape}")
        return [target]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        info, axis = inputs[0], scale_axis(inputs[0])
        if axis is None or not info.is_static:
            return [moved_type(info)]
        # The scales follow to an axis of the same length with as many elements in each step.
        target, wanted = self.output_shapes([info.dims])[0], (info.dims[axis], product(info.dims[axis:]))
        found = (position for position, size in enumerate(target) if (size, product(target[position:])) == wanted)
        return [moved_type(info, next(found, None))]


class ConcatDescriptor(Descriptor):
    """Joins its inputs along `axis`, requantising them to the output.

    With `view_origins`, input `i` lands at origin `i` instead, and the first input wins an overlap.
    """

    axis: int = 1
    view_origins: tuple[tuple[int, ...], ...] = ()

    @property
    def input_count(self) -> int | None:
        return len(self.view_origins) or None

    def origins(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        """Where each input starts in the output."""
        if self.view_origins:
            return self.view_origins
        rank, start, origins = len(inputs[0]), 0, []
        axis = normalize_axis(self.axis, rank)
        for shape in inputs:
            origins.append(with_size((0,) * rank, axis, start))
            start += shape[axis]
        return origins

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        rank = len(inputs[0])
        require(all(len(each) == rank for each in (*inputs, *self.view_origins)), "the views must be of one rank")
        if self.view_origins:
            require(all(start >= 0 for origin in self.view_origins for start in origin), "an origin is negative")
            by_axis = zip(zip(*self.view_origins, strict=True), zip(*inputs, strict=True), strict=True)
            return [
                tuple(OPEN if OPEN in sizes else larger(*map(operator.add, starts, sizes)) for starts, sizes in by_axis)
            ]
        joined, shape = normalize_axis(self.axis, rank), []
        for axis, sizes in enumerate(zip(*inputs, strict=True)):
            if axis == joined:
                shape.append(OPEN if OPEN in sizes else sum(sizes))
                continue
            shape.append(reduce(partial(same_size, what=f"the sizes along axis {axis}"), sizes))
        return [tuple(shape)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_same_dtype(inputs)
        return inputs[:1]


class StackDescriptor(Descriptor):
    """`numpy.stack`, requantising to the output. `num_inputs` and `input_shape` are checked if they are given."""

    axis: int = 0
    num_inputs: int = 0
    input_shape: Shape = ()

    @property
    def input_count(self) -> int | None:
        return self.num_inputs or None

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape = self.input_shape or inputs[0]
        require(min(shape, default=0) >= OPEN, f"input_shape {shape} has a negative size")
        for each in inputs:
            shape = same_shape(each, shape, "every input")
        axis = normalize_axis(self.axis, len(shape) + 1)
        return [(*shape[:axis], len(inputs), *shape[axis:])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_same_dtype(inputs)
        return [moved_type(inputs[0])]


class PaddingMode(StrEnum):
    CONSTANT = auto()
    REFLECT = auto()  # omits the border element
    SYMMETRIC = auto()  # repeats it
    # Beyond Arm NN:
    EDGE = auto()
    WRAP = auto()


class PadDescriptor(Descriptor):
    """`pad_list` is (before, after) per axis. For a quantised tensor `pad_value` is the stored integer."""

    pad_list: tuple[tuple[int, int], ...] = ()
    pad_value: float = 0.0
    padding_mode: PaddingMode = PaddingMode.CONSTANT

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        shape, pads = inputs[0], self.pad_list
        require(len(pads) == len(shape), f"shape {shape} needs one (before, after) pair per axis, not {pads}")
        require(all(before >= 0 and after >= 0 for before, after in pads), f"the padding {pads} is negative")
        return [tuple(OPEN if size == OPEN else size + sum(pair) for size, pair in zip(shape, pads, strict=True))]


class ShapeDescriptor(Descriptor):
    """The input's shape, as int32 unless the output is declared int64."""

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [(len(inputs[0]),)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int32")]


class RankDescriptor(Descriptor):
    """The number of the input's axes, as an int32 scalar."""

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [()]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("int32")]


class MemCopyDescriptor(Descriptor):
    """A copy of the input."""
