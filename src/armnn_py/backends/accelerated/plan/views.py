"""Tensors as a plan sees them: strided windows onto buffers that have no address yet."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import filterfalse
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated import _native
from armnn_py.graph import Array, Shape
from armnn_py.layers.slicing import BasicIndex, is_position, span
from armnn_py.sizes import is_one, provably_equal

ABSOLUTE, ARENA, FIRST_ARRAY = 0, 1, _native.FIRST_ARRAY_BASE
"""The values of `ann_tensor.base`; the call's inputs and then its outputs count from FIRST_ARRAY."""


class Buffer:
    """Bytes in the arena, in one of the caller's arrays, or in a constant."""

    __slots__ = ("base", "constant", "first_step", "last_step", "offset", "size")

    def __init__(self, size: int, base: int = ARENA, constant: Array | None = None) -> None:
        self.size, self.base, self.constant = size, base, constant
        self.offset = 0 if constant is None else _native.address(constant)
        self.first_step = self.last_step = -1


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    strides = [itemsize]
    for size in reversed(shape):
        strides.append(strides[-1] * size)
    return tuple(strides[-2::-1])


class View(NamedTuple):
    """Offset and strides are in bytes."""

    buffer: Buffer
    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    @classmethod
    def dense(cls, shape: Shape, dtype: np.dtype[Any], base: int = ARENA) -> View:
        """A C-contiguous view of a new buffer."""
        buffer = Buffer(math.prod(shape) * dtype.itemsize, base)
        return cls(buffer, 0, shape, dense_strides(shape, dtype.itemsize), dtype)

    @classmethod
    def of_constant(cls, array: Array) -> View:
        return cls(Buffer(array.nbytes, ABSOLUTE, array), 0, array.shape, array.strides, array.dtype)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_dense(self) -> bool:
        expected = self.dtype.itemsize
        for size, stride in zip(self.shape[::-1], self.strides[::-1], strict=True):
            if not (is_one(size) or provably_equal(stride, expected)):
                return False
            expected *= size
        return True

    @property
    def row_stride(self) -> int | None:
        """The distance between rows, if the last axis is contiguous and the others make one even list of rows."""
        width = self.shape[-1] if self.shape else 1
        rows = self.reshaped((self.size // width, width))
        return (
            rows.strides[0]
            if rows and (is_one(width) or provably_equal(rows.strides[1], self.dtype.itemsize))
            else None
        )

    def same_place(self, other: View) -> bool:
        """Whether two views of one shape name the same bytes."""
        axes = zip(self.shape, self.strides, other.strides, strict=True)
        same_strides = all(is_one(size) or provably_equal(mine, theirs) for size, mine, theirs in axes)
        return self.buffer is other.buffer and provably_equal(self.offset, other.offset) and same_strides

    def reshaped(self, shape: Shape) -> View | None:
        """The same elements in the same order, if strides can say that."""
        if self.is_dense:
            return View(self.buffer, self.offset, shape, dense_strides(shape, self.dtype.itemsize), self.dtype)
        long_axes = [axis for axis, size in enumerate(self.shape) if not is_one(size)]
        if provably_equal(tuple(self.shape[axis] for axis in long_axes), tuple(filterfalse(is_one, shape))):
            # Only axes of length 1 come or go. This needs no division, so it also serves a past that may be empty.
            strides, stride = [], self.dtype.itemsize
            for size in reversed(shape):
                strides.append(stride if is_one(size) else self.strides[long_axes.pop()])
                stride = strides[-1] * size
            return View(self.buffer, self.offset, shape, tuple(strides[::-1]), self.dtype)
        if 0 in shape:
            return View(self.buffer, self.offset, shape, dense_strides(shape, self.dtype.itemsize), self.dtype)
        sizes, (old_strides,) = coalesce(self.shape, [self.strides])
        strides, left, stride = [], 1, self.dtype.itemsize
        for size in reversed(shape):
            if is_one(left) and not is_one(size):
                if not sizes:
                    return None
                left, stride = sizes.pop(), old_strides.pop()
            if not provably_equal(left % size, 0):
                return None
            strides.append(stride)
            left, stride = left // size, stride * size
        return View(self.buffer, self.offset, shape, tuple(strides[::-1]), self.dtype)

    def transposed(self, axes: Sequence[int]) -> View:
        shape, strides = tuple(self.shape[axis] for axis in axes), tuple(self.strides[axis] for axis in axes)
        return View(self.buffer, self.offset, shape, strides, self.dtype)

    def broadcast_to(self, shape: Shape) -> View:
        axes = zip(self.shape, self.strides, shape[len(shape) - len(self.shape) :], strict=True)
        kept = [
            0 if is_one(size) or (not provably_equal(size, wanted) and size != wanted and size == 1) else stride
            for size, stride, wanted in axes
        ]
        return View(self.buffer, self.offset, shape, (0,) * (len(shape) - len(kept)) + tuple(kept), self.dtype)

    def indexed(self, index: BasicIndex) -> View:
        """As NumPy's basic indexing, with an item for every axis."""
        offset, shape, strides = self.offset, [], []
        axes = zip(self.shape, self.strides, strict=True)
        for item in index:
            size, stride = (1, 0) if item is None else next(axes)
            if is_position(item):
                offset += (item + size if item < 0 else item) * stride
                continue
            start, length, step = span(item if isinstance(item, slice) else slice(None), size)
            offset += start * stride
            shape.append(length)
            strides.append(stride if is_one(length) else step * stride)
        return View(self.buffer, offset, tuple(shape), tuple(strides), self.dtype)

    def box(self, origin: Shape, shape: Shape) -> View:
        offset = self.offset + sum(map(operator.mul, origin, self.strides))
        return View(self.buffer, offset, shape, self.strides, self.dtype)


def coalesce(shape: Shape, strides: Sequence[Shape]) -> tuple[list[int], list[list[int]]]:
    """Drops axes of size 1, and merges the neighbours that every one of several views steps through evenly."""
    sizes: list[int] = []
    merged: list[list[int]] = [[] for _ in strides]
    for axis, size in enumerate(shape):
        if is_one(size):
            continue
        if sizes and all(
            provably_equal(kept[-1], given[axis] * size) for kept, given in zip(merged, strides, strict=True)
        ):
            size *= sizes.pop()
            for kept in merged:
                kept.pop()
        sizes.append(size)
        for kept, given in zip(merged, strides, strict=True):
            kept.append(given[axis])
    return sizes, merged
