"""Reductions, and the positions of extremes."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.elementwise.converting import format_of, holds_reals, unless_reals
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.reduction.columns import LONGEST_ROW, OPERATIONS, reduce_into
from armnn_py.backends.accelerated.reduction.lanes import lane_step, suits_lanes
from armnn_py.backends.accelerated.reduction.rows import as_rows, row_step
from armnn_py.graph import Layer
from armnn_py.layers.reduction import ArgMinMaxDescriptor, CumSumDescriptor, ReductionBase


def _is_integral(layer: Layer[ReductionBase]) -> bool:
    source = layer.inputs[0].info
    has_kernel = layer.descriptor.reduce_operation in ("sum", "max", "min")
    return has_kernel and is_plain(source, "int32", "int64") and source.same_type(layer.output.info)


def _reduce_integers(plan: Planner, layer: Layer[ReductionBase]) -> None:
    source, descriptor = layer.inputs[0], layer.descriptor
    matrix, size = as_rows(plan, plan.tensor(source), descriptor.axes(source.info.rank)), source.info.dtype.itemsize
    plan.step(
        "reduce_integers_any",
        matrix.shape[0],
        2 * matrix.size,
        input=matrix,
        output=plan.output(layer.output, dense=True),
        length=matrix.shape[1],
        stride=matrix.strides[0] // size,
        operation=OPERATIONS[descriptor.reduce_operation],
        is_wide=size == 8,
    )


@lowers(ReductionBase, refusal=lambda layer: None if _is_integral(layer) else unless_reals(layer))
def reduce(plan: Planner, layer: Layer[ReductionBase]) -> None:
    if _is_integral(layer):
        _reduce_integers(plan, layer)
        return
    source, descriptor, output = layer.inputs[0], layer.descriptor, layer.output
    view, axes = plan.tensor(source), descriptor.axes(source.info.rank)
    reduce_into(
        plan, descriptor.reduce_operation, view, source.info, axes, plan.output(output, dense=True), output.info
    )


def _arg_refusal(layer: Layer[ArgMinMaxDescriptor]) -> str | None:
    source, output = layer.inputs[0].info, layer.output.info
    if not holds_reals(source) or not is_plain(output, "int32", "int64"):
        return f"there is no kernel that gives {output.dtype} positions in {source.dtype} tensors"
    return "its axis is too long" if source.dims[layer.descriptor.axis] > LONGEST_ROW else None


@lowers(ArgMinMaxDescriptor, refusal=_arg_refusal)
def arg_min_max(plan: Planner, layer: Layer[ArgMinMaxDescriptor]) -> None:
    source, operation = layer.inputs[0], OPERATIONS[layer.descriptor.function]
    axis = layer.descriptor.axis % source.info.rank
    if suits_lanes(source.shape, axis):
        lane_step(plan, "arg_min_max_lanes_any", 6, layer, axis, operation=operation)
    else:
        matrix, output = as_rows(plan, plan.tensor(source), [axis]), plan.output(layer.output, dense=True)
        row_step(plan, "arg_min_max_any", 4, matrix, source.info, output, layer.output.info, operation=operation)


def _running_sum_refusal(layer: Layer[CumSumDescriptor]) -> str | None:
    source = layer.inputs[0].info
    has_kernel = is_plain(source, "float32", "int32", "int64") and source.same_type(layer.output.info)
    return None if has_kernel else f"there is no kernel for running sums of {source.dtype}"


@lowers(CumSumDescriptor, refusal=_running_sum_refusal)
def running_sum(plan: Planner, layer: Layer[CumSumDescriptor]) -> None:
    source, descriptor = layer.inputs[0], layer.descriptor
    axis = descriptor.axis % source.info.rank
    outer, columns = math.prod(source.shape[:axis]), math.prod(source.shape[axis + 1 :])
    plan.step(
        "running_sum_any",
        outer * columns,
        4 * source.info.size,
        input=plan.dense(source),
        output=plan.output(layer.output, dense=True),
        length=source.shape[axis],
        columns=columns,
        type=format_of(source.info)["type"],
        is_exclusive=descriptor.exclusive,
        is_reversed=descriptor.reverse,
    )
