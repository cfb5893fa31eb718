"""A filter as the GEMM's panels, packed once per model."""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import address
from armnn_py.backends.accelerated.gemm.filters import (
    Filter,
)
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.graph import Array
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.integers import ceil_div, round_up
from armnn_py.pages import allocate


class PackedFilter(NamedTuple):
    data: Array
    vectors: int
    zero_point: int = 0
    has_extreme_weights: bool = False


def pack_filter(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> PackedFilter:
    """The filter as GEMM panels, its window cut into `tap_count` runs."""
    form = ("panels", steps.target.name, tiles.precision, tap_count, vectors)
    return filter.made_once(form, lambda: _pack(steps, tiles, filter, tap_count, vectors))


def _pack(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> PackedFilter:
    depth = filter.size // filter.columns // tap_count
    padded_depth = round_up(depth, tiles.depth_step)
    panels = PackedFilter(allocate(tiles.packed_bytes(filter.columns, tap_count * padded_depth)), vectors)
    if tiles.precision == "q8":
        values = filter.values
        shift, zero_point, has_extreme_weights = signed_form(filter)
        panels = panels._replace(zero_point=zero_point, has_extreme_weights=has_extreme_weights)
        terms = {
            "bias": filter.integer_bias(),
            "scales": filter.multipliers(),
            "input_zero_point": filter.input_zero_point,
            "weight_zero_point": zero_point,
        }
    else:
        dtype, shift = np.float16 if tiles.precision == "f16" else np.float32, 0
        values, terms = filter.real_values().astype(dtype, copy=False), {"bias": filter.real_bias().astype(dtype)}
        if tiles.precision == "bf16":
            values = _bfloat16(values)
    kernel, units = f"pack_{tiles.precision}", ceil_div(filter.columns, vectors * tiles.lanes)
    layout = {
        "tap_count": tap_count,
        "depth": depth,
        "padded_depth": padded_depth,
        "panel_vectors": vectors,
        "weight_shift": shift,
        "panels": panels.data,
    }
    run_now(steps.target, steps.threads, kernel, units, values.size, source=stored_weights(values), **layout, **terms)

    constant = filter.weights.layer.descriptor
    if isinstance(constant, ExpendableConstant) and _is_all_of(values, constant.value):
        unpack = partial(run_now, steps.target, steps.threads, f"un{kernel}", units, 4 * values.size, **layout)
        geometry = {"shape": values.shape, "strides": values.strides}  # and not the array, which is to be freed
        constant.drop_value(lambda memory: unpack(source={"data": memory, **geometry}))
    return panels


def _bfloat16(values: Array) -> Array:
    """The bits of float32 values rounded to their upper halves."""
    bits = np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)
    rounded: Array = (bits + (bits >> 16 & 1) + 0x7FFF) >> 16
    return rounded.astype(np.uint16)


def stored_weights(values: Array) -> dict[str, Any]:
    """The C struct of that name."""
    return {"data": values, "shape": values.shape, "strides": values.strides}


def _is_all_of(values: Array, whole: Array) -> bool:
    return values.nbytes == whole.nbytes and address(values) == address(whole)


def signed_form(filter: Filter) -> tuple[int, int, bool]:
    """What to add to the weights to make them int8, the zero point that is left, and whether -128 occurs."""
    lowest, zero_point = int(filter.values.min()), filter.zero_point()
    highest = 127 if filter.values.dtype == np.int8 and zero_point >= 0 else int(filter.values.max())
    if zero_point - 127 <= lowest and highest <= zero_point + 127:
        return -zero_point, 0, False
    shift = -128 if filter.values.dtype == np.uint8 else 0
    return shift, zero_point + shift, min(lowest, zero_point) + shift == -128
