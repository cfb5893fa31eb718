"""The right-hand side of a product of integers, packed."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated.gemm.panels import ByteTerms, Panels, pack, unpacker
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.small_weights import as_small_weights, from_small_weights
from armnn_py.backends.accelerated.plan.constants import once_if_constant, release
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Array, OutputSlot


class IntegerWeights(NamedTuple):
    panels: Panels
    has_zero_points: bool  # that the kernel must still take away
    repeats: Array | None = None


def flip_of(slot: OutputSlot) -> int:
    """What makes a tensor's bytes signed."""
    return -128 if slot.info.dtype == np.uint8 else 0


def pack_integers(planner: Planner, weights: OutputSlot, zero_points: OutputSlot) -> IntegerWeights:
    def make() -> IntegerWeights:
        return _pack_small(planner, weights, zero_points) or _pack_plain(planner, weights, zero_points)

    slots = [weights, zero_points] if zero_points.is_constant else [weights]
    return once_if_constant(planner, slots, "sums", make)


def _pack_plain(planner: Planner, weights: OutputSlot, zero_points: OutputSlot) -> IntegerWeights:
    tiles, shift = tiles_of(planner.target, "q8"), flip_of(weights)
    has_zero_points = not zero_points.is_constant or bool((zero_points.read() != -shift).any())
    if not weights.is_constant:
        return IntegerWeights(
            pack(planner, tiles, planner.tensor(weights), None, ByteTerms(shift=shift)), has_zero_points
        )
    values, rank = weights.read(), weights.info.rank
    terms = ByteTerms(shift=shift, has_extreme_weights=int(values.min()) + shift == -128)
    panels = pack(planner, tiles, values, None, terms)
    release(weights, unpacker(planner, panels, values.dtype), (*range(rank - 2), rank - 1, rank - 2))
    return IntegerWeights(panels, has_zero_points)


def _pack_small(planner: Planner, weights: OutputSlot, zero_points: OutputSlot) -> IntegerWeights | None:
    if not (planner.target.has("integer_matmul_q7") and weights.is_constant and zero_points.is_constant):
        return None
    zero_point = zero_points.read().item(0)
    if weights.info.rank != 2 or (zero_points.read() != zero_point).any():
        return None
    if (found := as_small_weights(weights.read(), zero_point)) is None:
        return None
    small, repeats = found
    panels = pack(planner, tiles_of(planner.target, "q7"), small)
    unpack = unpacker(planner, panels, small.dtype)
    release(weights, partial(from_small_weights, unpack, repeats, zero_point, weights.info.dtype))
    return IntegerWeights(panels, False, repeats if repeats.size else None)
