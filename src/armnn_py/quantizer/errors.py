"""How far a converted network's results are from the float network's."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.graph import Array


class Distance:
    """Over many samples, the RMS difference as a share of the float values' standard deviation.

    For integers, which are classes or indices, it is the share that differs.
    """

    def __init__(self) -> None:
        self._count, self._mean, self._scatter, self._error, self._is_real = 0, 0.0, 0.0, 0.0, True

    def include(self, got: Array, expected: Array) -> None:
        """A result of another shape, as when a detector finds one box more, counts as wholly wrong."""
        self._is_real = expected.dtype.kind == "f"
        if not self._is_real:
            self._count += max(got.size, expected.size)
            self._error += (
                np.count_nonzero(got != expected) if got.shape == expected.shape else max(got.size, expected.size)
            )
            return
        finite = np.isfinite(expected)
        if not (wanted := expected[finite].astype(np.float64)).size:
            return
        gaps = wanted - (got[finite] if got.shape == expected.shape else wanted.mean())
        self._error += float(gaps @ gaps)
        # Welford's update, which a large common offset does not spoil.
        shift, total = float(wanted.mean()) - self._mean, self._count + wanted.size
        self._scatter += float(wanted.var()) * wanted.size + shift**2 * self._count * wanted.size / total
        self._mean, self._count = self._mean + shift * wanted.size / total, total

    @property
    def value(self) -> float:
        if not self._is_real or not self._count:
            return self._error / max(self._count, 1)
        relative = math.sqrt(self._error / (self._scatter or self._mean**2 * self._count or self._count))
        return math.inf if math.isnan(relative) else relative
