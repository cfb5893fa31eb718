"""The layers of a subgraph that are yet to be lowered, and which of them a lowering fuses with its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from armnn_py.graph import AnyLayer, Descriptor, Layer, OutputSlot

D = TypeVar("D", bound=Descriptor)


def other_operand(slot: OutputSlot) -> OutputSlot:
    """What a tensor's only reader, a layer of two inputs, combines it with."""
    (reader,) = slot.consumers
    return reader.layer.inputs[1 - reader.index]


class Agenda:
    def __init__(self, layers: Sequence[AnyLayer], outputs: Sequence[OutputSlot]) -> None:
        self._waiting, self._outputs = dict.fromkeys(layers), set(outputs)
        self.sources: list[str] = []
        """The source layers that the steps being added stand for."""
        self.postponed: dict[AnyLayer, tuple[Sequence[AnyLayer], Callable[[], None]]] = {}
        """By its last layer, a chain and what makes its steps."""

    def __contains__(self, layer: object) -> bool:
        return layer in self._waiting

    def follower(self, slot: OutputSlot, kind: type[D]) -> Layer[D] | None:
        """The only reader of a tensor, if it is of this kind and could be fused with the tensor's maker."""
        layer: Layer[Any] | None = slot.sole_consumer
        fusable = layer in self._waiting and slot not in self._outputs
        return layer if layer is not None and fusable and isinstance(layer.descriptor, kind) else None

    def absorb(self, *layers: AnyLayer) -> None:
        """Says that the steps of the layer being lowered do these layers' work too."""
        for layer in layers:
            del self._waiting[layer]
            self.sources.extend(layer.sources)

    def postpone(self, chain: Sequence[AnyLayer], lower: Callable[[], None]) -> None:
        """Takes over a chain that starts at the layer being lowered, whose later operands may not be made yet.

        `lower` makes its steps when the turn of its last layer comes.
        """
        for layer in chain[1:]:
            del self._waiting[layer]
        self.postponed[chain[-1]] = chain, lower
