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


def _reduce_integers(planner: Planner, layer: Layer[ReductionBase]) -> None:
    source, descriptor = layer.inputs[0], layer.descriptor
    matrix, size = (
        as_rows(planner, planner.tensor(source), descriptor.axes(source.info.rank)),
        source.info.dtype.itemsize,
    )
    planner.step(
        "reduce_integers_any",
        matrix.shape[0],
        2 * matrix.size,
        input=matrix,
        output=planner.output(layer.output, dense=True),
        length=matrix.shape[1],
        stride=matrix.strides[0] // size,
        operation=OPERATIONS[descriptor.reduce_operation],
        is_wide=size == 8,
    )


@lowers(ReductionBase, refusal=lambda layer: None if _is_integral(layer) else unless_reals(layer))
def reduce(planner: Planner, layer: Layer[ReductionBase]) -> None:
    if _is_integral(layer):
        _reduce_integers(planner, layer)
        return
    source, descriptor, output = layer.inputs[0], layer.descriptor, layer.output
    view, axes = planner.tensor(source), descriptor.axes(source.info.rank)
    reduce_into(
        planner, descriptor.reduce_operation, view, source.info, axes, planner.output(output, dense=True), output.info
    )


def _arg_refusal(layer: Layer[ArgMinMaxDescriptor]) -> str | None:
    source, output = layer.inputs[0].info, layer.output.info
    if not holds_reals(source) or not is_plain(output, "int32", "int64"):
        return f"there is no kernel that gives {output.dtype} positions in {source.dtype} tensors"
    return "its axis is too long" if source.dims[layer.descriptor.axis] > LONGEST_ROW else None


@lowers(ArgMinMaxDescriptor, refusal=_arg_refusal)
def arg_min_max(planner: Planner, layer: Layer[ArgMinMaxDescriptor]) -> None:
    source, operation = layer.inputs[0], OPERATIONS[layer.descriptor.function]
    axis = layer.descriptor.axis % source.info.rank
    if suits_lanes(source.shape, axis):
        lane_step(planner, "arg_min_max_lanes_any", 6, layer, axis, operation=operation)
    else:
        matrix, output = as_rows(planner, planner.tensor(source), [axis]), planner.output(layer.output, dense=True)
        row_step(planner, "arg_min_max_any", 4, matrix, source.info, output, layer.output.info, operation=operation)


def _running_sum_refusal(layer: Layer[CumSumDescriptor]) -> str | None:
    source = layer.inputs[0].info
    has_kernel = is_plain(source, "float32", "int32", "int64") and source.same_type(layer.output.info)
    return None if has_kernel else f"there is no kernel for running sums of {source.dtype}"


@lowers(CumSumDescriptor, refusal=_running_sum_refusal)
def running_sum(planner: Planner, layer: Layer[CumSumDescriptor]) -> None:
    source, descriptor = layer.inputs[0], layer.descriptor
    axis = descriptor.axis % source.info.rank
    outer, columns = math.prod(source.shape[:axis]), math.prod(source.shape[axis + 1 :])
    planner.step(
        "running_sum_any",
        outer * columns,
        4 * source.info.size,
        input=planner.dense(source),
        output=planner.output(layer.output, dense=True),
        length=source.shape[axis],
        columns=columns,
        type=format_of(source.info)["type"],
        is_exclusive=descriptor.exclusive,
        is_reversed=descriptor.reverse,
    )
