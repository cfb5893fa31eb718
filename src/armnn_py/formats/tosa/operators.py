"""TOSA's operators, as functions. A tensor holds the operator that makes it, so the outputs hold the whole graph."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tosa.schema import ATTRIBUTES, MAX_RANK, MAX_TENSOR_LIST, PROPAGATE_NAN, SINGLE_ROUND, Op
from armnn_py.graph import Array, Shape

_COMPARISONS = (Op.EQUAL, Op.GREATER, Op.GREATER_EQUAL)
_SMALLEST_SHIFT, _LARGEST_SHIFT = 2, 62


@dataclass(eq=False)
class Tensor:
    shape: Shape
    dtype: np.dtype[Any]
    op: Op | None = None  # None for an input of the graph
    inputs: Sequence[Tensor] = field(default=(), repr=False)
    attributes: Fields = field(default_factory=dict)
    value: Array | None = None
    name: str = ""  # the writer adds a number if it is taken

    @property
    def rank(self) -> int:
        return len(self.shape)


def operator(op: Op, inputs: Sequence[Tensor], shape: Sequence[int], dtype: Any = None, **attributes: Any) -> Tensor:
    """The result has the first input's type, unless another is given."""
    if len(shape) > MAX_RANK:
        raise UnsupportedError(f"of more than {MAX_RANK} dimensions")
    if "nan_mode" in ATTRIBUTES[op].fields:
        attributes["nan_mode"] = PROPAGATE_NAN
    return Tensor(tuple(shape), inputs[0].dtype if dtype is None else np.dtype(dtype), op, inputs, attributes)


def constant(value: Any, dtype: Any = None) -> Tensor:
    array = np.asarray(value, dtype)
    return Tensor(array.shape, array.dtype, Op.CONST, value=array)


def shape_operand(sizes: Sequence[int]) -> Tensor:
    return Tensor((len(sizes),), np.dtype(np.int64), Op.CONST_SHAPE, value=np.array(sizes, np.int64))


def elementwise(op: Op, *operands: Tensor | Array | float, after: Sequence[Tensor] = (), **attributes: Any) -> Tensor:
    """Broadcasts as numpy does. Numbers take the type of the last tensor. Operands `after` these are left alone."""
    dtype = [each.dtype for each in operands if isinstance(each, Tensor)][-1]
    tensors = [each if isinstance(each, Tensor) else constant(each, dtype) for each in operands]
    shape = np.broadcast_shapes(*(each.shape for each in tensors))
    inputs = [with_rank(each, len(shape)) for each in tensors]
    return operator(op, [*inputs, *after], shape, bool if op in _COMPARISONS else dtype, **attributes)


def add(x: Tensor, y: Tensor | Array | float) -> Tensor:
    return elementwise(Op.ADD, x, y)


def subtract(x: Tensor | float, y: Tensor | Array | float) -> Tensor:
    return elementwise(Op.SUB, x, y)


def multiply(x: Tensor, y: Tensor | Array | float, shift: int = 0) -> Tensor:
    """An int32 product is taken in 64 bits, and then shifted right with rounding."""
    return elementwise(Op.MUL, x, y, after=[constant([shift], np.int8)])


def select(condition: Tensor, chosen: Tensor | float, other: Tensor | float) -> Tensor:
    return elementwise(Op.SELECT, condition, chosen, other)


def is_negative(x: Tensor) -> Tensor:
    return elementwise(Op.GREATER, 0, x)


def clamp(x: Tensor, low: float, high: float) -> Tensor:
    low_bytes, high_bytes = (np.array(bound, x.dtype).tobytes().ljust(8, b"\0") for bound in (low, high))
    return operator(Op.CLAMP, [x], x.shape, min_val=low_bytes, max_val=high_bytes)


def table(x: Tensor, entries: Array) -> Tensor:
    """Looks up int8 values; the first entry is for -128."""
    return operator(Op.TABLE, [x, constant(entries, np.int8)], x.shape)


def cast(x: Tensor, dtype: Any) -> Tensor:
    """Floats round to the nearest integer and saturate. Integers wrap."""
    if x.dtype == dtype:
        return x
    if (x.dtype.kind, np.dtype(dtype).kind) == ("b", "f"):
        x = cast(x, np.int8)
    return operator(Op.CAST, [x], x.shape, dtype)


