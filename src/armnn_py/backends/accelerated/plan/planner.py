"""Decides the order in which the layers of a subgraph are lowered."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from armnn_py.backends.accelerated.plan.agenda import Agenda
from armnn_py.backends.accelerated.plan.placement import Placement
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.template import Plan, PlanTemplate
from armnn_py.graph import AnyLayer, ConstantDescriptor, OutputSlot

_MOST_LAYERS_AHEAD = 4


class Planner(Placement):
    """What a lowering talks to. It adds steps, places tensors, and has the `agenda` of layers that could be fused."""

    def __init__(
        self,
        target: Target,
        options: Mapping[str, Any],
        layers: Sequence[AnyLayer],
        inputs: Sequence[OutputSlot],
        outputs: Sequence[OutputSlot],
    ) -> None:
        threads, fast_math = options.get("NumberOfThreads") or 1, bool(options.get("FastMathEnabled"))
        super().__init__(target, threads, Agenda(layers, outputs), inputs, outputs, fast_math=fast_math)
        self.allows_winograd = bool(options.get("WinogradEnabled", True))
        self._layers = layers

    def prepare(self, slot: OutputSlot) -> bool:
        """Makes a tensor ahead of its turn, if that takes only a few layers, and says whether it is ready."""
        missing: dict[AnyLayer, None] = {}
        if not self._find_missing(slot, missing, _MOST_LAYERS_AHEAD):
            return False
        interrupted = self.agenda.sources
        for layer in missing:
            if layer in self.agenda and all(map(self.is_ready, layer.inputs)):
                self.agenda.sources = []
                self.agenda.absorb(layer)
                self._lower(self, layer)
        self.agenda.sources = interrupted
        return self.is_ready(slot)

    def _find_missing(self, slot: OutputSlot, missing: dict[AnyLayer, None], depth: int) -> bool:
        if self.is_ready(slot):
            return True
        if depth == 0 or slot.layer not in self.agenda:
            return False
        found = all(self._find_missing(each, missing, depth - 1) for each in slot.layer.inputs)
        missing[slot.layer] = None
        return found

    def _next_sources(self) -> None:
        # Layers that became views made no step, so the next one stands for them.
        if self._steps and self._steps[-1].sources is self.agenda.sources:
            self.agenda.sources = []

    def compile(self, lower: Callable[[Planner, AnyLayer], None]) -> Plan | PlanTemplate:
        self._lower = lower
        for layer in self._layers:
            if layer in self.agenda and not isinstance(layer.descriptor, ConstantDescriptor):
                self._next_sources()
                self.agenda.absorb(layer)
                lower(self, layer)
            if layer in self.agenda.postponed:
                chain, lower_chain = self.agenda.postponed.pop(layer)
                self._next_sources()
                self.agenda.sources.extend(name for each in chain for name in each.sources)
                lower_chain()
        return self.deliver()
