"""Decides which layers run in 8 bits, which only store their weights so, and which are left alone."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from armnn_py.graph import AnyLayer, OutputSlot
from armnn_py.optimizer.passes.matching import filter_axis
from armnn_py.quantizer.candidates import Unit, activations, is_table, is_weighted, worthwhile
from armnn_py.quantizer.conversion import Calibration
from armnn_py.quantizer.samples import Progress, Samples
from armnn_py.quantizer.sensitivity import Trials, errors_above
from armnn_py.quantizer.statistics import Extent

_NOTICEABLE = 0.2  # of the tolerance
_FLOAT_BUDGET = 0.1  # of the work, for layers whose errors are noticeable but tolerable
_WORK_PER_ELEMENT = 16  # storing a result and loading it again, in multiply-adds


class Selection:
    def __init__(self, units: Sequence[Unit], tables: Sequence[AnyLayer], extents: Mapping[OutputSlot, Extent]) -> None:
        self._units, self._tables, self._extents = list(units), list(tables), extents
        self._kept: dict[Unit, tuple[str, float | None]] = {}
        self.shrunk: set[AnyLayer] = set()

    @property
    def possible_layers(self) -> list[AnyLayer]:
        """Those that nothing so far keeps in float."""
        return [layer for unit in self._units if unit not in self._kept for layer in unit]

    @property
    def in_bytes(self) -> list[AnyLayer]:
        return worthwhile(self.possible_layers)

    def exclude(self, names: Collection[str]) -> None:
        """Keeps in float what is named, and what meets values that no range holds."""
        for unit in self._all_units():
            if any(name in names for layer in unit for name in (layer.name, *layer.sources)):
                self._kept[unit] = "asked for", None
            elif not is_table(unit[0]) and not all(self._extents[tensor].is_finite for tensor in activations(unit)):
                self._kept[unit] = "not finite", None

    def try_out(self, calibration: Calibration, samples: Samples, tolerance: float, progress: Progress) -> None:
        work = {unit: self._work(unit) for unit in self._units if unit not in self._kept}
        tables = [table for table in self._tables if (table,) not in self._kept]
        trials = Trials(calibration, [*self.possible_layers, *tables], samples, sum(work.values()) or 1)

        def noticeable(stage: str, units: list[Unit], error_of: Callable[[list[AnyLayer]], float]) -> dict[Unit, float]:
            """The layers with a visible error. A run that was not split counts only if it is over the tolerance."""
            errors, done = dict[Unit, float](), 0
            for run, error in errors_above(_NOTICEABLE * tolerance, units, error_of, trials.most):
                if error > (_NOTICEABLE * tolerance if len(run) == 1 else tolerance):
                    errors |= dict.fromkeys(run, error)
                progress(stage, done := done + len(run), len(units))
            return errors

        progress("trying layers", 0, len(work) or 1)
        errors = noticeable("trying layers", list(work), trials.error)
        self._kept |= {unit: ("ruined", error) for unit, error in errors.items() if error > tolerance}
        budget = _FLOAT_BUDGET * sum(work.values())
        for unit in sorted(errors, key=lambda unit: errors[unit] / work[unit] ** 0.5, reverse=True):
            if unit not in self._kept and work[unit] <= budget:
                self._kept[unit], budget = ("cheap", errors[unit]), budget - work[unit]

        stored = [*(unit[0] for unit in work if unit in self._kept and is_weighted(unit[0])), *tables]
        errors = noticeable("trying weights", [(layer,) for layer in stored], partial(trials.error, ()))
        # Float weights cost only space, so a small layer keeps them for a small gain.
        all_weights = sum(_weight_count(unit[0]) for unit in work) + sum(map(_weight_count, tables))
        for layer in stored:
            if errors.get((layer,), 0) <= tolerance * min(1, 10 * _weight_count(layer) / all_weights) ** 0.5:
                self.shrunk.add(layer)
            elif is_table(layer):
                self._kept[layer,] = "ruined", errors[layer,]

    def _work(self, unit: Unit) -> float:
        first, elements, depth = unit[0], sum(self._extents[slot].largest_size for slot in unit[-1].outputs), 0
        if is_weighted(first):
            depth = _weight_count(first) // first.inputs[1].shape[filter_axis(first.descriptor)]
        return max(elements, 1) * (depth + _WORK_PER_ELEMENT)

    def report(self) -> dict[str, Any]:
        return {
            "products": sum(is_weighted(unit[0]) for unit in self._units),
            "quantized_products": sum(map(is_weighted, self.in_bytes)),
            "float_layers": [self._row(unit) for unit in self._all_units() if unit in self._kept],
        }

    def _row(self, unit: Unit) -> dict[str, Any]:
        layer, (reason, error) = unit[0], self._kept[unit]
        weights = ("int8" if layer in self.shrunk else "float32") if _weight_count(layer) else None
        return {"name": layer.name, "type": layer.type, "reason": reason, "error": error, "weights": weights}

    def _all_units(self) -> list[Unit]:
        return [*((table,) for table in self._tables), *self._units]


def _weight_count(layer: AnyLayer) -> int:
    return layer.inputs[1].info.size if is_weighted(layer) else layer.inputs[0].info.size if is_table(layer) else 0
