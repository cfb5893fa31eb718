"""Layers whose output sizes depend on values, not just on shapes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias

from armnn_py.graph import Descriptor, Network, OutputSlot, Shape
from armnn_py.layers.shape_values import is_readable

Expansion: TypeAlias = Callable[[Network, Sequence[OutputSlot]], Sequence[OutputSlot]]


def _no_layers(network: Network, inputs: Sequence[OutputSlot]) -> Sequence[OutputSlot]:
    return inputs


class DeferredDescriptor(Descriptor):
    """An imported operator that becomes ordinary layers once the values and shapes that decide them are known.

    Its outputs are declared, open where need be. No backend sees it: the optimizer calls `expansion`
    as soon as the layer is `ready`. The expansion must pickle, and may add further deferred layers.
    """

    operator: str = ""
    expansion: Expansion = _no_layers
    num_inputs: int = 1
    num_outputs: int = 1
    shape_operands: tuple[int, ...] = ()  # the inputs whose values the expansion reads
    needs_static_shapes: bool = True

    @property
    def input_count(self) -> int:
        return self.num_inputs

    @property
    def output_count(self) -> int:
        return self.num_outputs

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return [None] * self.num_outputs

    def ready(self, inputs: Sequence[OutputSlot]) -> bool:
        if not all(is_readable(inputs[index]) for index in self.shape_operands):
            return False
        return all(slot.info.is_static if self.needs_static_shapes else slot.info.shape is not None for slot in inputs)

    def __repr__(self) -> str:
        return f"DeferredDescriptor(operator={self.operator!r})"
