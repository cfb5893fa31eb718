"""Visiting every layer of a network."""

from __future__ import annotations

from collections.abc import Iterable

from armnn_py.graph.descriptor import ConstantDescriptor, Descriptor, InputDescriptor, OutputDescriptor
from armnn_py.graph.layer import AnyLayer
from armnn_py.graph.tensor import Array


class Strategy:
    """A visitor for `Network.execute_strategy`. Override either method or both."""

    def execute_strategy(
        self, layer: AnyLayer, descriptor: Descriptor, constants: list[Array], name: str, binding_id: int
    ) -> None:
        """Called once per layer.

        `constants` holds a Constant's value, or the values of another layer's constant inputs in
        slot order. `binding_id` is that of an Input or Output, and otherwise 0.
        """

    def finish_strategy(self) -> None:
        """Called after the last layer."""


def visit(layers: Iterable[AnyLayer], strategy: Strategy) -> None:
    for layer in layers:
        descriptor = layer.descriptor
        slots = layer.outputs if isinstance(descriptor, ConstantDescriptor) else layer.inputs
        constants = [slot.read() for slot in slots if slot.is_constant]
        binding_id = descriptor.binding_id if isinstance(descriptor, InputDescriptor | OutputDescriptor) else 0
        strategy.execute_strategy(layer, descriptor, constants, layer.name, binding_id)
    strategy.finish_strategy()
