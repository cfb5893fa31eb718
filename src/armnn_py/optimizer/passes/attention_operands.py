"""Work on an Attention layer's operands that the layer can do without touching every key and value once more."""

from __future__ import annotations

from armnn_py.graph import AnyLayer, Layer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.attention import AttentionDescriptor, AttentionScores
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.optimizer.passes.matching import either_order, keeps_type, producer, rule, scalar, source
from armnn_py.sizes import provably_equal

_MOST_MOVES = 4


def is_moderate(scale: float) -> bool:
    """Whether a scale can move past a product without any sensible value underflowing."""
    return 2**-20 <= abs(scale) <= 2**20


def reshaped(network: Network, x: OutputSlot, shape: Shape) -> OutputSlot:
    return x if provably_equal(x.shape, shape) else network.add(ReshapeDescriptor(shape), x)


def scalar_factor(layer: AnyLayer) -> tuple[OutputSlot, float] | None:
    """The tensor and the number of which a layer gives the product."""
    if not isinstance(layer.descriptor, ArithmeticBase):
        return None
    operation, inputs = layer.descriptor.operation, layer.inputs
    if operation is BinaryOperation.DIV and inputs[0].info == layer.output.info and (divisor := scalar(inputs[1])):
        return inputs[0], 1 / divisor
    for x, constant in either_order(inputs if operation is BinaryOperation.MUL else None):
        if x.info == layer.output.info and (factor := scalar(constant)):
            return x, factor
    return None


def _again(
    network: Network, layer: AnyLayer, descriptor: AttentionDescriptor, changes: dict[int, OutputSlot]
) -> list[OutputSlot]:
    inputs = [changes.get(index, slot) for index, slot in enumerate(layer.inputs)]
    infos = [slot.info for slot in layer.outputs[: descriptor.output_count]]
    return list(network.add_layer(descriptor, inputs, infos).outputs)


@rule(AttentionDescriptor)
def absorb_attention_scale(network: Network, layer: Layer[AttentionDescriptor]) -> Replacement:
    """Moves factors of the queries and keys into the layer. PyTorch scales the whole cache for each token."""
    for index, x in enumerate(layer.inputs[:2]):
        moves: list[AnyLayer] = []
        while isinstance(x.layer.descriptor, PermutationBase | ReshapeDescriptor) and len(moves) < _MOST_MOVES:
            moves.append(x.layer)
            x = source(x.layer)
        scaling = scalar_factor(x.layer) if is_ranked(x.layer) and all(map(keeps_type, moves)) else None
        if scaling and is_moderate(scaling[1]) and is_moderate(scale := layer.descriptor.scale * scaling[1]):
            x = scaling[0]
            for move in reversed(moves):
                x = network.add_layer(move.descriptor, [x], [move.output.info]).output
            return _again(network, layer, layer.descriptor.replace(scale=scale), {index: x})
    return None


def _repeated_heads(slot: OutputSlot) -> tuple[OutputSlot, int] | None:
    """The tensor whose matrices `slot` holds several times each, and how many times."""
    merge = producer(slot, ReshapeDescriptor)
    copies = source(merge) if merge and keeps_type(merge) else slot
    repeat = copies.layer if isinstance(copies.layer.descriptor, BroadcastToDescriptor | TileDescriptor) else None
    if (
        repeat is None
        or not keeps_type(repeat)
        or not copies.info.is_static
        or min(copies.info.rank, slot.info.rank) < 3
    ):
        return None
    (*outer, times, rows, columns), x = copies.shape, source(repeat)
    fits = x.info.shape == (*outer, 1, rows, columns) and slot.shape[-2:] == (rows, columns)
    return (x, times) if fits and times > 1 and slot.shape[-3] % times == 0 else None


@rule(AttentionDescriptor)
def share_attention_heads(network: Network, layer: Layer[AttentionDescriptor]) -> Replacement:
    keys, values = map(_repeated_heads, layer.inputs[1:3])
    if keys is None or values is None or keys[1] != values[1]:
        return None
    shared = {}
    for index, (x, times) in enumerate((keys, values), 1):
        *batch, heads, rows, columns = layer.inputs[index].shape
        shared[index] = reshaped(network, x, (*batch, heads // times, rows, columns))
    return _again(network, layer, layer.descriptor, shared)


@rule(AttentionDescriptor)
def drop_unread_scores(network: Network, layer: Layer[AttentionDescriptor]) -> Replacement:
    if len(layer.outputs) == 1 or layer.outputs[1].consumers:
        return None
    return _again(network, layer, layer.descriptor.replace(scores_output=AttentionScores.NONE), {}) * 2


RULES = (absorb_attention_scale, share_attention_heads, drop_unread_scores)
