"""The first pass over the samples: how far each channel of each tensor reaches."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.graph import Array, Network, OutputSlot
from armnn_py.quantizer.probe import watch
from armnn_py.quantizer.samples import Samples


class Extent:
    """`low` and `high` include zero. They have an entry for each channel of an image, and else just one."""

    def __init__(self, tensor: OutputSlot) -> None:
        is_image = tensor.info.rank == 4 and tensor.shape[-1] > 0
        self.low, self.high = np.zeros((2, tensor.shape[-1] if is_image else 1), np.float32)
        self.largest_size = 0

    def include(self, values: Array) -> None:
        rows = values.reshape(-1, self.low.size)
        # NumPy is slow along short rows, so it gets several pixels as one.
        wide = rows.reshape(-1, math.gcd(len(rows), 64) * self.low.size)
        self.low = np.minimum(self.low, wide.min(0, initial=0).reshape(-1, self.low.size).min(0))
        self.high = np.maximum(self.high, wide.max(0, initial=0).reshape(-1, self.low.size).max(0))
        self.largest_size = max(self.largest_size, values.size)

    @property
    def reach(self) -> Array:
        return np.maximum(-self.low, self.high)

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.high - self.low).all())


def measure_extents(network: Network, tensors: Sequence[OutputSlot], samples: Samples) -> dict[OutputSlot, Extent]:
    extents = {tensor: Extent(tensor) for tensor in tensors}
    for arrays in watch(network, tensors, samples.each("measuring ranges")):
        for extent, values in zip(extents.values(), arrays, strict=True):
            extent.include(values)
    return extents
