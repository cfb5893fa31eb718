"""What is done once for each If and Loop: its bodies take in its constants, and lose what they need not do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from armnn_py.errors import LayerValidationError
from armnn_py.graph import OPEN, AnyLayer, Descriptor, Network, OutputSlot
from armnn_py.graph.tensor import merge_shapes
from armnn_py.layers.control import ControlFlowBase, IfDescriptor, LoopDescriptor, results_of
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.indexing import ScatterNdDescriptor
from armnn_py.layers.movement import ConcatDescriptor
from armnn_py.optimizer.passes.control_flow import MISFITS, bound_branches, bound_to_every_turn
from armnn_py.optimizer.passes.propagation import propagate
from armnn_py.optimizer.staging import copy_layer

Prepare = Callable[[Network], object]

walk = partial(propagate, widen_weights=False)


def prepare_bodies(network: Network, prepare: Prepare) -> Counter[str]:
    """Binds each body to its layer's inputs, none of whose sizes may be traced, and has `prepare` rewrite it."""
    layers = [layer for layer in network if isinstance(layer.descriptor, ControlFlowBase)]
    for layer in layers:
        if layer not in network:
            continue
        if isinstance(layer.descriptor, IfDescriptor):
            results = _prepared_if(network, layer, layer.descriptor, prepare)
        else:
            results = _prepared_loop(network, layer, prepare)
        _redirect(network, results)
        network.prune([layer])
    if layers:
        network.prune()
    return +Counter(bodies=len(layers))


def _redirect(network: Network, results: dict[OutputSlot, OutputSlot]) -> None:
    for old, new in results.items():
        new.info = new.info.with_shape(merge_shapes(old.info.shape, new.info.shape))
        network.redirect(old, new)


def part_of(body: Network, results: Sequence[OutputSlot], kept: Collection[int] = ()) -> tuple[Network, list[int]]:
    """The layers that make some results, and the positions of the inputs that they read or that are `kept`."""
    needed, part, copies = needed_for(results), Network(), dict[OutputSlot, OutputSlot]()
    positions = [at for at, layer in enumerate(body.inputs) if layer in needed or at in kept]
    for slot in (body.inputs[at].output for at in positions):
        copies[slot] = part.add_input(slot.info, slot.layer.name)
    for layer in body:
        if layer in needed and layer.output not in copies:
            copy_layer(layer, part, copies)
    for slot in results:
        part.add_output(copies[slot], slot.layer.name)
    return part, positions


def needed_for(results: Sequence[OutputSlot], feedback: dict[AnyLayer, OutputSlot] | None = None) -> set[AnyLayer]:
    """The layers that results depend on. `feedback` gives what an input holds in the next turn."""
    needed, pending = set[AnyLayer](), list(results)
    while pending:
        if (layer := pending.pop().layer) not in needed:
            needed.add(layer)
            pending += [feedback[layer]] if feedback and layer in feedback else layer.inputs
    return needed


def _add_like(network: Network, layer: AnyLayer, descriptor: Descriptor, *inputs: OutputSlot) -> list[OutputSlot]:
    made = network.add(descriptor, *inputs, name=layer.name)
    network.newest.sources = layer.sources
    return [made] if isinstance(made, OutputSlot) else list(made)


def _prepared_if(
    network: Network, layer: AnyLayer, descriptor: IfDescriptor, prepare: Prepare
) -> dict[OutputSlot, OutputSlot]:
    used, inputs = [slot for slot in layer.outputs if slot.consumers], layer.inputs[:1]
    branches = bound_branches(layer, descriptor, walk)
    for side, branch in enumerate(branches):
        if isinstance(branch, str):
            continue
        try:
            prepare(branch)
        except MISFITS as error:
            branches[side] = str(error)
            continue
        results, operands = results_of(branch), layer.inputs[descriptor.chosen(side == 0)[1]]
        branches[side], positions = part_of(branch, [results[slot.index] for slot in used])
        inputs += [operands[at] for at in positions]
    if all(isinstance(branch, str) for branch in branches):
        raise LayerValidationError(f"{layer}: neither branch can run: {branches[0]}; {branches[1]}")
    return dict(zip(used, _add_like(network, layer, IfDescriptor(*branches), *inputs), strict=True))


