"""Layers whose outputs are parts of their input."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self, TypeAlias, TypeGuard

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.graph.tensor import merge_sizes
from armnn_py.integers import ceil_div
from armnn_py.layers.shapes import moved_type, normalize_axis, require, scale_axis, with_size
from armnn_py.sizes import is_one, larger, provably_equal

BasicIndex: TypeAlias = tuple[slice | int | None, ...]
"""A NumPy index with a slice or an integer for every axis, and None for each new one."""


class Span(NamedTuple):
    start: int
    length: int
    step: int


def span(item: slice, length: int) -> Span:
    """What `range(length)[item]` holds, for sizes that may be traced."""
    step = 1 if item.step is None else item.step
    first, last = (0, length) if step > 0 else (length - 1, -1)
    low, high = (first, last) if step > 0 else (last, first)

    def clamped(index: int | None, default: int) -> int:
        return default if index is None else max(low, index + length) if index < 0 else min(high, index)

    start = 0 if step > 0 and provably_equal(item.start, 0) else clamped(item.start, first)  # even of an empty axis
    return Span(start, max(ceil_div(clamped(item.stop, last) - start, step), 0), step)


def takes_all(item: slice, length: int) -> bool:
    """Whether a slice is known to take a whole axis, in order."""
    _, count, step = span(item, length)
    return provably_equal(count, length) and (step == 1 or is_one(length))


def is_position(item: slice | int | None) -> TypeGuard[int]:
    """Whether an item of an index picks one position, and so drops its axis."""
    return item is not None and not isinstance(item, slice)


class SlicingBase(Descriptor):
    def indices(self, shape: Shape) -> Sequence[BasicIndex]:
        """For each output, the index that takes it from an input of this shape."""
        raise NotImplementedError

    def index_of(self, output: int, shape: Shape) -> BasicIndex:
        """One of `indices`, at a cost that does not grow with their number."""
        return self.indices(shape)[output]

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [_indexed_shape(inputs[0], index) for index in self.indices(inputs[0])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        info, axis = inputs[0], scale_axis(inputs[0])
        if axis is None or info.shape is None:
            return [moved_type(info)] * self.output_count
        return [moved_type(info, _whole_axis(info.dims, index, axis)) for index in self.indices(info.dims)]


def _whole_axis(shape: Shape, index: BasicIndex, axis: int) -> int | None:
    """Where an axis is in the result, if the index takes all of it in order."""
    position = [at for at, item in enumerate(index) if item is not None][axis]
    item = index[position]
    is_whole = isinstance(item, slice) and shape[axis] > 0 and takes_all(item, shape[axis])
    return sum(not is_position(each) for each in index[:position]) if is_whole else None


def _indexed_shape(shape: Shape, index: BasicIndex) -> Shape:
    sizes, result = iter(shape), []
    for item in index:
        size = 1 if item is None else next(sizes)
        if is_position(item):
            require(size == OPEN or -size <= item < size, f"index {item} is outside an axis of {size}")
        else:
            result.append(span(item, size).length if isinstance(item, slice) and size != OPEN else size)
    return tuple(result)


def _box(shape: Shape, origin: Shape, sizes: Shape) -> BasicIndex:
    require(len(origin) == len(sizes) == len(shape), f"origin {origin} and size {sizes} do not fit shape {shape}")
    for start, size, limit in zip(origin, sizes, shape, strict=True):
        inside = start >= 0 and size >= OPEN and (limit == OPEN or start + larger(size, 0) <= limit)
        require(inside, f"the box of size {sizes} at {origin} is not inside shape {shape}")
    return tuple(
        slice(start, None if size == OPEN else start + size) for start, size in zip(origin, sizes, strict=True)
    )


def _box_shape(shape: Shape, origin: Shape, sizes: Shape) -> Shape:
    """Unlike a slice, a box has its stated size even along an open axis."""
    found = _indexed_shape(shape, _box(shape, origin, sizes))
    return tuple(map(merge_sizes, sizes, found))


class SliceDescriptor(SlicingBase):
    """The box at `begin`. A size of -1 reaches the end of its axis."""

    begin: tuple[int, ...] = ()
    size: tuple[int, ...] = ()

    def indices(self, shape: Shape) -> Sequence[BasicIndex]:
        return [_box(shape, self.begin, self.size)]

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [_box_shape(inputs[0], self.begin, self.size)]


class SplitterDescriptor(SlicingBase):
    """Output `i` is the box at origin `i` of size `i`. A size of -1 reaches the end of its axis."""

    view_origins: tuple[tuple[int, ...], ...] = ()
    view_sizes: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def along(cls, axis: int, sizes: Sequence[int], rank: int) -> Self:
        """Consecutive parts of one axis."""
        axis, starts = normalize_axis(axis, rank), list(accumulate(sizes, initial=0))[:-1]
        origins = tuple(with_size((0,) * rank, axis, start) for start in starts)
        return cls(origins, tuple(with_size((OPEN,) * rank, axis, size) for size in sizes))

    @property
    def output_count(self) -> int:
        return len(self.view_origins)

    def _views(self) -> list[tuple[Shape, Shape]]:
        require(len(self.view_origins) == len(self.view_sizes) > 0, "each view needs an origin and a size")
        return list(zip(self.view_origins, self.view_sizes, strict=True))

    def indices(self, shape: Shape) -> Sequence[BasicIndex]:
        return [_box(shape, *view) for view in self._views()]

    def index_of(self, output: int, shape: Shape) -> BasicIndex:
        return _box(shape, self.view_origins[output], self.view_sizes[output])

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [_box_shape(inputs[0], *view) for view in self._views()]


class StridedSliceDescriptor(SlicingBase):
    """TensorFlow's strided slice, which clamps as Python does. Bit `i` of a mask refers to entry `i`."""

    begin: tuple[int, ...] = ()
    end: tuple[int, ...] = ()
    stride: tuple[int, ...] = ()
    begin_mask: int = 0
    end_mask: int = 0
    shrink_axis_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0

    def indices(self, shape: Shape) -> Sequence[BasicIndex]:
        require(len(self.begin) == len(self.end) == len(self.stride), "begin, end and stride differ in length")
        items: list[slice | int | None] = []
        ellipsis = None
        for position, (begin, end, stride) in enumerate(zip(self.begin, self.end, self.stride, strict=True)):
            bit = 1 << position
            if self.ellipsis_mask & bit:
                require(ellipsis is None, "there is more than one ellipsis")
                ellipsis = len(items)
            elif self.new_axis_mask & bit:
                items.append(None)
            elif self.shrink_axis_mask & bit:
                items.append(0 if self.begin_mask & bit else begin)
            else:
                require(stride != 0, "a stride is zero")
                items.append(
                    slice(None if self.begin_mask & bit else begin, None if self.end_mask & bit else end, stride)
                )
        unnamed = len(shape) - sum(item is not None for item in items)
        require(unnamed >= 0, f"there are more indices than shape {shape} has axes")
        at = len(items) if ellipsis is None else ellipsis
        return [(*items[:at], *[slice(None)] * unnamed, *items[at:])]
