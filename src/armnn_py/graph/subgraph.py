"""A set of layers and its boundary: what a backend is offered, and what it answers with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph.descriptor import InputDescriptor, OutputDescriptor, PreCompiledDescriptor, Workload
from armnn_py.graph.layer import AnyLayer, InputSlot, Layer, OutputSlot
from armnn_py.graph.network import Network
from armnn_py.graph.order import dependency_order


class SubgraphView:
    """Layers in topological order, their input slots fed from outside, and their output slots read outside.

    The slots are worked out from the layers unless they are given. A tensor that feeds two layers
    appears in `input_slots` twice. Constants are ordinary members.
    """

    __slots__ = ("input_slots", "layers", "output_slots")

    def __init__(
        self,
        layers: Iterable[AnyLayer],
        input_slots: Iterable[InputSlot] | None = None,
        output_slots: Iterable[OutputSlot] | None = None,
    ) -> None:
        members = _producers_first(layers)
        self.layers = tuple(members)
        if input_slots is None:
            input_slots = [slot for layer in members for slot in layer.input_slots if slot.source.layer not in members]
        if output_slots is None:
            output_slots = [slot for layer in members for slot in layer.outputs if _is_read_outside(slot, members)]
        self.input_slots, self.output_slots = tuple(input_slots), tuple(output_slots)

    def without(self, *parts: SubgraphView) -> SubgraphView:
        """A view of the layers that are in none of the parts."""
        taken = {layer for part in parts for layer in part.layers}
        return SubgraphView(layer for layer in self.layers if layer not in taken)

    def with_distinct_inputs(self) -> SubgraphView:
        """The same layers with one input slot per tensor, so that a workload is given each array once."""
        first_readers: dict[OutputSlot, InputSlot] = {}
        for slot in self.input_slots:
            first_readers.setdefault(slot.source, slot)
        view = SubgraphView((), first_readers.values(), self.output_slots)
        view.layers = self.layers
        return view

    def precompiled(self, workload: Workload, name: str = "") -> SubgraphView:
        """A replacement of one PreCompiled layer. The workload takes and gives an array per slot."""
        if not callable(workload):
            raise InvalidArgumentError(f"a workload is a callable from arrays to arrays, not {workload!r}")
        descriptor = PreCompiledDescriptor(len(self.input_slots), len(self.output_slots), workload)
        infos = [slot.info for slot in self.output_slots]
        return self.replacement(lambda network, inputs: network.add_layer(descriptor, inputs, infos, name).outputs)

    def replacement(
        self, build: Callable[[Network, list[OutputSlot]], OutputSlot | Sequence[OutputSlot]]
    ) -> SubgraphView:
        """A replacement of ordinary layers.

        `build` is given a new network with a tensor per input slot. It adds layers, and returns a
        tensor per output slot.
        """
        network = Network()
        inputs = [network.add_input(slot.source.info) for slot in self.input_slots]
        built = build(network, list(inputs))
        for tensor in inputs:
            if not tensor.consumers:  # slots match by position, so even an unread input needs one
                network.add_output(tensor)
        return SubgraphView(
            [layer for layer in network if not isinstance(layer.descriptor, InputDescriptor | OutputDescriptor)],
            [tensor.consumers[0] for tensor in inputs],
            [built] if isinstance(built, OutputSlot) else built,
        )

    def __iter__(self) -> Iterator[AnyLayer]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def __repr__(self) -> str:
        return f"<SubgraphView of {len(self)} layers, {len(self.input_slots)} in, {len(self.output_slots)} out>"


def _is_read_outside(slot: OutputSlot, members: dict[AnyLayer, None]) -> bool:
    return not all([reader.layer in members for reader in slot.consumers])  # noqa: C419 (a list is quicker)


def _producers_first(layers: Iterable[AnyLayer]) -> dict[AnyLayer, None]:
    members: dict[AnyLayer, None] = {}
    producers: set[AnyLayer] = set()
    is_sorted = True
    for layer in layers:
        if not isinstance(layer, Layer):
            raise InvalidArgumentError(f"a SubgraphView holds layers, not {layer!r}")
        members[layer] = None
        is_sorted = is_sorted and layer not in producers
        producers.update([slot.source.layer for slot in layer.input_slots])
    if is_sorted:
        return members
    return dependency_order(members, lambda layer: [slot.layer for slot in layer.inputs if slot.layer in members])
