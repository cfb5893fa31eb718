"""Building the networks of If and Loop layers, whose operators may read tensors from around them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from armnn_py.graph import Network, OutputSlot, TensorInfo
from armnn_py.layers.control import TURN_NUMBER, IfDescriptor


class Body:
    """A network that is being read. `operands` are the tensors of the one around it that become its inputs."""

    def __init__(self, network: Network, outer: Body | None = None) -> None:
        self.network, self._outer = network, outer
        self.operands: list[OutputSlot] = []
        self._reached: dict[OutputSlot, OutputSlot] = {}

    def nested(self) -> Body:
        return Body(Network(), self)

    def add_turn_number(self) -> OutputSlot:
        """A loop's first input."""
        return self.network.add_input(TURN_NUMBER, "turn")

    def add_carried(self, initial: OutputSlot) -> OutputSlot:
        """An input whose shape may change from turn to turn. The optimizer finds out what stays the same."""
        return self._add_operand(initial, initial.info.with_shape(None))

    def reach(self, slot: OutputSlot) -> OutputSlot:
        """A tensor from here or from around, as this network reads it. A constant keeps its descriptor and so its
        packed weights."""
        if slot.layer in self.network:
            return slot
        if slot not in self._reached:
            if slot.is_constant:
                inner = self.network.add_layer(slot.layer.descriptor, [], [slot.info], slot.layer.name).output
            else:
                assert self._outer is not None
                inner = self._add_operand(self._outer.reach(slot), slot.info)
            self._reached[slot] = inner
        return self._reached[slot]

    def _add_operand(self, operand: OutputSlot, info: TensorInfo) -> OutputSlot:
        self.operands.append(operand)
        return self.network.add_input(info, operand.layer.name)

    def finish(self, results: Iterable[OutputSlot]) -> Network:
        for slot in results:
            self.network.add_output(slot, slot.layer.name)
        self.network.prune()
        return self.network


def if_layer(condition: OutputSlot, branches: Sequence[Body | str]) -> tuple[IfDescriptor, list[OutputSlot]]:
    """The descriptor and the inputs for two finished branches, of which one may be the reason that it cannot run."""
    operands = [slot for each in branches if isinstance(each, Body) for slot in each.operands]
    first, second = (each.network if isinstance(each, Body) else each for each in branches)
    return IfDescriptor(first, second), [condition, *operands]
