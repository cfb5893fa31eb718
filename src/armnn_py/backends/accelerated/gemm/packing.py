"""A filter as the GEMM's panels, packed once per model."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.panels import ByteTerms, Panels, pack_windows, unpacker
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.constants import release
from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.backends.accelerated.plan.storage import is_flipped, stored_zero_point
from armnn_py.graph import Array

_LARGEST_SHORT, _LONGEST_BOUNDED_SUM = shared_constant("LARGEST_SHORT"), 256


def pack_filter(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> Panels:
    """The filter as GEMM panels, its window cut into `tap_count` runs."""
    form = ("panels", steps.target.name, tiles.precision, tap_count, vectors)
    return filter.made_once(form, lambda: _pack(steps, tiles, filter, tap_count, vectors))


def _pack(steps: StepList, tiles: Tiles, filter: Filter, tap_count: int, vectors: int) -> Panels:
    if tiles.precision == "q8":
        values, bias, (shift, zero_point, is_extreme) = filter.values, filter.integer_bias(), signed_form(filter)
        terms = ByteTerms(
            zero_point, filter.input_zero_point, filter.multipliers(), shift, is_extreme, _magnitude(steps, filter)
        )
    else:
        dtype, terms = np.float16 if tiles.precision == "f16" else np.float32, ByteTerms(has_extreme_weights=False)
        values, bias = filter.real_values().astype(dtype, copy=False), filter.real_bias().astype(dtype)
        if tiles.precision == "bf16":
            values = _bfloat16(values)
    panels = pack_windows(steps, tiles, values, bias, terms, taps=tap_count, vectors=vectors)
    if filter.is_whole and values.dtype == filter.weights.info.dtype:
        release(filter.weights, unpacker(steps, panels, values.dtype), filter.axes)
    return panels


def _magnitude(steps: StepList, filter: Filter) -> int:
    """A bound on the sums, where it may spare short ones their clamp. It is 0 if they are long or need none anyway."""
    depth = filter.size // filter.columns
    if depth > _LONGEST_BOUNDED_SUM or depth * 255 * 255 * float(filter.multipliers().max()) < _LARGEST_SHORT:
        return 0
    _, magnitudes, _ = survey(steps, filter)
    return int(magnitudes.max())


def _bfloat16(values: Array) -> Array:
    """The bits of float32 values rounded to their upper halves."""
    bits = np.where(np.isnan(values), np.float32("nan"), values).view(np.uint32)
    rounded: Array = (bits + (bits >> 16 & 1) + 0x7FFF) >> 16
    return rounded.astype(np.uint16)


def stored_weights(values: Array) -> dict[str, Any]:
    """The C struct of that name."""
    return {"data": values, "shape": values.shape, "strides": values.strides}


def source_weights(filter: Filter, values: Array) -> dict[str, Any]:
    """The arguments of a kernel that reads a filter's values as they are stored."""
    info = filter.weights.info
    encoding = {"flip": -128 * is_flipped(info), "zero_point": stored_zero_point(info)} if values.itemsize == 1 else {}
    return {"source": stored_weights(values), **encoding}


def survey(steps: StepList, filter: Filter) -> tuple[Array, Array, Array]:
    """For each column of 8-bit weights: their sum, the sum of their sizes, and the greatest size."""
    totals, magnitudes, largest = np.zeros((3, filter.columns), np.int32)
    # The order of a column's weights does not matter, so they are read as they lie.
    in_order = filter.values.transpose(0, *1 + np.argsort(filter.values.strides[1:])[::-1])
    results = {"totals": totals, "magnitudes": magnitudes, "largest": largest}
    run_now(steps.target, 1, "survey_q8", filter.columns, 0, **source_weights(filter, in_order), **results)
    return totals, magnitudes, largest


def signed_form(filter: Filter) -> tuple[int, int, bool]:
    """What to add to the weights to make them int8, the zero point that is left, and whether -128 occurs."""
    lowest, zero_point = int(filter.values.min()), filter.zero_point()
    highest = 127 if filter.values.dtype == np.int8 and zero_point >= 0 else int(filter.values.max())
    if zero_point - 127 <= lowest and highest <= zero_point + 127:
        return -zero_point, 0, False
    shift = -128 if filter.values.dtype == np.uint8 else 0
    return shift, zero_point + shift, min(lowest, zero_point) + shift == -128
