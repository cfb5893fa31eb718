"""Carrying shapes and constants through If and Loop layers, and inlining an If whose condition is known.

A body is examined as a copy that is bound to the layer's inputs. The layer keeps its own, which no traced size enters.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, TypeAlias

from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import OPEN, AnyLayer, Network, OutputSlot, TensorInfo
from armnn_py.graph.tensor import merge_shapes
from armnn_py.layers.control import TURN_NUMBER, IfDescriptor, LoopDescriptor, either, results_of
from armnn_py.layers.conversion import DequantizeDescriptor
from armnn_py.layers.counting import is_settled
from armnn_py.layers.shape_values import known_elements
from armnn_py.layers.shapes import require
from armnn_py.limits import limits
from armnn_py.optimizer.passes.folding import VIEWS
from armnn_py.optimizer.staging import copy_layer
from armnn_py.sizes import larger

Walk: TypeAlias = Callable[[Network], object]
"""Carries shapes and constants through a network."""

Operand: TypeAlias = OutputSlot | TensorInfo
"""A tensor, or just what is known of its form."""

MISFITS: Final = (LayerValidationError, InvalidArgumentError)
_MOST_ROUNDS: Final = 4


def bound(body: Network, operands: Sequence[Operand], walk: Walk) -> Network:
    """A copy of a body that knows its operands' shapes, and the values of those that are known."""
    network = body.copy()
    for layer, operand in zip(network.inputs, operands, strict=True):
        slot, info = layer.output, operand.info if isinstance(operand, OutputSlot) else operand
        try:
            slot.info = slot.info.with_shape(merge_shapes(slot.info.shape, info.shape))
        except ValueError:
            raise LayerValidationError(f"its input {layer.name!r} is {slot.info}, but gets {info}") from None
        if isinstance(operand, OutputSlot) and slot.consumers and (recipe := _recipe(operand)):
            copies: dict[OutputSlot, OutputSlot] = {}
            for step in recipe:
                copy_layer(step, network, copies)
            network.redirect(slot, copies[operand])
    walk(network)
    return network


def _recipe(slot: OutputSlot) -> list[AnyLayer]:
    """The layers that make a known tensor. Quantised weights stay so, for the 8-bit rules to find in the body."""
    layers = [slot.layer]
    while isinstance(slot.layer.descriptor, (DequantizeDescriptor, *VIEWS)):
        slot = slot.layer.inputs[0]
        layers.append(slot.layer)
    return layers[::-1] if is_settled(slot) else []


def bound_branches(layer: AnyLayer, descriptor: IfDescriptor, walk: Walk) -> list[Network | str]:
    """Each branch bound to its operands, or the reason that they do not fit it."""
    branches: list[Network | str] = []
    for branch, taken in map(descriptor.chosen, (True, False)):
        try:
            branches.append(branch if isinstance(branch, str) else bound(branch, layer.inputs[taken], walk))
        except MISFITS as error:
            branches.append(str(error))
    return branches


def bound_to_every_turn(descriptor: LoopDescriptor, given: Sequence[OutputSlot], walk: Walk) -> Network:
    """The body, with the carried operands' dimensions left open where any turn changes them."""
    carried, rounds = {at: given[at].info for at in descriptor.carried}, 0
    while True:
        body = bound(descriptor.network, [TURN_NUMBER, *(carried.get(at, x) for at, x in enumerate(given))], walk)
        widened = {
            at: either(info, x.info) for (at, info), x in zip(carried.items(), results_of(body)[1:], strict=False)
        }
        if widened == carried:
            return body
        rounds += 1
        carried = widened if rounds < _MOST_ROUNDS else {at: info.with_shape(None) for at, info in carried.items()}


def counted_turns(layer: AnyLayer, body: Network) -> int:
    """The number of a loop's turns if its count alone decides it, and otherwise OPEN."""
    count, conditions = known_elements(layer.inputs[0]) or (), (layer.inputs[1], results_of(body)[0])
    if len(count) != 1 or not all(each.is_constant and each.read().all() for each in conditions):
        return OPEN
    turns = larger(count[0], 0)
    limits.check_turns(turns, layer)
    return turns


def inferred_outputs(layer: AnyLayer, walk: Walk) -> Sequence[TensorInfo]:
    """All that the present inputs say of the outputs. A body that does not fit them may never run."""
    descriptor, declared = layer.descriptor, [slot.info for slot in layer.outputs]
    if isinstance(descriptor, IfDescriptor):
        branches = [each for each in bound_branches(layer, descriptor, walk) if isinstance(each, Network)]
        ends = [[slot.info for slot in results_of(branch)] for branch in branches] or [declared]
        return list(map(either, ends[0], ends[-1]))
    assert isinstance(descriptor, LoopDescriptor)
    try:
        body = bound_to_every_turn(descriptor, layer.inputs[2:], walk)
    except MISFITS:
        return declared
    return descriptor.outputs_after(body, counted_turns(layer, body))


def known_branch(layer: AnyLayer) -> tuple[Network, list[OutputSlot]] | None:
    """The branch that an If is known to take, and its operands."""
    if not isinstance(layer.descriptor, IfDescriptor) or not layer.inputs[0].is_constant:
        return None
    condition = layer.inputs[0].read()
    require(condition.size == 1, f"{layer}: the condition must be a single value, not of shape {condition.shape}")
    branch, taken = layer.descriptor.chosen(condition.item())
    if isinstance(branch, str):
        raise LayerValidationError(f"{layer} takes a branch that cannot run: {branch}")
    return branch, layer.inputs[taken]


def inline(network: Network, body: Network, operands: Sequence[OutputSlot]) -> list[OutputSlot]:
    """Adds a body's layers to a network, and returns its results there."""
    copies = {layer.output: operand for layer, operand in zip(body.inputs, operands, strict=True)}
    for layer in body:
        if layer.outputs and layer.output not in copies:
            copy_layer(layer, network, copies)
    return [copies[slot] for slot in results_of(body)]
