"""Operators that make tensors from attributes and sizes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.movement import stated_shape
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.formats.tables import add_range
from armnn_py.formats.waiting import NotKnownYet, known_numbers
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.shape_values import is_readable, known_elements
from armnn_py.layers.shapes import require
from armnn_py.sizes import is_traced


def _constant_of_shape_outline(op: Builder) -> Sequence[TensorInfo]:
    return [TensorInfo(stated_shape(op.first), op.attributes.get("value", np.float32(0)).dtype)]


@operator("ConstantOfShape", outline=_constant_of_shape_outline)
def constant_of_shape(op: Builder, shape: Ints, *, value: Array | None = None) -> Slot:
    fill = np.zeros((), np.float32) if value is None else value
    require(fill.size == 1, f"the value must be single, not of shape {list(fill.shape)}")
    return op.filled(shape, fill.reshape(()), fill.dtype)


@operator("Range", outline=lambda op: [op.first.info.with_shape([OPEN])])
def range_(op: Builder, start: Slot, limit: Slot, delta: Slot, *, stash_type: Literal[1] = 1) -> Slot:
    if not all(map(is_readable, (start, limit, delta))):
        raise NotKnownYet(start, limit, delta)
    require(start.info.size == limit.info.size == delta.info.size == 1, "the start, limit and delta must be single")
    # Exports count in floats too. Whole numbers that come from sizes are counted as integers, which can be traced.
    wholes = [known_elements(each) for each in (start, limit, delta)]
    is_counted = all(wholes) and is_traced(tuple(wholes))
    (first,), (last,), (step,) = filter(None, wholes) if is_counted else map(known_numbers, (start, limit, delta))
    dtype = start.info.dtype
    if dtype.kind == "f" and not is_counted:
        require(step and math.isfinite((last - first) / step), f"there is no range from {first} to {last} by {step}")
        count = math.ceil((last - first) / step)
    else:
        require(step, f"there is no range from {first} to {last} by {step}")
        count = ceil_div(last - first, step)
    counted_as = np.int64 if is_counted and dtype.kind == "f" else dtype
    return op.cast(add_range(op.network, max(count, 0), first, step, counted_as, op.name), dtype)


def _eye_outline(op: Builder) -> Sequence[TensorInfo]:
    return [
        op.first.info.with_type(element_type(op.attributes["dtype"])) if "dtype" in op.attributes else op.first.info
    ]


@operator("EyeLike", outline=_eye_outline)
def eye_like(op: Builder, x: Slot, *, dtype: int | None = None, k: int = 0) -> Slot:
    require(op.rank(x) == 2, f"the input must be a matrix, not {x.info}")
    return op.cast(op.equal(diagonals(op, x), k), x.info.dtype if dtype is None else element_type(dtype))


def diagonals(op: Builder, x: Slot) -> Slot:
    """Column minus row, over the last two axes of `x`."""
    return op.minus(op.positions(op.size(x, -1)), op.positions(op.size(x, -2), 1))
