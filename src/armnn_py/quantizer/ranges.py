"""The second pass over the samples: the scale and zero point that lose least of each tensor."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Mapping

import numpy as np

from armnn_py.graph import Array, Network, OutputSlot, Quantization, TensorInfo
from armnn_py.layers.elementwise import ActivationDescriptor
from armnn_py.quantizer.probe import watch
from armnn_py.quantizer.samples import Samples
from armnn_py.quantizer.statistics import Extent
from armnn_py.runtime.model import Model

_BINS = 8192
_SHARES = np.geomspace(1, 1 / 64, 60)  # of each end of the range, that are tried
_MARGINS = np.array([0.5, 1, 1.5, 2, 3])  # beyond it, likewise
_SMALLEST_RANGE = 1e-12  # so that products of scales stay normal numbers
_PEAKS = 6  # how many of the loudest samples predict the next extreme


def spanning(low: float, high: float) -> Quantization:
    """For int8. Zero is exact, because padding and ReLUs make it."""
    low, high = min(low, 0.0), max(high, 0.0)
    scale = max(high - low, _SMALLEST_RANGE) / 255
    return Quantization(scale, round(-low / scale) - 128)


class _Histogram:
    """Zero is the centre of a bin. The peaks are the outermost bins of the samples that went furthest."""

    def __init__(self, extent: Extent) -> None:
        self.low, self.high = float(extent.low.min()), float(extent.high.max())
        self._width = max(self.high - self.low, _SMALLEST_RANGE) / _BINS
        self._zero = round(-self.low / self._width)
        self._counts = np.zeros(_BINS + 2, np.int64)
        self._peaks_below: list[int] = []
        self._peaks_above: list[int] = []

    def include(self, values: Array) -> None:
        places = values.ravel() * np.float32(1 / self._width)
        places += self._zero + 0.5
        counts = np.bincount(places.clip(0, _BINS + 1, places).astype(np.intp), minlength=_BINS + 2)
        self._counts += counts
        if (seen := np.flatnonzero(counts) - self._zero).size:
            self._peaks_below = heapq.nlargest(_PEAKS, [*self._peaks_below, max(-seen[0], 0)])
            self._peaks_above = heapq.nlargest(_PEAKS, [*self._peaks_above, max(seen[-1], 0)])

    def margins(self) -> tuple[float, float]:
        """How far, at each end, the next sample to set a record will overshoot, if peaks thin out exponentially."""
        below, above = (
            float(np.mean(np.subtract(peaks[:-1], peaks[-1]))) * self._width if len(peaks) > 1 else 0
            for peaks in (self._peaks_below, self._peaks_above)
        )
        return min(below, -self.low / 4), min(above, self.high / 4)

    def foreseen(self) -> tuple[Array, Array]:
        """The values and counts that as many new samples would give, with a new extreme at each end."""
        (below, above), overshoots = self.margins(), np.linspace(0.25, 4, 16)
        values = (np.arange(_BINS + 2) - self._zero) * self._width
        chances = np.exp(-overshoots) / np.exp(-overshoots).sum()
        return (
            np.concatenate([values[0] - below * overshoots[::-1], values, values[-1] + above * overshoots]),
            np.concatenate([chances[::-1], self._counts, chances]),
        )


def choose_ranges(
    network: Network, extents: Mapping[OutputSlot, Extent], results: Collection[OutputSlot], samples: Samples
) -> dict[OutputSlot, Quantization]:
    """`results` are never clipped on purpose: the largest scores are the ones that a program looks at."""
    histograms = {tensor: _Histogram(extent) for tensor, extent in extents.items()}
    for arrays in watch(network, list(histograms), samples.each("choosing ranges")):
        for histogram, values in zip(histograms.values(), arrays, strict=True):
            histogram.include(values)
    ranges = {}
    for tensor, histogram in histograms.items():
        reader, (below, above) = tensor.sole_consumer, histogram.margins()
        activation = reader.descriptor if reader and isinstance(reader.descriptor, ActivationDescriptor) else None
        if tensor in results and activation is None:
            ranges[tensor] = spanning(histogram.low - below, histogram.high + above)
        else:
            ranges[tensor] = _least_error(histogram, activation)
    return ranges


def _activated(activation: ActivationDescriptor, values: Array) -> Array:
    alone = Network()
    alone.add_output(alone.add(activation, alone.add_input(TensorInfo(values.shape))))
    return np.nan_to_num(Model(alone, backends="CpuRef").run(values)[0].astype(np.float64))


def _least_error(histogram: _Histogram, activation: ActivationDescriptor | None) -> Quantization:
    """Moves each end of the range in turn to where rounding and clipping cost least.

    The error counts after the activation: a sigmoid or a swish, for one, makes nothing of a long negative tail.
    """
    values, counts = histogram.foreseen()
    effects = _activated(activation, values) if activation else values
    seen, wanted, weights = values[counts > 0], effects[counts > 0], counts[counts > 0]

    def error(low: float, high: float) -> float:
        grid = spanning(low, high)
        levels = np.interp((np.arange(-128, 128) - grid.zero_point) * grid.scale, values, effects)
        codes = np.clip(np.rint(seen / grid.scale) + (grid.zero_point + 128), 0, 255).astype(np.intp)
        return float(np.square(levels[codes] - wanted) @ weights)

    below, above = histogram.margins()
    lows = {*(histogram.low * _SHARES), *(histogram.low - below * _MARGINS)}
    highs = {*(histogram.high * _SHARES), *(histogram.high + above * _MARGINS)}
    low = min(sorted(lows), key=lambda each: error(each, histogram.high))
    return spanning(low, min(sorted(highs, reverse=True), key=lambda each: error(low, each)))
