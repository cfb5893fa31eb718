"""Operators that read and write at computed positions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.generators import diagonals
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.along_axis import GatherElementsDescriptor, ScatterElementsDescriptor
from armnn_py.layers.indexing import (
    GatherDescriptor,
    GatherNdDescriptor,
    OneHotDescriptor,
    ScatterNdDescriptor,
    ScatterNdFunction,
)
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.layers.search import NonZeroDescriptor
from armnn_py.layers.shapes import require
from armnn_py.layers.unique import UniqueDescriptor

Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min"]


@operator("Gather", keeps_quantization=True)
def gather(op: Builder, x: Slot, indices: Slot, *, axis: int = 0) -> Slot:
    index, shape = indices.value, x.info.shape or ()
    if index is not None and index.ndim == 0 and index.dtype.kind == "i" and len(shape) > 1:
        size = shape[op.axis(x, axis)]
        if -size <= int(index) < size:  # a slice can be a view
            return op.pick(x, axis, int(index) % size)
    return op.add(GatherDescriptor(axis), x, indices)


@operator("GatherElements")
def gather_elements(op: Builder, x: Slot, indices: Slot, *, axis: int = 0) -> Slot:
    return op.add(GatherElementsDescriptor(axis), x, indices)


@operator("GatherND")
def gather_nd(op: Builder, x: Slot, indices: Slot, *, batch_dims: int = 0) -> Slot:
    return op.add(GatherNdDescriptor(batch_dims), x, indices)


def _function(reduction: Reduction) -> ScatterNdFunction:
    return ScatterNdFunction.UPDATE if reduction == "none" else ScatterNdFunction(reduction)


@operator("ScatterElements", "Scatter")
def scatter_elements(
    op: Builder, x: Slot, indices: Slot, updates: Slot, *, axis: int = 0, reduction: Reduction = "none"
) -> Slot:
    return op.add(ScatterElementsDescriptor(axis, _function(reduction)), x, indices, updates, output=x.info)


@operator("ScatterND")
def scatter_nd(op: Builder, x: Slot, indices: Slot, updates: Slot, *, reduction: Reduction = "none") -> Slot:
    return op.add(ScatterNdDescriptor(_function(reduction)), x, indices, updates, output=x.info)


def _one_hot_outline(op: Builder) -> Sequence[TensorInfo]:
    shape, values = op.first.info.shape, op.input(2) or op.first
    return [values.info.with_shape(None if shape is None else [OPEN] * (len(shape) + 1))]


@operator("OneHot", outline=_one_hot_outline)
def one_hot(op: Builder, indices: Slot, depth: Array, values: Slot, *, axis: int = -1) -> Slot:
    require(depth.size == 1 and op.sizes(values) == (2,), "it needs one depth and two values")
    require(depth.dtype.kind in "iuf" and np.isfinite(depth).all(), f"the depth cannot be {depth.item()}")
    indices = op.cast(indices, np.int64) if indices.info.dtype.kind == "f" else indices
    descriptor = OneHotDescriptor(int(depth.item()), axis, wrap_negative=True)
    return op.add(descriptor, indices, op.pick(values, 0, 1), op.pick(values, 0, 0))


@operator("Compress")
def compress(op: Builder, x: Slot, condition: Slot, *, axis: int | None = None) -> Slot:
    require(op.rank(condition) == 1, f"the condition must be a list, not {condition.info}")
    chosen = op.reshape(op.add(NonZeroDescriptor(), condition), [OPEN])
    return gather(op, op.reshape(x, [OPEN]), chosen) if axis is None else gather(op, x, chosen, axis=axis)


def _unique_outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info.with_shape(None), *[TensorInfo([OPEN], np.int64)] * 3]


@operator("Unique", outline=_unique_outline)
def unique(op: Builder, x: Slot, *, axis: int | None = None, sorted: bool = True) -> list[Slot]:
    if axis is None:
        x, axis = op.reshape(x, [OPEN]), 0
    firsts, groups, sizes = op.add_many(UniqueDescriptor(sorted), op.move_axis(x, axis, 0))
    firsts, sizes = compress(op, firsts, sizes, axis=0), compress(op, sizes, sizes, axis=0)
    return [gather(op, x, firsts, axis=axis), firsts, groups, sizes]


@operator("Trilu", outline=same_shape)
def triangle(op: Builder, x: Slot, k: Slot | None = None, *, upper: bool = True) -> Slot:
    limit = op.reshape(k, ()) if k else 0
    is_outside = op.less(diagonals(op, x), limit) if upper else op.less(limit, diagonals(op, x))
    return op.where(is_outside, 0, x)


@operator("ReverseSequence", outline=same_shape)
def reverse_sequence(
    op: Builder, x: Slot, lengths: Slot, *, batch_axis: Literal[0, 1] = 1, time_axis: Literal[0, 1] = 0
) -> Slot:
    require(batch_axis != time_axis, "the batch and time axes must differ")
    shape = op.sizes(x)
    steps = op.positions(op.size(x, time_axis), len(shape) - 1 - time_axis)
    ends = op.reshape(lengths, (op.size(x, batch_axis),) + (1,) * (len(shape) - 1 - batch_axis))
    sources = op.where(op.less(steps, ends), op.minus(op.minus(ends, 1), steps), steps)
    return gather_elements(op, x, op.add(BroadcastToDescriptor(shape), sources), axis=time_axis)