def rescale(
    x: Tensor, scales: Array | float, dtype: Any, input_zero_point: int = 0, output_zero_point: int = 0, **signs: bool
) -> Tensor:
    """`(x - input_zero_point) * scales + output_zero_point`, saturated. Several scales run along the last axis."""
    pairs = [_fixed_point(scale) for scale in np.ravel(scales).tolist()]
    operands = [
        constant([multiplier for multiplier, _ in pairs], np.int32),
        constant([shift for _, shift in pairs], np.int8),
        constant(np.array([input_zero_point]).astype(x.dtype)),
        constant(np.array([output_zero_point]).astype(dtype)),
    ]
    attributes = {"scale32": True, "rounding_mode": SINGLE_ROUND, "per_channel": len(pairs) > 1, **signs}
    return operator(Op.RESCALE, [x, *operands], x.shape, dtype, **attributes)


def _fixed_point(scale: float) -> tuple[int, int]:
    """A multiplier below 2**31, and a shift to the right."""
    shift = min(31 - math.frexp(scale)[1], _LARGEST_SHIFT)
    if shift < _SMALLEST_SHIFT:
        raise UnsupportedError("whose scales lie too far apart")
    return min(round(math.ldexp(scale, shift)), 2**31 - 1), shift


def reduce(op: Op, x: Tensor, axis: int) -> Tensor:
    """Keeps the axis."""
    axis %= x.rank
    return operator(op, [x], (*x.shape[:axis], 1, *x.shape[axis + 1 :]), axis=axis)


def reshape(x: Tensor, shape: Sequence[int]) -> Tensor:
    x = x.inputs[0] if x.op is Op.RESHAPE else x
    if x.shape == tuple(shape):
        return x
    if x.value is not None:
        return constant(x.value.reshape(shape))
    return operator(Op.RESHAPE, [x, shape_operand(shape)], shape)


def with_rank(x: Tensor, rank: int) -> Tensor:
    return reshape(x, (1,) * (rank - x.rank) + x.shape)


def transpose(x: Tensor, axes: Sequence[int]) -> Tensor:
    shape, moved = [x.shape[axis] for axis in axes], [axis for axis in axes if x.shape[axis] > 1]
    if moved == sorted(moved):
        return reshape(x, shape)
    if x.value is not None:
        return constant(x.value.transpose(axes))
    return operator(Op.TRANSPOSE, [x], shape, perms=list(axes))


def box(x: Tensor, origin: Sequence[int], shape: Sequence[int]) -> Tensor:
    if x.shape == tuple(shape):
        return x
    return operator(Op.SLICE, [x, shape_operand(origin), shape_operand(shape)], shape)


def pad(x: Tensor, pads: Sequence[tuple[int, int]], value: Any) -> Tensor:
    amounts = [amount for pair in pads for amount in pair]
    if not any(amounts):
        return x
    shape = [size + sum(pair) for size, pair in zip(x.shape, pads, strict=True)]
    return operator(Op.PAD, [x, shape_operand(amounts), constant([value], x.dtype)], shape)


def tile(x: Tensor, multiples: Sequence[int]) -> Tensor:
    shape = tuple(size * multiple for size, multiple in zip(x.shape, multiples, strict=True))
    return x if shape == x.shape else operator(Op.TILE, [x, shape_operand(multiples)], shape)


def broadcast_to(x: Tensor, shape: Shape) -> Tensor:
    x = with_rank(x, len(shape))
    return tile(x, [wanted // size for wanted, size in zip(shape, x.shape, strict=True)])


def concat(parts: Sequence[Tensor], axis: int) -> Tensor:
    if len(parts) > MAX_TENSOR_LIST:
        starts = range(0, len(parts), MAX_TENSOR_LIST)
        return concat([concat(parts[start : start + MAX_TENSOR_LIST], axis) for start in starts], axis)
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    return parts[0] if len(parts) == 1 else operator(Op.CONCAT, parts, shape, axis=axis % len(shape))
