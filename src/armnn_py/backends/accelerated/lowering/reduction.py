"""Reductions: down the columns where the kept axes are contiguous, and otherwise along rows."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.converting import format_of, holds_reals, unless_reals
from armnn_py.backends.accelerated.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.backends.accelerated.rearranging import dense_as
from armnn_py.backends.accelerated.rowwise import as_rows, lane_step, row_step, suits_lanes
from armnn_py.backends.accelerated.views import View
from armnn_py.graph import Layer, TensorInfo
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ReduceOperation, ReductionBase

OPERATIONS = {"sum": 0, "mean": 0, "max": 1, "min": 2, "prod": 3}  # `reduction` in reduction/columns.h
_CHUNK = 256
_LONGEST_ROW = 2**23 - 1  # twice a position must be exact in float32


def _as_matrices(plan: Planner, view: View, axes: tuple[int, ...]) -> View:
    """The shape [outer, reduced, columns], in which all rows are contiguous and evenly spaced."""
    last = max(axes, default=-1)
    outer = [axis for axis in range(last) if axis not in axes]
    view = view.transposed((*outer, *axes, *range(last + 1, len(view.shape))))
    stops = len(outer), last + 1
    shape = (
        math.prod(view.shape[: stops[0]]),
        math.prod(view.shape[stops[0] : stops[1]]),
        math.prod(view.shape[stops[1] :]),
    )
    matrices = view.reshaped(shape)
    return matrices if matrices and matrices.row_stride is not None else dense_as(plan, view, shape)


@lowers(ReductionBase, refusal=unless_reals)
def reduce(plan: Planner, layer: Layer[ReductionBase]) -> None:
    source, descriptor, output = layer.inputs[0], layer.descriptor, layer.output
    view, axes = plan.tensor(source), descriptor.axes(source.info.rank)
    reduce_into(
        plan, descriptor.reduce_operation, view, source.info, axes, plan.output(output, dense=True), output.info
    )


def reduce_into(
    plan: Planner,
    operation: ReduceOperation,
    view: View,
    source: TensorInfo,
    axes: tuple[int, ...],
    output: View,
    target: TensorInfo,
) -> None:
    """Fills a dense output."""
    length = view.size // output.size
    number, factor = OPERATIONS[operation], 1 / length if operation is ReduceOperation.MEAN else 1.0
    reduces_last = math.prod(view.shape[max(axes, default=-1) + 1 :]) == 1
    if reduces_last and operation is not ReduceOperation.PROD and length <= _LONGEST_ROW:
        matrix = as_rows(plan, view, axes)
        row_step(plan, "reduce_rows_any", 2, matrix, source, output, target, operation=number, factor=factor)
        return
    matrices = _as_matrices(plan, view, axes)
    outer, rows, columns = matrices.shape
    plan.step(
        "reduce_any",
        outer * math.ceil(columns / _CHUNK),
        view.size * view.dtype.itemsize * 2 / plan.target.vector_bytes,
        input=matrices,
        output=output,
        source=format_of(source),
        target=format_of(target),
        rows=rows,
        columns=columns,
        stride=matrices.row_stride,
        operation=number,
        factor=factor,
    )


def _arg_refusal(layer: Layer[ArgMinMaxDescriptor]) -> str | None:
    source, output = layer.inputs[0].info, layer.output.info
    if not holds_reals(source) or not is_plain(output, "int32", "int64"):
        return f"there is no kernel that gives {output.dtype} positions in {source.dtype} tensors"
    return "its axis is too long" if source.dims[layer.descriptor.axis] > _LONGEST_ROW else None


@lowers(ArgMinMaxDescriptor, refusal=_arg_refusal)
def arg_min_max(plan: Planner, layer: Layer[ArgMinMaxDescriptor]) -> None:
    source, operation = layer.inputs[0], OPERATIONS[layer.descriptor.function]
    axis = layer.descriptor.axis % source.info.rank
    if suits_lanes(source.shape, axis):
        lane_step(plan, "arg_min_max_lanes_any", 6, layer, axis, operation=operation)
    else:
        matrix, output = as_rows(plan, plan.tensor(source), [axis]), plan.output(layer.output, dense=True)
        row_step(plan, "arg_min_max_any", 4, matrix, source.info, output, layer.output.info, operation=operation)
