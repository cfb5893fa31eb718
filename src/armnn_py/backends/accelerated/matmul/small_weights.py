"""Rewrites a matrix of 8-bit weights for the q7 GEMM, which adds neighbouring products in 16 bits.

That is exact if each two rows add up to at most 128 in size, as nearly all do. The other rows are clipped to half of
that, and what they lose makes further rows, for which the kernel repeats a part of its input.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from armnn_py.graph import Array

_LARGEST_PAIR = 128
_MOST_REPEATS = 0.2  # of the depth; more cost what the faster GEMM gains


def _large_rows(weights: Array, zero_point: int) -> Array:
    even = len(weights) // 2 * 2
    pairs = np.add(weights[:even:2], weights[1:even:2], dtype=np.int16)
    is_large = np.ones(len(weights), bool)  # an odd last row has no partner yet
    is_large[:even] = (_reach(pairs, 2 * zero_point) > _LARGEST_PAIR).repeat(2)
    is_large |= _reach(weights, zero_point) > np.iinfo(np.int8).max
    is_large[:even] = is_large[:even].reshape(-1, 2).any(axis=1).repeat(2)
    return np.flatnonzero(is_large)


def _reach(rows: Array, centre: int) -> Array:
    reach: Array = np.maximum(rows.max(axis=1).astype(int) - centre, centre - rows.min(axis=1).astype(int))
    return reach


def as_small_weights(weights: Array, zero_point: int) -> tuple[Array, Array] | None:
    """The int8 rows, which have no zero point, and the input that each further one takes. None if it does not pay."""
    rows, depth = _large_rows(weights, zero_point), len(weights)
    if len(rows) > 2 * _MOST_REPEATS * depth:
        return None
    rest, pieces = weights[rows].astype(np.int16) - zero_point, []
    while len(rows):
        clipped = rest.clip(-_LARGEST_PAIR // 2, _LARGEST_PAIR // 2)
        pieces.append((rows, clipped))
        rest -= clipped
        is_left = rest.any(axis=1)
        rows, rest = rows[is_left], rest[is_left]
    repeats = np.concatenate([rows, *(each for each, _ in pieces[1:])]).astype(np.int32)
    if len(repeats) > _MOST_REPEATS * depth:
        return None
    small = np.empty((depth + len(repeats), weights.shape[1]), np.int8)
    np.subtract(weights, weights.dtype.type(zero_point), out=small[:depth].view(weights.dtype))
    if pieces:
        first_rows = np.concatenate([pieces[0][0], np.arange(depth, len(small))])
        small[first_rows] = np.concatenate([clipped for _, clipped in pieces])
    return small, repeats


def from_small_weights(unpack: Callable[[], Array], repeats: Array, zero_point: int, dtype: np.dtype[Any]) -> Array:
    """The weights as they were, given what unpacks the columns of the small ones. Bytes wrap, and so come out right."""
    small = unpack().T
    weights = small[: len(small) - len(repeats)]
    np.add.at(weights, repeats, small[len(weights) :])
    return np.asarray(weights.view(dtype) + dtype.type(zero_point))
