"""Steps of the kernels that `reduction/lanes.h` frames: many short rows at once, one in each lane."""

from __future__ import annotations

import math
from typing import Any

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.elementwise.converting import format_of
from armnn_py.backends.accelerated.movement.rearranging import reshaped
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Shape
from armnn_py.integers import ceil_div
from armnn_py.sizes import is_one, is_traced

LANE_GROUP = shared_constant("LANE_GROUP")
# The choice of frame orders the sums, so these limits must not depend on the instruction set.
_FEWEST_LANES, _LONGEST_TURNED_ROW, _LONGEST_CROSSING_ROW = 16, 96, 512


def suits_lanes(shape: Shape, axis: int) -> bool:
    """Whether the rows along an axis are many, and either short or across memory."""
    outer, length, inner = _around(shape, axis)
    count, longest = (outer, _LONGEST_TURNED_ROW) if is_one(inner) else (inner, _LONGEST_CROSSING_ROW)
    # A traced size is taken to be long, so that one plan serves them all.
    return not is_traced(length) and length <= longest and (is_traced(count) or count >= _FEWEST_LANES)


def _around(shape: Shape, axis: int) -> tuple[int, int, int]:
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def lane_step(
    planner: Planner, kernel: str, cycles_per_vector: float, layer: AnyLayer, axis: int, **values: Any
) -> None:
    """Appends a kernel that turns each row along an axis of a layer's input into a row of its output."""
    source, target = layer.inputs[0], layer.output
    outer, length, inner = _around(source.shape, axis)
    results, order = target.info.size // (outer * inner), (2, 0, 1) if is_one(inner) else (0, 2, 1)
    matrices = reshaped(planner, planner.tensor(source), (outer, length, inner)).transposed(order)
    output = reshaped(planner, planner.output(target, dense=True), (outer, results, inner)).transposed(order)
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
    groups = matrices.shape[0] * ceil_div(matrices.shape[1], LANE_GROUP)
    cycles = groups * (150 + length * LANE_GROUP * 4 / planner.target.vector_bytes * cycles_per_vector)
    planner.step(kernel, groups, cycles, scratch=2 * 4 * (length + 1) * LANE_GROUP, lanes=lanes, **values)
