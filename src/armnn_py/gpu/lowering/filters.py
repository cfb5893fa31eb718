"""What convolutions and products share: the types that they multiply, and the `Filters` of kernels/terms.cl."""

from __future__ import annotations

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Array, Fields
from armnn_py.gpu.elements import arithmetic_refusal, storage_refusal, type_name
from armnn_py.gpu.memory import Constant
from armnn_py.gpu.planner import Planner
from armnn_py.integers import ceil_div, round_up

RUN = 512
"""The most products that are summed before they join the total."""
_MAX_RUNS = 1024  # with RUN, few enough additions in a row that float32 stays within 1e-4 of the terms
_LARGEST_PRODUCT, _LARGEST_TOTAL = 255 * 255, 2**31 - 1


def refusal(layer: AnyLayer, filter_axis: int | None, taps: int, depth: int) -> str | None:
    """For a layer of inputs, weights and perhaps a bias. `filter_axis` is where the weights may have several scales."""
    source, weights, *bias = layer.inputs
    if reason := arithmetic_refusal(source.info, layer.output.info) or storage_refusal(weights.info):
        return reason
    if bias and not (bias[0].is_constant and bias[0].info.dtype.kind in "iuf"):
        return "its bias is not a constant of real numbers"
    if source.info.quantization is None:
        if weights.info.dtype != source.info.dtype:
            return f"it does not multiply {source.info.dtype} by {weights.info.dtype}"
        return "its sums are too long to stay exact enough" if taps * ceil_div(depth, RUN) > _MAX_RUNS else None
    if weights.info.quantization is None or weights.info.quantization.axis not in (None, filter_axis):
        return "its weights need one scale, or one for each filter"
    if not (_has_storable_zero(source.info) and _has_storable_zero(weights.info)):
        return "a zero point is outside its type"
    return "its sums could overflow 32 bits" if taps * depth * _LARGEST_PRODUCT > _LARGEST_TOTAL else None


def _has_storable_zero(info: ann.TensorInfo) -> bool:
    assert info.quantization is not None
    limits, zero_points = np.iinfo(info.dtype), info.quantization.zero_points
    return bool(limits.min <= zero_points.min() and zero_points.max() <= limits.max)


def term_macros(planner: Planner, layer: AnyLayer) -> Fields:
    source, weights = layer.inputs[0].info, layer.inputs[1].info
    return {
        "INPUT": type_name(source),
        "SECOND": type_name(weights),
        "IS_QUANTIZED": int(source.quantization is not None),
        "IS_HALF": int(source.dtype == np.float16),
        "HAS_HALF_ARITHMETIC": int(planner.device.has_half_arithmetic),
    }


def in_panels(values: Array, groups: int, lanes: int) -> Array:
    """From [filter, ...] to [panel, ..., lane]. Each group's last panel is filled up with zeros."""
    count, rest = len(values) // groups, values.shape[1:]
    padded = np.zeros((groups, round_up(count, lanes), *rest), values.dtype)
    padded[:, :count] = values.reshape(groups, count, *rest)
    return np.moveaxis(padded.reshape(-1, lanes, *rest), 1, -1)


def filter_table(planner: Planner, layer: AnyLayer, count: int, terms: int, groups: int, lanes: int) -> Constant:
    """The `Filters` for `count` filters that each sum so many terms."""
    source, *operands = layer.inputs

    def make() -> Array:
        return in_panels(_describe_filters(layer, count, terms), groups, lanes)

    if not operands[-1].is_constant:
        return planner.device.upload(make())
    recipe = ("filters", source.info.quantization, *(slot.info.quantization for slot in operands))
    return planner.constant(operands[-1], (*recipe, len(operands), count, terms, groups, lanes), make)


def _describe_filters(layer: AnyLayer, count: int, terms: int) -> Array:
    """For each filter, the bits of its zero point, start, scale and bias."""
    source, weights, *rest = layer.inputs
    inputs, filters = source.info.quantization, weights.info.quantization
    scales = inputs.scale * filters.scales.astype(np.float64) if inputs and filters else np.ones(1)
    bias = np.zeros(1)
    for slot in rest:
        bias = slot.info.dequantize(np.asarray(slot.value), np.float64).ravel()
        if slot.info.dtype.kind != "f" and slot.info.quantization is None:  # it counts steps of the sums
            bias = bias * scales
    room = _LARGEST_TOTAL - terms * _LARGEST_PRODUCT if filters else 0
    start = np.clip(np.nan_to_num(np.rint(bias / scales)), -room, room)

    table = np.empty((count, 4), np.int32)
    table[:, 0], table[:, 1] = filters.zero_points if filters else 0, start
    table.view(np.float32)[:, 2], table.view(np.float32)[:, 3] = scales, bias - start * scales
    return table