def _prepared_loop(network: Network, layer: AnyLayer, prepare: Prepare) -> dict[OutputSlot, OutputSlot]:
    """An operand that turns out not to change may be a constant, so the loop is tidied before binding as well."""
    assert isinstance(layer.descriptor, LoopDescriptor)
    loop, results = _tidied_loop(network, layer, layer.descriptor.network)
    _redirect(network, results)
    assert isinstance(loop.descriptor, LoopDescriptor)
    try:
        body = bound_to_every_turn(loop.descriptor, loop.inputs[2:], walk)
        prepare(body)
    except LayerValidationError as error:
        raise LayerValidationError(f"{layer}: {error}") from None
    return _tidied_loop(network, loop, body).results


class _Update(NamedTuple):
    """A carried operand that a body only adds to. One `descriptor` after the loop can add all turns' `items`."""

    descriptor: Descriptor
    items: list[OutputSlot]
    axis: int


def _update(old: OutputSlot, new: OutputSlot) -> _Update | None:
    """The update, if a body only adds to this operand. Copying it in each turn would take quadratic time."""
    layer, descriptor = new.layer, new.layer.descriptor
    if old.sole_consumer is not layer or layer.inputs[0] is not old or len(new.consumers) != 1:
        return None
    items = layer.inputs[1:]
    if not old.info.same_type(new.info) or not all(slot.info.shape for slot in items):
        return None
    if descriptor == ScatterNdDescriptor() and items[0].info.rank > 1:
        axis = 0
    elif isinstance(descriptor, ConcatDescriptor) and len(items) == 1 and not descriptor.view_origins:
        axis = descriptor.axis % items[0].info.rank
    else:
        return None
    # Even after no turns the items must have their shape, so no data may decide it.
    is_open = any(OPEN in slot.shape[:axis] + slot.shape[axis + 1 :] for slot in items)
    if is_open and any(_may_follow_data(each) for each in needed_for(items)):
        return None
    return _Update(descriptor, items, axis)


def _may_follow_data(layer: AnyLayer) -> bool:
    descriptor = layer.descriptor
    if isinstance(descriptor, DeferredDescriptor):
        return any(not layer.inputs[at].is_constant for at in descriptor.shape_operands)
    return isinstance(descriptor, ControlFlowBase)


class _Tidied(NamedTuple):
    layer: AnyLayer
    results: dict[OutputSlot, OutputSlot]


def _tidied_loop(network: Network, layer: AnyLayer, body: Network) -> _Tidied:
    """A loop with this body that carries only what changes and is needed, and collects only what is read."""
    descriptor = layer.descriptor
    assert isinstance(descriptor, LoopDescriptor)
    (condition, *results), (count, starts, *operands) = results_of(body), layer.inputs
    carried: dict[int, OutputSlot] = {}  # the layer's output for each operand's position
    collected: list[tuple[OutputSlot, int]] = []
    updates: list[tuple[OutputSlot, OutputSlot, _Update]] = []
    replaced: dict[OutputSlot, OutputSlot] = {}
    for at, output, result in zip(descriptor.carried, layer.outputs, results, strict=False):
        if result is (own := body.inputs[1 + at].output):
            replaced[output] = operands[at]
        elif output.consumers and (update := _update(own, result)):
            updates.append((output, operands[at], update))
            collected += [(item, update.axis) for item in update.items]
        else:
            carried[at] = output
    first_item = len(descriptor.carried)
    read = [output for output in layer.outputs[first_item:] if output.consumers]
    collected += [(results[output.index], descriptor.axes[output.index - first_item]) for output in read]

    items = [item for item, _ in collected]
    feedback: dict[AnyLayer, OutputSlot] = {body.inputs[1 + at]: results[x.index] for at, x in carried.items()}
    wanted = [body.inputs[1 + at].output for at, output in carried.items() if output.consumers]
    needed = needed_for([condition, *items, *wanted], feedback)
    carried = {at: output for at, output in carried.items() if body.inputs[1 + at] in needed}
    ends = [condition, *(results[output.index] for output in carried.values()), *items]
    part, positions = part_of(body, ends, {0, *(1 + at for at in carried)})
    places = {position - 1: place for place, position in enumerate(positions[1:])}
    tidy = LoopDescriptor(part, tuple(places[at] for at in carried), tuple(axis for _, axis in collected))
    supply = iter(_add_like(network, layer, tidy, count, starts, *(operands[at] for at in places)))
    loop = network.newest
    replaced.update(zip(carried.values(), supply, strict=False))
    for output, initial, update in updates:
        (replaced[output],) = _add_like(
            network, layer, update.descriptor, initial, *(next(supply) for _ in update.items)
        )
    replaced.update(zip(read, supply, strict=True))
    return _Tidied(loop, replaced)
