"""Steps that reduce: down the columns where the kept axes are contiguous, and otherwise along rows."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.elementwise.converting import format_of
from armnn_py.backends.accelerated.movement.rearranging import dense_as
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.reduction.rows import as_rows, row_step
from armnn_py.graph import TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.sizes import is_one

OPERATIONS = shared_enum("reduction")
_CHUNK = shared_constant("COLUMN_CHUNK")
LONGEST_ROW = 2**23 - 1  # twice a position must be exact in float32


def _as_matrices(planner: Planner, view: View, axes: tuple[int, ...]) -> View:
    """The shape [outer, reduced, columns], in which all rows are contiguous and evenly spaced."""
    last = max(axes, default=-1)
    outer = [axis for axis in range(last) if axis not in axes]
    view = view.transposed((*outer, *axes, *range(last + 1, len(view.shape))))
    first, end = len(outer), last + 1
    shape = math.prod(view.shape[:first]), math.prod(view.shape[first:end]), math.prod(view.shape[end:])
    matrices = view.reshaped(shape)
    return matrices if matrices and matrices.row_stride is not None else dense_as(planner, view, shape)


def reduce_into(
    planner: Planner,
    operation: ReduceOperation,
    view: View,
    source: TensorInfo,
    axes: tuple[int, ...],
    output: View,
    target: TensorInfo,
) -> None:
    """Fills a dense output."""
    length, number = view.size // output.size, OPERATIONS[operation]
    reduces_last = is_one(math.prod(view.shape[max(axes, default=-1) + 1 :]))
    if reduces_last and operation is not ReduceOperation.PROD and length <= LONGEST_ROW:
        matrix = as_rows(planner, view, axes)
        row_step(planner, "reduce_rows_any", 2, matrix, source, output, target, operation=number)
        return
    matrices = _as_matrices(planner, view, axes)
    outer, rows, columns = matrices.shape
    planner.step(
        "reduce_any",
        outer * ceil_div(columns, _CHUNK),
        view.size * view.dtype.itemsize * 2 / planner.target.vector_bytes,
        input=matrices,
        output=output,
        source=format_of(source),
        target=format_of(target),
        rows=rows,
        columns=columns,
        stride=matrices.row_stride,
        operation=number,
    )
