"""Finding out how states change, so that a call copies none that it only keeps or adds to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import Final, NamedTuple

from armnn_py.graph import OPEN, AnyLayer, InputSlot, Network, OutputSlot
from armnn_py.layers.attention import CacheUpdateDescriptor
from armnn_py.layers.control import IfDescriptor, results_of
from armnn_py.layers.conversion import CastDescriptor, ConvertFp16ToFp32Descriptor, ConvertFp32ToFp16Descriptor
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.movement import (
    ConcatDescriptor,
    PermutationBase,
    ReshapeDescriptor,
    ShapeDescriptor,
    TransposeDescriptor,
)
from armnn_py.layers.slicing import SlicingBase, span, takes_all
from armnn_py.optimizer.passes.matching import is_per_axis, keeps_type
from armnn_py.sizes import is_one, provably_equal, spelling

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
    """Whether something is joined along an axis. That counts from the end, so slicing a stack keeps it."""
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
    """Where a branch gives a constant with an empty batch for a state, makes it give the old state.

    That is how Whisper's merged decoder keeps the encoder's keys from its first call.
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


def narrow_states(network: Network) -> Counter[str]:
    """Keeps in float16 a state that is cast from float16 and back in every call."""
    count = 0
    for output in network.state_outputs:
        old, new = network.state_inputs[output.descriptor.binding_id].output, output.inputs[0]
        readers = [each.layer for each in old.consumers if not isinstance(each.layer.descriptor, ShapeDescriptor)]
        if _converts(new.layer, "float16", "float32") and all(_converts(e, "float32", "float16") for e in readers):
            old.info, count = old.info.with_type("float16"), count + 1
            for reader in readers:
                network.redirect(reader.output, old)
            network.reconnect(output.input_slots[0], new.layer.inputs[0])
            network.prune([*readers, new.layer])
    return +Counter(narrow_states=count)


def _converts(layer: AnyLayer, source: str, target: str) -> bool:
    is_cast = isinstance(layer.descriptor, CastDescriptor | ConvertFp16ToFp32Descriptor | ConvertFp32ToFp16Descriptor)
    return is_cast and layer.inputs[0].info.dtype == source and layer.output.info.dtype == target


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
    is_plain = old.info.same_type(new.info) and not is_per_axis(old) and old.info.rank == new.info.rank
    if not is_plain or provably_equal(old.shape, new.shape) or (joined := _joined(new)) is None:
        return None
    if joined[0] is old:
        return joined[1] % new.info.rank
    return _axis_within_stack(old, new) if joined[1] == -new.info.rank else None


def _joined(slot: OutputSlot) -> tuple[OutputSlot, int] | None:
    """The tensor that `slot` is an extension of, and the axis, counted from the end."""
    join = slot.layer.descriptor
    if not isinstance(join, ConcatDescriptor | CacheUpdateDescriptor) or getattr(join, "view_origins", None):
        return None
    first = slot.layer.inputs[0]
    return (first, join.axis % slot.info.rank - slot.info.rank) if first.info.same_type(slot.info) else None


def _axis_within_stack(old: OutputSlot, new: OutputSlot) -> int | None:
    """For a state that holds several caches along its first axis, each of which is appended to and put back."""
    axes = set()
    for position, part in enumerate(new.layer.inputs):
        if not is_one(part.shape[0]) or (joined := _joined(_without_leading_ones(part))) is None:
            return None
        cut = _without_leading_ones(joined[0])
        if not isinstance(cut.layer.descriptor, SlicingBase) or cut.layer.inputs[0] is not old:
            return None
        first, *others = cut.layer.descriptor.index_of(cut.index, old.shape)
        start = span(first, old.shape[0]).start if isinstance(first, slice) else first
        is_whole = all(
            isinstance(e, slice) and takes_all(e, size) for e, size in zip(others, old.shape[1:], strict=False)
        )
        if not (provably_equal(start, position) and is_whole and cut.info.same_type(part.info)):
            return None
        if not provably_equal(cut.info.size * len(new.layer.inputs), old.info.size):
            return None
        axes.add(joined[1] % new.info.rank)
    return axes.pop() if len(axes) == 1 and 0 not in axes else None


def _without_leading_ones(slot: OutputSlot) -> OutputSlot:
    if not isinstance(slot.layer.descriptor, ReshapeDescriptor):
        return slot
    given = slot.layer.inputs[0]
    ones = (1,) * (slot.info.rank - given.info.rank), (1,) * (given.info.rank - slot.info.rank)
    return given if provably_equal(ones[0] + given.shape, ones[1] + slot.shape) and keeps_type(slot.layer) else slot
