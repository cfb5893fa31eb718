"""Steps of the kernels that `reduction/rows.h` frames: one contiguous row at a time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.elementwise.converting import format_of
from armnn_py.backends.accelerated.movement.rearranging import dense_as
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import TensorInfo
from armnn_py.sizes import larger, provably_equal

ROW_BLOCK = shared_constant("ROW_BLOCK")
_GROUP_ELEMENTS = 1024


def with_last(axes: Sequence[int], rank: int) -> list[int]:
    """The order of a tensor's axes that puts these last."""
    return [axis for axis in range(rank) if axis not in axes] + list(axes)


def as_rows(planner: Planner, view: View, axes: Sequence[int]) -> View:
    """A matrix whose rows run along these axes, with at most a small gap between rows. It is copied if need be."""
    length = math.prod(view.shape[axis] for axis in axes)
    view = view.transposed(with_last(axes, len(view.shape)))
    shape, size = (view.size // length, length), view.dtype.itemsize
    matrix = view.reshaped(shape)
    if matrix and provably_equal(matrix.strides[1], size) and length * size <= matrix.strides[0] <= 2 * length * size:
        return matrix
    return dense_as(planner, view, shape)


def row_step(
    planner: Planner,
    kernel: str,
    cycles_per_vector: float,
    matrix: View,
    source: TensorInfo,
    output: View,
    target: TensorInfo,
    addend: View | None = None,
    **values: Any,
) -> None:
    """Appends a kernel that turns each row of a matrix from `as_rows` into a row of a dense output."""
    (count, length), stride = matrix.shape, matrix.strides[0] // matrix.dtype.itemsize
    group = larger(_GROUP_ELEMENTS // stride, 1)
    rows = {
        "input": matrix,
        "addend": addend,
        "output": output,
        "source": format_of(source),
        "target": format_of(target),
        "length": length,
        "stride": stride,
        "results": output.size // count,
        "group": group,
    }
    cycles = count * (20 + length * 4 / planner.target.vector_bytes * cycles_per_vector)
    planner.step(kernel, count, cycles, scratch=3 * 4 * (group * stride + 2 * ROW_BLOCK), rows=rows, **values)
