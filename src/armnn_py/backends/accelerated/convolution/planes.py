"""The two forms of plane in `convolution/plane.h`, and a depthwise filter's weights for each."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.plan.steps import run_now
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.graph import Array
from armnn_py.integers import ceil_div
from armnn_py.layers.window import Window
from armnn_py.pages import allocate

_WIDEST_PANEL = 128  # bytes per pixel in all of a panel's planes
_BYTE_PLANE_COST = 1.5  # in planes of reals, which have a quarter of the channels
_LONGEST_EXACT_SUM = 256  # of products of bytes in float32, which must give what the GEMM does
_DEEPEST_BYTE_GROUP = 4
_LARGEST_TAP = 127
_LOW_BIAS_BITS = shared_constant("LOW_BIAS_BITS")


class Planes(NamedTuple):
    hold_bytes: bool
    channels: int  # in each plane
    panel_vectors: int  # of the GEMM that fills them

    @property
    def per_panel(self) -> int:
        return 1 if self.hold_bytes else self.panel_vectors


@cache
def _plane_facts(target: Target) -> list[int]:
    facts = np.zeros(2, np.intp)
    run_now(target, 1, "describe_planes_q8", 1, 0, facts=facts)
    return list(map(int, facts))


def suits_planes(target: Target, filter: Filter, channels: int) -> bool:
    """Whether a convolution of so many channels keeps their number, in groups that fill vectors evenly."""
    columns, height, width, depth = filter.shape
    if columns != channels or depth == 1:
        return columns == channels
    tiles = tiles_of(target, filter.precision)
    if filter.precision == "q8" and depth > _DEEPEST_BYTE_GROUP and tiles.macs_per_cycle >= 4 * tiles.lanes:
        return False  # planes multiply floats, and dot products of bytes are faster even with lanes to spare
    fits = depth < channels and tiles.lanes % depth == 0
    return fits and height * width * depth <= _LONGEST_EXACT_SUM


def choose_planes(target: Target, filter: Filter, vertical: Window, horizontal: Window) -> Planes:
    tiles = tiles_of(target, filter.precision)
    reals = Planes(False, tiles.lanes, tiles.panel_vectors(filter.columns, _WIDEST_PANEL // target.vector_bytes))
    if filter.precision != "q8" or filter.shape[3] > 1:
        return reals
    size, stride = horizontal.size, horizontal.stride
    largest_window, _ = _plane_facts(target)
    if vertical.size != size or size not in (3, 5) or size > largest_window:
        return reals
    if stride > 2 or (stride == 2 and horizontal.dilation > 1):
        return reals
    if _largest_weight(filter) > (2 if size == 3 else 1) * _LARGEST_TAP:
        return reals
    if ceil_div(filter.columns, target.vector_bytes) * _BYTE_PLANE_COST >= ceil_div(filter.columns, tiles.lanes):
        return reals
    return Planes(True, target.vector_bytes, 4)


def _largest_weight(filter: Filter) -> int:
    values, zero_point = filter.values, filter.zero_point()
    return max(int(values.max()) - zero_point, zero_point - int(values.min()))


class PlaneWeights(NamedTuple):
    weights: Array
    plane_weight_bytes: int


def plane_weights(target: Target, planes: Planes, filter: Filter, group: int) -> PlaneWeights:
    def pack() -> PlaneWeights:
        return _for_bytes(target, planes, filter) if planes.hold_bytes else _for_reals(target, planes, filter, group)

    return filter.made_once(("planes", planes, target.vector_bytes), pack)


def _for_reals(target: Target, planes: Planes, filter: Filter, group: int) -> PlaneWeights:
    if filter.precision == "q8":
        # A large bias would round the sums, so most of it is added last.
        bias, taps = filter.integer_bias(), filter.values.astype(np.float32) - filter.zero_point()
        terms = [*_in_passes(bias & _LOW_BIAS_BITS, taps, group), bias & ~_LOW_BIAS_BITS, filter.multipliers()]
    else:
        terms = _in_passes(filter.real_bias(), filter.real_values(), group)
    table = np.column_stack(terms).astype(f"f{target.vector_bytes // planes.channels}")
    return PlaneWeights(*_joined([_by_plane(table, planes.channels)]))


def _in_passes(bias: Array, taps: Array, group: int) -> list[Array]:
    """For each lane, the bias that it starts with and then the taps of the output whose sum it holds in each pass."""
    if group == 1:
        return [bias, np.moveaxis(taps, 3, 1).reshape(len(taps), -1)]
    lanes = np.arange(len(taps))
    places = lanes % group
    outputs = [lanes - places + (places + each + 1) % group for each in range(group)]
    return [bias[outputs[0]], *(taps[each, :, :, places].reshape(len(taps), -1) for each in outputs)]


def _for_bytes(target: Target, planes: Planes, filter: Filter) -> PlaneWeights:
    weights = filter.values.reshape(filter.columns, -1).astype(np.int32) - filter.zero_point()
    taps = weights.clip(-_LARGEST_TAP, _LARGEST_TAP)
    excess = weights - taps
    _, pixel_offset = _plane_facts(target)
    biases = filter.integer_bias() - (filter.input_zero_point + pixel_offset) * weights.sum(1, np.int32)
    terms = _by_plane(np.column_stack([biases, filter.multipliers().view(np.int32)]), planes.channels)
    # Each block of 16 channels is spread over four vectors of sums.
    spread = terms.reshape(len(terms), 2, -1, 4, 4).swapaxes(2, 3)
    by_channel = np.column_stack([np.abs(weights).sum(1), excess.any(1)]).astype(np.float32)
    bounds = _by_plane(by_channel, planes.channels).max(2, keepdims=True).repeat(planes.channels // 4, 2)
    filters = np.hstack([taps, excess] if filter.shape[1] == 3 else [taps]).astype(np.int8)
    return PlaneWeights(*_joined([spread, bounds, _by_plane(filters, planes.channels)]))


def _by_plane(table: Array, lanes: int) -> Array:
    """[channel, term] as [plane, term, lane], filled with zeros."""
    channels, terms = table.shape
    padded = np.zeros((ceil_div(channels, lanes), lanes, terms), table.dtype)
    padded.reshape(-1, terms)[:channels] = table
    return padded.swapaxes(1, 2)


def _joined(parts: list[Array]) -> tuple[Array, int]:
    """The bytes of each plane's parts side by side, and how many a plane has."""
    rows = [np.ascontiguousarray(part).reshape(len(part), -1).view(np.uint8) for part in parts]
    joined = allocate(sum(part.size for part in rows)).reshape(len(rows[0]), -1)
    np.concatenate(rows, axis=1, out=joined)
    return joined, joined.shape[1]
