"""What the 8-bit GEMM's numbers can hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armnn_py.graph import Array

LONGEST_SUM = 33_000  # of products of 255 by 255 that fit 32 bits
LONGEST_SYMMETRIC_SUM = 65_000  # of products of 255 by 128, which weights without a zero point give
LARGEST_SCALE = 1e30  # of a sum; it saturates as any larger one would, and is finite in float32
_LEAST_ROOM = 2.0**25  # beside a bias, for short sums that some variants add without wrapping


class SumTerms(NamedTuple):
    """For each column, `(bias + sum) * multiplier` is in steps of the output."""

    biases: Array
    multipliers: Array
    are_faithful: bool


def sum_terms(biases: Array, multipliers: Array, largest_sum: float) -> SumTerms:
    """Terms with which no total wraps, from float64 ones.

    A bias that leaves a sum no room shrinks, and its multiplier grows to match. That overrates the sum, which is
    faithful if it moves no output by more than half a step.
    """
    sizes, room = np.abs(biases), 2.0**31 - 1 - max(largest_sum, _LEAST_ROOM)
    are_faithful = True
    if sizes.max(initial=0) > room:
        grown = multipliers * np.maximum(sizes / room, 1)
        saturates = sizes * multipliers - largest_sum * grown > 256
        are_faithful = bool((saturates | (largest_sum * (grown - multipliers) <= 0.5)).all())
        biases, multipliers = biases.clip(-room, room), grown
    return SumTerms(biases.astype(np.int32), np.minimum(multipliers, LARGEST_SCALE).astype(np.float32), are_faithful)
