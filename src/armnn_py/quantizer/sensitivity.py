"""Finds the layers that 8 bits would ruin, by trying them in an otherwise float network."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from operator import itemgetter

from armnn_py.graph import AnyLayer, Network, OutputSlot
from armnn_py.layers.detection import DetectionPostProcessDescriptor
from armnn_py.layers.movement import RankDescriptor, ShapeDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.quantizer.candidates import Unit, leading_to
from armnn_py.quantizer.conversion import Calibration, Conversion
from armnn_py.quantizer.errors import Distance
from armnn_py.quantizer.probe import watch
from armnn_py.quantizer.samples import Samples

_PARTS = 4
# A trial plans the whole network, so a large one gets fewer.
_FEWEST_TRIALS, _LAYERS_IN_ALL_TRIALS = 24, 80_000
# Trials are many, so each runs on only as many samples as give a steady figure.
_FEWEST_SAMPLES, _MOST_SAMPLES, _ENOUGH_WORK = 4, 256, 1e9


class Trials:
    """Measures the error of conversions. `work` is that of one sample, in multiply-adds."""

    def __init__(self, calibration: Calibration, layers: Collection[AnyLayer], samples: Samples, work: float) -> None:
        self._calibration, self._samples = calibration, samples
        self._count = min(max(int(_ENOUGH_WORK / work), _FEWEST_SAMPLES), _MOST_SAMPLES)
        self.most = max(_LAYERS_IN_ALL_TRIALS // len(calibration.network), _FEWEST_TRIALS)
        self._judged = _scores(calibration.network, layers)
        self._expected = list(watch(calibration.network, self._judged, samples.each(at_most=self._count)))

    def error(self, in_bytes: Collection[AnyLayer], shrunk: Collection[AnyLayer] = ()) -> float:
        """The RMS of the results' distances. Squares of it add up, roughly, over layers."""
        conversion, distances = Conversion(self._calibration, in_bytes, shrunk), [Distance() for _ in self._judged]
        tensors = list(map(conversion.in_float, self._judged))
        results = watch(conversion.network, tensors, self._samples.each(at_most=self._count))
        for arrays, expected in zip(results, self._expected, strict=True):
            for distance, got, wanted in zip(distances, arrays, expected, strict=True):
                distance.include(got, wanted)
        return math.hypot(*(each.value for each in distances)) / math.sqrt(len(distances) or 1)


def errors_above(
    least: float, units: Sequence[Unit], error_of: Callable[[list[AnyLayer]], float], most_trials: int
) -> Iterator[tuple[Sequence[Unit], float]]:
    """Splits the units into runs, and gives each with its error. Those over `least` are single units, if trials allow.

    The worst run is always the next to be split, so the trials go where the error is.
    """

    def tried(run: Sequence[Unit]) -> tuple[Sequence[Unit], float]:
        return run, error_of([layer for unit in run for layer in unit])

    pending, trials = [tried(units)] if units else [], 1
    while pending:
        pending.sort(key=itemgetter(1))
        run, error = pending.pop()
        if error <= least or len(run) == 1 or trials >= most_trials:
            yield run, error
            continue
        length = math.ceil(len(run) / _PARTS)
        parts = [tried(run[start : start + length]) for start in range(0, len(run), length)]
        pending, trials = pending + parts, trials + len(parts)


def _scores(network: Network, layers: Collection[AnyLayer]) -> list[OutputSlot]:
    """The outputs, or the tensors from which they are chosen: a choice hides small errors and inflates others."""
    leading = leading_to(network, layers)
    affected = {slot for layer in layers for slot in layer.outputs}
    chosen, scores = set[OutputSlot](), list[OutputSlot]()
    for layer in network:
        if isinstance(layer.descriptor, ShapeDescriptor | RankDescriptor):
            continue
        read = [slot for slot in layer.inputs if slot in affected]
        if layer not in leading and ((read and _chooses(layer)) or not chosen.isdisjoint(layer.inputs)):
            scores += read
            chosen.update(layer.outputs)
        elif read:
            affected.update(layer.outputs)
    return list(dict.fromkeys(scores))


def _chooses(layer: AnyLayer) -> bool:
    is_soft = isinstance(layer.descriptor, SoftmaxDescriptor | DetectionPostProcessDescriptor)
    return is_soft or not layer.outputs or any(slot.info.dtype.kind != "f" for slot in layer.outputs)
