"""Which float filters Winograd's kernel may take, and what its guard must know of them (`winograd_guard.h`)."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from armnn_py.graph import Array

FEWEST_CHANNELS = 8
"""With fewer, the guard finds too few terms in a window to trust their sum."""

_SAMPLED_CHANNELS = 16
_MOST_PRUNED = 1 / 16
_WHOLE_NUMBER_BITS = 10  # with more, learned weights that were stored in bfloat16 would pass for such numbers

# The magnitudes that a window needs, for each unit of its tile's norm and for the root of the number of channels. The
# worst error measured in float32, with heavy-tailed weights and inputs, is then 0.7 of what is promised.
_NEED = {"float32": 0.05, "float16": 0.1}
_USUAL_SUPPLY = 0.15  # what nearly every window has of that after a ReLU
# A channel's gains are its mean weight, unless some filter weighs it this much less, or this much more.
_MOST_BELOW, _MOST_ABOVE = 6, 8


def looks_learned(values: Array) -> bool:
    """Whether every filter of [O, 3, 3, I] is dense and irregular. One that was set by hand must stay exact."""
    sample = values[..., :: math.ceil(values.shape[3] / _SAMPLED_CHANNELS)]
    taps = sample.transpose(1, 2, 3, 0).astype(np.float32, order="C").reshape(-1, len(values))  # a column per filter
    magnitudes = np.abs(taps)
    largest = magnitudes.max(0)
    is_dead = largest < _negligible(values.dtype)
    if not np.isfinite(largest).all() or np.abs(values[is_dead]).max(initial=0) > 4 * _negligible(values.dtype):
        return False  # or a filter's few weights are in other channels
    steps = np.ldexp(taps, np.maximum(_WHOLE_NUMBER_BITS - np.frexp(largest)[1], 0))
    by_tap = magnitudes.reshape(9, -1, len(values)).sum(1, np.float64)
    signs = (
        (taps.min(0) >= 0) | (taps.max(0) <= 0),  # boxes and blurs
        (steps == np.rint(steps)).all(0),  # whole numbers, and halves, quarters and so on
        (magnitudes == largest).sum(0) > len(taps) / 12,  # a pattern that repeats from channel to channel
        (taps == 0).sum(0) > len(taps) / 4,  # masks and selections
        by_tap.min(0) < by_tap.max(0) / 64,  # a window that is not really 3x3
    )
    # The guard takes a window's inputs to meet weights, so few of those may have been pruned one by one.
    by_kernel = np.count_nonzero(taps.reshape(9, -1), axis=0)
    return not np.any(signs & ~is_dead) and by_kernel.sum() >= (1 - _MOST_PRUNED) * 9 * np.count_nonzero(by_kernel)


def _negligible(dtype: np.dtype[np.floating]) -> float:
    """Weight decay leaves some filters so small that they round to a few values, which says nothing of their maker."""
    return float(np.finfo(dtype).tiny) * (4 if dtype == np.float16 else 2**24)


class Guard(NamedTuple):
    gains: Array
    error_gains: Array
    most_squares: float


def guard_for(magnitudes: Array, dtype: np.dtype[np.floating], sum_dtype: str, lanes: int, size: int) -> Guard | None:
    """`magnitudes` has the sum over each 3x3 kernel, as [I, O]. None if the guard would reject most outputs."""
    channels, totals = len(magnitudes), magnitudes.sum(0)
    is_live = totals >= _negligible(dtype) * channels
    if not (totals.max() < np.finfo(dtype).max / 16 and is_live.any()):
        return None
    # Each filter answers for its errors by its own terms, so its scale does not matter.
    shares = (magnitudes if is_live.all() else magnitudes[:, is_live]) * (channels / totals[is_live])
    means = shares.mean(1)
    gains, highs = np.minimum(means, shares.min(1) * _MOST_BELOW), np.maximum(means, shares.max(1) / _MOST_ABOVE)
    error_gains = np.square(highs * _NEED[dtype.name]) * channels
    if gains.sum() * _USUAL_SUPPLY < math.sqrt(error_gains.sum()):
        return None
    # By Cauchy's inequality no sum exceeds the norm of a tile's inputs times that of a filter, but for a small factor.
    norm = math.sqrt(np.einsum("io,io->o", magnitudes, magnitudes).max())
    most_squares = (float(np.finfo(sum_dtype).max) / (2 * size) / max(norm, 1)) ** 2 / lanes
    tables = np.zeros((2, channels + 2 * lanes), np.float32)
    tables[:, :channels] = gains, error_gains
    return Guard(tables[0], tables[1], min(most_squares, float(np.finfo(np.float32).max)))
