"""Arithmetic on shapes that may have open dimensions, for the shape rules."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import zip_longest

from armnn_py.errors import LayerValidationError
from armnn_py.graph import OPEN, Shape, TensorInfo
from armnn_py.graph.tensor import merge_sizes
from armnn_py.sizes import is_one

_MAX_RANK = 64  # numpy's


def require(condition: object, problem: str) -> None:
    if not condition:
        raise LayerValidationError(problem)


def require_rank(shape: Shape, rank: int, what: str = "the input") -> None:
    if len(shape) != rank:
        raise LayerValidationError(f"{what} must have rank {rank}, not shape {shape}")


def require_same_dtype(inputs: Sequence[TensorInfo]) -> None:
    if any(info.dtype != inputs[0].dtype for info in inputs):
        raise LayerValidationError(f"the inputs must be of one type, not {', '.join(map(str, inputs))}")


def same_size(first: int, second: int, what: str) -> int:
    """The size that two dimensions must share."""
    if first != second and OPEN not in (first, second):
        raise LayerValidationError(f"{what} differ: {first} and {second}")
    return merge_sizes(first, second)


def product(sizes: Sequence[int]) -> int:
    return OPEN if OPEN in sizes else math.prod(sizes)


def normalize_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise LayerValidationError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def can_reshape_to(shape: Sequence[int]) -> bool:
    """Whether a Reshape layer can name this shape: it works out one open size, unless another is zero."""
    return OPEN not in shape or (shape.count(OPEN) == 1 and 0 not in shape)


def broadcast(shapes: Iterable[Shape]) -> Shape:
    """NumPy's broadcasting. An open dimension beside a size above 1 takes that size."""
    shapes, result = list(shapes), []
    for sizes in zip_longest(*map(reversed, shapes), fillvalue=1):
        size = 1
        for other in sizes:
            if is_one(size) or is_one(other):
                size = other if is_one(size) else size
            elif OPEN in (size, other) or size == other:
                size = merge_sizes(size, other)
            elif size == 1:
                size = other
            elif other != 1:
                raise LayerValidationError(f"shapes {' and '.join(map(str, shapes))} do not broadcast")
        result.append(size)
    return tuple(reversed(result))


def quotient(size: int, divisor: int, what: str) -> int:
    """A size divided exactly by a positive number."""
    require(size == OPEN or size % divisor == 0, f"{what} must be divisible by {divisor}, and {size} is not")
    return OPEN if size == OPEN else size // divisor


def same_shape(first: Shape, second: Shape, what: str) -> Shape:
    """The shape that two tensors must share."""
    fits = len(first) == len(second) and all(a == b or OPEN in (a, b) for a, b in zip(first, second, strict=True))
    require(fits, f"{what} must have shape {second}, not {first}")
    return tuple(map(merge_sizes, first, second))


def shape_of_length(operand: Shape) -> Shape | None:
    """All that is known of a shape that arrives as a tensor, given that tensor's own shape."""
    require(len(operand) == 1 and operand[0] <= _MAX_RANK, f"a tensor of shape {operand} cannot hold a shape")
    return None if operand[0] == OPEN else (OPEN,) * operand[0]


def require_indices(info: TensorInfo, what: str = "the indices") -> None:
    require(info.dtype.kind in "iu", f"{what} must be integers, not {info.dtype}")


def scale_axis(info: TensorInfo) -> int | None:
    """The axis that per-axis scales run along."""
    return info.quantization.axis if info.quantization else None


def moved_type(info: TensorInfo, new_scale_axis: int | None = None) -> TensorInfo:
    """The type of a tensor whose elements have moved. Per-axis scales that cannot follow them leave float32."""
    if info.quantization is None or info.quantization.axis is None:
        return info
    if new_scale_axis is None:
        return TensorInfo(None, "float32")
    return TensorInfo(None, info.dtype, info.quantization.along(new_scale_axis))
