"""Steps of the kernels that `reduction/rows.h` and `reduction/lanes.h` frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from armnn_py.backends.accelerated.converting import format_of
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.backends.accelerated.rearranging import dense_as, reshaped
from armnn_py.backends.accelerated.views import View
from armnn_py.graph import AnyLayer, Shape, TensorInfo

_ROW_BLOCK = 16
_GROUP_ELEMENTS = 1024
LANE_GROUP = 64  # as in reduction/lanes.h
# The choice of frame orders the sums, so these limits must not depend on the instruction set.
_FEWEST_LANES, _LONGEST_TURNED_ROW, _LONGEST_CROSSING_ROW = 16, 96, 512


def with_last(axes: Sequence[int], rank: int) -> list[int]:
    """The order of a tensor's axes that puts these last."""
    return [axis for axis in range(rank) if axis not in axes] + list(axes)


def as_rows(plan: Planner, view: View, axes: Sequence[int]) -> View:
    """A matrix whose rows run along these axes, with at most a small gap between rows. It is copied if need be."""
    length = math.prod(view.shape[axis] for axis in axes)
    view, shape, size = (
        view.transposed(with_last(axes, len(view.shape))),
        (view.size // length, length),
        view.dtype.itemsize,
    )
    matrix = view.reshaped(shape)
    if matrix and matrix.strides[1] == size and length * size <= matrix.strides[0] <= 2 * length * size:
        return matrix
    return dense_as(plan, view, shape)


def row_step(
    plan: Planner,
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
    group = max(_GROUP_ELEMENTS // stride, 1)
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
    cycles = count * (20 + length * 4 / plan.target.vector_bytes * cycles_per_vector)
    plan.step(kernel, count, cycles, scratch=3 * 4 * (group * stride + 2 * _ROW_BLOCK), rows=rows, **values)


def suits_lanes(shape: Shape, axis: int) -> bool:
    """Whether the rows along an axis are many, and either short or across memory."""
    outer, length, inner = _around(shape, axis)
    count, longest = (outer, _LONGEST_TURNED_ROW) if inner == 1 else (inner, _LONGEST_CROSSING_ROW)
    return count >= _FEWEST_LANES and length <= longest


def _around(shape: Shape, axis: int) -> tuple[int, int, int]:
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def lane_step(plan: Planner, kernel: str, cycles_per_vector: float, layer: AnyLayer, axis: int, **values: Any) -> None:
    """Appends a kernel that turns each row along an axis of a layer's input into a row of its output."""
    source, target = layer.inputs[0], layer.output
    outer, length, inner = _around(source.shape, axis)
    results, order = target.info.size // (outer * inner), (2, 0, 1) if inner == 1 else (0, 2, 1)
    matrices = reshaped(plan, plan.tensor(source), (outer, length, inner)).transposed(order)
    output = reshaped(plan, plan.output(target, dense=True), (outer, results, inner)).transposed(order)
    lanes = {
        "input": matrices,
        "output": output,
        "source": format_of(source.info),
        "target": format_of(target.info),
        "count": matrices.shape[1],
        "length": length,
        "results": results,
        "input_strides": matrices.strides,
        "output_strides": output.strides,
    }
    groups = matrices.shape[0] * math.ceil(matrices.shape[1] / LANE_GROUP)
    cycles = groups * (150 + length * LANE_GROUP * 4 / plan.target.vector_bytes * cycles_per_vector)
    plan.step(kernel, groups, cycles, scratch=2 * 4 * (length + 1) * LANE_GROUP, lanes=lanes, **values)
