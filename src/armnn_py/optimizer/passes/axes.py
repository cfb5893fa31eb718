"""Arithmetic on permutations, and on where a reshape puts each axis."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import TypeAlias, TypeVar

from armnn_py.graph import OPEN, Shape, TensorInfo
from armnn_py.sizes import is_one, provably_equal

T = TypeVar("T")
Axes: TypeAlias = tuple[int, ...]
"""A permutation as `numpy.transpose` reads it."""

# Stands for an open size in products: a prime that divides no real size.
_UNKNOWN = 2**61 - 1


def permute(items: tuple[T, ...], axes: Axes) -> tuple[T, ...]:
    """The items in the new order. For two permutations, the one that does the first and then the second."""
    return tuple([items[axis] for axis in axes])


@lru_cache(256)
def inverse(axes: Axes) -> Axes:
    return tuple(sorted(range(len(axes)), key=axes.__getitem__))


@lru_cache(256)
def is_identity(axes: Axes) -> bool:
    return axes == tuple(range(len(axes)))


def moves_data(shape: Shape, axes: Axes) -> bool:
    """Whether transposing changes the order of the elements, which axes of length 1 never do."""
    long_axes = [axis for axis in axes if not is_one(shape[axis])]
    return long_axes != sorted(long_axes)


def transposed_info(info: TensorInfo, axes: Axes) -> TensorInfo:
    quantization = info.quantization
    if quantization is not None and quantization.axis is not None:
        quantization = quantization.along(axes.index(quantization.axis))
    return TensorInfo(permute(info.dims, axes), info.dtype, quantization)


def comparable_sizes(before: Shape, after: Shape) -> tuple[Shape, Shape] | None:
    """Both sides of a reshape, with an open size as a number that keeps products equal only where they always are."""
    if before.count(OPEN) > 1 or before.count(OPEN) != after.count(OPEN) or 0 in before or 0 in after:
        return None
    before = tuple(_UNKNOWN if size == OPEN else size for size in before)
    total, known = math.prod(before), abs(math.prod(after))
    after = tuple(total // known if size == OPEN else size for size in after)
    return (before, after) if math.prod(after) == total else None


def reshaped_axis(before: Shape, after: Shape, axis: int) -> int | None:
    """Where a reshape puts an axis that it neither splits nor merges."""
    if (sizes := comparable_sizes(before, after)) is None:
        return None
    before, after = sizes
    for candidate, size in enumerate(after):
        if provably_equal((size, math.prod(after[:candidate])), (before[axis], math.prod(before[:axis]))):
            return candidate
    return None


def transpose_after_reshape(shape: Shape, axes: Axes, target: Shape) -> Axes | None:
    """The permutation that, after some other reshape, does what transposing by `axes` and reshaping to `target` do.

    There is one if the reshape only merges axes that were neighbours before the transpose too.
    """
    if (sizes := comparable_sizes(permute(shape, axes), target)) is None:
        return None
    place = {axis: index for index, axis in enumerate(axis for axis, size in enumerate(shape) if not is_one(size))}
    waiting = [(place[axis], size) for axis, size in zip(axes, sizes[0], strict=True) if not is_one(size)][::-1]
    # Each target axis sorts by the place of the first source axis in its group of equal products.
    keys: list[int] = []
    group, last, left = -1, -1, 1
    for size in sizes[1]:
        if is_one(left) and waiting and (not is_one(size) or group >= 0):
            group, left = waiting.pop()
            last = group
        while not provably_equal(left % size, 0):
            if not waiting:  # traced sizes that divide only at some values
                return None
            following, length = waiting.pop()
            if following != last + 1:
                return None
            last, left = following, left * length
        left //= size
        keys.append(group)
    return inverse(tuple(sorted(range(len(target)), key=keys.__getitem__)))
