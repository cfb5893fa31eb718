"""Reductions, running sums and searches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.registry import operator, same_rank, same_shape, same_type
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.detection import NonMaxSuppressionDescriptor
from armnn_py.layers.elementwise import UnaryOperation
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction, CumSumDescriptor, ReduceOperation
from armnn_py.layers.search import NonZeroDescriptor, TopKDescriptor
from armnn_py.layers.shapes import with_size

_PLAIN: Final = {f"Reduce{operation.title()}": operation for operation in ReduceOperation}
_INDICES: Final = TensorInfo(None, np.int64)


def _reduction_outline(op: Builder) -> Sequence[TensorInfo]:
    return same_rank(op) if op.attributes.get("keepdims", 1) else same_type(op)


@operator(
    *_PLAIN, "ReduceL1", "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp", outline=_reduction_outline
)
def reduce(op: Builder, x: Slot, axes: Ints = (), *, keepdims: bool = True, noop_with_empty_axes: bool = False) -> Slot:
    if not axes and not noop_with_empty_axes:
        axes = tuple(range(op.rank(x)))
    if op.operator in _PLAIN:
        return op.reduce(_PLAIN[op.operator], x, axes, keepdims)

    def total(terms: Slot) -> Slot:
        return op.reduce(ReduceOperation.SUM, terms, axes, keepdims)

    if op.operator == "ReduceL1":
        return total(op.unary(UnaryOperation.ABS, x))
    if op.operator == "ReduceSumSquare":
        return total(op.times(x, x))
    real = op.cast(x, np.promote_types(x.info.dtype, np.float32))
    if op.operator == "ReduceL2":
        result = op.unary(UnaryOperation.SQRT, total(op.times(real, real)))
    elif op.operator == "ReduceLogSum":
        result = op.unary(UnaryOperation.LOG, total(real))
    else:
        largest = op.reduce(ReduceOperation.MAX, real, axes)
        shift = op.where(op.less(op.unary(UnaryOperation.ABS, largest), math.inf), largest, 0)
        logarithm = op.unary(UnaryOperation.LOG, total(op.unary(UnaryOperation.EXP, op.minus(real, shift))))
        result = op.plus(logarithm, shift if keepdims else op.squeeze(shift, axes))
    return op.cast(result, x.info.dtype)


@operator("ArgMax", "ArgMin", outline=lambda op: [_reduction_outline(op)[0].with_type(np.int64)])
def arg_min_max(op: Builder, x: Slot, *, axis: int = 0, keepdims: bool = True, select_last_index: bool = False) -> Slot:
    descriptor = ArgMinMaxDescriptor(ArgMinMaxFunction(op.operator[3:].lower()), axis)
    if select_last_index:
        from_end = op.add(descriptor, op.part(x, axis, None, None, -1), output=_INDICES)
        found = op.minus(op.size(x, axis) - 1, from_end)
    else:
        found = op.add(descriptor, x, output=_INDICES)
    return op.unsqueeze(found, [axis]) if keepdims else found


@operator("CumSum", outline=same_shape)
def cumulative_sum(op: Builder, x: Slot, axis: int, *, exclusive: bool = False, reverse: bool = False) -> Slot:
    return op.add(CumSumDescriptor(axis, exclusive, reverse), x)


def _top_k_outline(op: Builder) -> Sequence[TensorInfo]:
    x = op.first
    shape = x.info.shape and with_size(x.shape, op.axis(x, op.attributes.get("axis", -1)), OPEN)
    return [x.info.with_shape(shape), TensorInfo(shape, np.int64)]


@operator("TopK", outline=_top_k_outline)
def top_k(op: Builder, x: Slot, k: int, *, axis: int = -1, largest: bool = True, sorted: bool = True) -> list[Slot]:
    """Always sorts, which `sorted=0` allows too."""
    return op.add_many(TopKDescriptor(k, axis, largest), x, outputs=[x.info.with_shape(None), _INDICES])


@operator("NonZero")
def non_zero(op: Builder, x: Slot) -> Slot:
    return op.add(NonZeroDescriptor(), x, output=TensorInfo((OPEN, OPEN), np.int64))


@operator("NonMaxSuppression")
def non_max_suppression(
    op: Builder,
    boxes: Slot,
    scores: Slot,
    most_per_class: Slot | None = None,
    iou_threshold: Slot | None = None,
    score_threshold: Slot | None = None,
    *,
    center_point_box: bool = False,
) -> Slot:
    return op.add(
        NonMaxSuppressionDescriptor(center_point_box),
        boxes,
        scores,
        most_per_class or op.constant(0, np.int64),
        iou_threshold or op.constant(0, np.float32),
        score_threshold or op.constant(-math.inf, np.float32),
        output=TensorInfo((OPEN, 3), np.int64),
    )
