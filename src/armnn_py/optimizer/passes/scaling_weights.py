"""When weights can take in a scale or a shift without making a result less exact.

The sums of trained weights are rounded anyway, by as much as folding adds. Those of a box, a mask or a difference
are exact, and would swallow an epsilon or miss a whole number if the order changed.
"""

from __future__ import annotations

import numpy as np

from armnn_py.graph import Array

_SAMPLES = 256
_FEW_VALUES = 8


def looks_set_by_hand(weights: Array) -> bool:
    """Whether the weights are simple binary fractions, or repeat a few sizes."""
    step = weights.size // _SAMPLES | 1
    sample = np.abs(weights.flat[::step], dtype=np.float64)
    sizes = sample[sample > 0]
    if not (sizes * 256 % 1).any():
        return True
    return len(set(sizes.tolist())) <= min(_FEW_VALUES, sizes.size // 2)


def would_vanish(weights: Array, axis: int, scales: Array) -> bool:
    """Whether scaling takes all of some filter's weights below the numbers that their type holds in full."""
    filters, sizes = np.moveaxis(weights, axis, 0), np.abs(scales)
    tiny = float(np.finfo(weights.dtype).tiny)
    # Most filters are cleared by their first weight.
    firsts = filters.T[(0,) * (weights.ndim - 1)]
    doubtful = (np.abs(firsts) * sizes < tiny) & (sizes > 0) & (sizes < 1)
    if not doubtful.any():
        return False
    peaks = np.abs(filters[doubtful]).max(tuple(range(1, weights.ndim)))
    return bool(((peaks > 0) & (peaks * sizes[doubtful] < tiny)).any())
