"""Finding out how states change, so that a call copies none that it only keeps or adds to."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Final, NamedTuple

from armnn_py.graph import OPEN, AnyLayer, InputSlot, Network, OutputSlot
from armnn_py.layers.attention import CacheUpdateDescriptor
from armnn_py.layers.control import IfDescriptor, results_of
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PermutationBase, ShapeDescriptor, TransposeDescriptor
from armnn_py.sizes import provably_equal, spelling

_LAYERS_TO_JOIN: Final = 6  # an If, a cast, and the slices and reshapes that take a stack of caches apart


def growing_axis(state: OutputSlot) -> int | None:
    """The open axis along which something is joined to a state."""
    rank = state.info.rank
    open_axes = [axis for axis, size in enumerate(state.shape) if size == OPEN]
    for depth in range(1, _LAYERS_TO_JOIN + 1):  # the nearest join is the surest
        for axis in reversed(open_axes):
            if _is_joined(state, axis - rank, rank, depth):
                return axis
    return None


def _is_joined(slot: OutputSlot, axis: int, rank: int, depth: int) -> bool:
    """The axis counts from the end, which taking a stack apart does not change."""
    for reader in slot.consumers if depth else ():
        if _joins(reader, axis, rank):
            return True
        for following, moved in _followers(reader, axis, rank):
            shape = following.info.shape
            keeps_axis = shape is None or (len(shape) >= -moved and shape[moved] == OPEN)
            if keeps_axis and _is_joined(following, moved, rank if shape is None else len(shape), depth - 1):
                return True
    return False


def _joins(reader: InputSlot, axis: int, rank: int) -> bool:
    match reader.layer.descriptor:
        case ConcatDescriptor() as concat:
            return concat.axis in (axis, axis + rank)
        case CacheUpdateDescriptor():
            return (reader.index, axis) == (0, -2)
        case DeferredDescriptor() as deferred:
            return deferred.operator.endswith("Attention") and reader.index > 2 and rank >= 4 and axis == -2
    return False


def _followers(reader: InputSlot, axis: int, rank: int) -> list[tuple[OutputSlot, int]]:
    match reader.layer.descriptor:
        case IfDescriptor() as choice:
            operands = [layer.output for branch in choice.bodies.values() for layer in branch.inputs]
            return [(operands[reader.index - 1], axis)] if reader.index else []
        case PermutationBase() as permutation if len(permutation.axes) == rank:
            return [(reader.layer.output, permutation.axes.index(axis + rank) - rank)]
        case ShapeDescriptor():
            return []
    return [(slot, axis) for slot in reader.layer.outputs] if reader.index == 0 else []


def pass_through_placeholders(network: Network) -> None:
    """A branch that has nothing new for a state gives a constant with an empty batch. It is to give the state itself.

    So Whisper's merged decoder keeps the encoder's keys from its first call.
    """
    states = {layer.descriptor.binding_id: layer for layer in network.state_inputs}
    fed_back: dict[AnyLayer, dict[int, OutputSlot]] = {}
    for output in network.state_outputs:
        new, old = output.inputs[0], states[output.descriptor.binding_id]
        if isinstance(new.layer.descriptor, IfDescriptor) and (old.descriptor.default_shape or (0,))[0] != 0:
            fed_back.setdefault(new.layer, {})[new.index] = old.output
    for layer, by_output in fed_back.items():
        _pass_through(network, layer, by_output)


def _pass_through(network: Network, layer: AnyLayer, states: dict[int, OutputSlot]) -> None:
    assert isinstance(layer.descriptor, IfDescriptor)
    descriptor, operands = layer.descriptor.with_bodies(len), layer.inputs[:1]
    for branch, taken in [descriptor.chosen(True), descriptor.chosen(False)]:
        operands += layer.inputs[taken]
        if isinstance(branch, str):
            continue
        for index, state in states.items():
            if (result := results_of(branch)[index]).is_constant and result.shape[:1] == (0,):
                branch.reconnect(branch.outputs[index].input_slots[0], branch.add_input(state.info, state.layer.name))
                operands.append(state)
    passing = network.add_layer(descriptor, operands, [slot.info for slot in layer.outputs], layer.name)
    for old, new in zip(layer.outputs, passing.outputs, strict=True):
        network.redirect(old, new)
    network.prune([layer])


class Update(NamedTuple):
    """What one of a program's last results does to a state.

    With an `axis`, the result is the state and more, `length` in all. The program then takes and gives both with that
    axis first, so that the one is the beginning of the other, and they can share their memory.
    """

    state: int
    axis: int | None = None
    length: int = 0


def plan_updates(network: Network) -> list[Update]:
    """Takes the last stage of a model, with its shapes resolved. It drops the updates that change nothing."""
    updates, lengths = [], dict[Hashable, int]()  # equal lengths are one object, which a call works out once
    for output in list(network.state_outputs):
        index = output.descriptor.binding_id
        old, new = network.state_inputs[index].output, output.inputs[0]
        if new is old:
            network.remove_output(output)
        elif (axis := _appended_axis(old, new)) is None:
            updates.append(Update(index))
        else:
            updates.append(
                Update(index, axis, lengths.setdefault(spelling(new.shape[axis : axis + 1]), new.shape[axis]))
            )
            order = (axis, *(other for other in range(new.info.rank) if other != axis))
            old.info = old.info.with_shape([old.shape[each] for each in order])
            network.redirect(old, network.add(TransposeDescriptor(tuple(map(order.index, range(len(order))))), old))
            network.reconnect(output.input_slots[0], network.add(TransposeDescriptor(order), new))
    return updates


def _appended_axis(old: OutputSlot, new: OutputSlot) -> int | None:
    join = new.layer.descriptor
    if not isinstance(join, ConcatDescriptor | CacheUpdateDescriptor) or new.layer.inputs[0] is not old:
        return None
    is_plain = not getattr(join, "view_origins", ()) and old.info.same_type(new.info)
    if not is_plain or (old.info.quantization and old.info.quantization.axis is not None):
        return None
    return None if provably_equal(old.shape, new.shape) else join.axis % new.info.rank
