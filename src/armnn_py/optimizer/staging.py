"""Cutting a network where shapes start to depend on computed data."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import AnyLayer, Network, OutputDescriptor, OutputSlot
from armnn_py.layers.control import IfDescriptor
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.counting import is_settled
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.elementwise import ComparisonDescriptor, ElementwiseUnaryDescriptor
from armnn_py.layers.movement import ReshapeDescriptor

_TESTS = (CastDescriptor, ComparisonDescriptor, ElementwiseUnaryDescriptor, ReshapeDescriptor)
_STEPS_TO_CONDITION = 3


def blocked_layers(network: Network) -> dict[AnyLayer, None]:
    """The layers that cannot be given to a backend until earlier ones have run, in topological order."""
    blocked: dict[AnyLayer, None] = {}
    unknown: set[OutputSlot] = set()
    for layer in network:
        if isinstance(layer.descriptor, OutputDescriptor):
            continue
        if isinstance(layer.descriptor, DeferredDescriptor) or (unknown and not unknown.isdisjoint(layer.inputs)):
            blocked[layer] = None
        for slot in layer.outputs:
            if layer in blocked or not slot.info.is_static:
                unknown.add(slot)
    return blocked


def decides_shapes(slot: OutputSlot) -> bool:
    """Whether a deferred layer waits for this tensor's value, or that alone chooses a branch."""
    return _chooses_branch(slot) or any(
        isinstance(reader.layer.descriptor, DeferredDescriptor)
        and reader.index in reader.layer.descriptor.shape_operands
        for reader in slot.consumers
    )


def _chooses_branch(slot: OutputSlot, steps: int = _STEPS_TO_CONDITION) -> bool:
    """Whether a bool or an integer alone decides an If. A plan for each answer is then quicker than the If."""
    if slot.info.size != 1 or slot.info.dtype.kind not in "bi":
        return False
    for reader in slot.consumers:
        layer, descriptor = reader.layer, reader.layer.descriptor
        if isinstance(descriptor, IfDescriptor) and reader.index == 0:
            return True
        is_step = steps and isinstance(descriptor, _TESTS) and all(x is slot or x.is_constant for x in layer.inputs)
        if is_step and _chooses_branch(layer.output, steps - 1):
            return True
    return False


def cut(network: Network) -> tuple[Network, Network | None]:
    """What can run now and, if any layer is blocked, the rest. The second takes the first's outputs, and the states."""
    blocked = blocked_layers(network)
    if not blocked:
        return network, None
    waiting = _with_state_readers(network, blocked) if network.state_inputs else blocked
    late = dict.fromkeys([*network.state_inputs, *waiting, *network.outputs, *network.state_outputs])
    crossing = dict.fromkeys(slot for layer in late for slot in layer.inputs if slot.layer not in late)
    # What follows from sizes alone is made again, so that the tail still knows it.
    sources = [slot for slot in crossing if is_settled(slot)]
    handed_over = [slot for slot in crossing if not is_settled(slot)]

    tail = Network()
    in_tail = {slot: tail.add_input(slot.info, slot.layer.name) for slot in handed_over}
    for layer in (*(slot.layer for slot in sources), *late):
        copy_layer(layer, tail, in_tail)

    head = Network()
    in_head: dict[OutputSlot, OutputSlot] = {}
    omitted = {*late, *network.inputs, *network.state_inputs}
    for layer in (*network.inputs, *network.state_inputs, *(layer for layer in network if layer not in omitted)):
        copy_layer(layer, head, in_head)
    for slot in handed_over:
        head.add_output(in_head[slot], slot.layer.name)
    head.prune()
    return head, tail


def _with_state_readers(network: Network, blocked: dict[AnyLayer, None]) -> dict[AnyLayer, None]:
    """Adds the layers that read a state, since it grows in place only in the last stage.

    Those that a shape depends on cannot wait, and are left out.
    """
    deciding = {layer for layer in network if layer not in blocked and not all(e.info.is_static for e in layer.outputs)}
    for layer in reversed(list(network)):
        if layer in deciding:
            deciding.update(slot.layer for slot in layer.inputs)
        elif isinstance(layer.descriptor, DeferredDescriptor):
            deciding.update(layer.inputs[index].layer for index in layer.descriptor.shape_operands)
    states = set[AnyLayer](network.state_inputs)
    waiting: dict[AnyLayer, None] = {}
    for layer in network:
        may_wait = layer.outputs and layer not in deciding
        if layer in blocked or (may_wait and any(e.layer in waiting or e.layer in states for e in layer.inputs)):
            waiting[layer] = None
    return waiting


def copy_layer(
    layer: AnyLayer, target: Network, copies: dict[OutputSlot, OutputSlot], inputs: Sequence[OutputSlot] | None = None
) -> AnyLayer:
    """Adds a layer's like to another network. `copies` maps old tensors to new, and gains the outputs."""
    inputs = [copies[slot] for slot in layer.inputs] if inputs is None else inputs
    copy = target.add_layer(layer.descriptor, inputs, [slot.info for slot in layer.outputs], layer.name)
    copy.backend, copy.sources = layer.backend, layer.sources
    copies.update(zip(layer.outputs, copy.outputs, strict=True))
    return copy
