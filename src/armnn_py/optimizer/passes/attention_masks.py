"""Causal and sliding masks become an Attention layer's window, so that they are never made and bar keys for free."""

from __future__ import annotations

import math
from typing import Final, NamedTuple

from armnn_py.graph import Layer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.attention import AttentionDescriptor, AttentionMask, AttentionScores
from armnn_py.layers.elementwise import LogicalBinaryDescriptor, LogicalBinaryOperation, SelectDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.optimizer.passes.diagonals import stripes_of
from armnn_py.optimizer.passes.matching import producer, rule, scalar, source
from armnn_py.sizes import larger, provably_equal, smaller

_BARRIER: Final = -1e30  # adding a score to this changes nothing, and its weight is zero
_FAR: Final = 2**30
_MOST_PARTS: Final = 4


class _Window(NamedTuple):
    """The least and the most that a key's number may exceed its query's by. None sets no limit."""

    low: int | None = None
    high: int | None = None

    def within(self, other: _Window) -> _Window:
        lows, highs = ([limit for limit in pair if limit is not None] for pair in zip(self, other, strict=True))
        return _Window(larger(*lows, lows[0]) if lows else None, smaller(*highs, highs[0]) if highs else None)

    def leaves_each_query_a_key(self, queries: int, keys: int) -> bool:
        return (self.high is None or self.high >= 0) and (self.low is None or self.low <= keys - queries)


class _Mask(NamedTuple):
    kind: AttentionMask
    slot: OutputSlot
    fill: float


@rule(AttentionDescriptor)
def masks_as_window(network: Network, layer: Layer[AttentionDescriptor]) -> Replacement:
    descriptor, given = layer.descriptor, layer.descriptor.operands(layer.inputs)
    has_window = descriptor.key_counts_enabled or descriptor.keys_before >= 0 or descriptor.keys_after >= 0
    if has_window or descriptor.scores_output is AttentionScores.MASKED or descriptor.beta < 2**-20:
        return None
    if not all(slot.info.is_static for slot in layer.inputs) or AttentionMask.MULTIPLY in descriptor.masks:
        return None
    matrix, masks = (given.queries.shape[-2], given.keys.shape[-2]), list[_Mask]()
    for kind, slot in given.masks:
        masks += _parts(_as_choice(_Mask(kind, slot, descriptor.fill)), _MOST_PARTS)
    window, barriers, others = _Window(), set[float](), list[_Mask]()
    for mask in masks:
        if found := _window_of(mask, matrix):
            window, barriers = window.within(found[0]), barriers | found[1]
        else:
            others.append(mask)
    fills = {mask.fill for mask in others if mask.kind.is_boolean}
    if len(others) == len(masks) or len(others) > len(given.masks) or len(fills) > 1:
        return None
    # A query that is barred from all keys by finite numbers weighs them all, also those beyond its window.
    if (others and (barriers | fills) - {-math.inf}) or not window.leaves_each_query_a_key(*matrix):
        return None
    if (fields := _fields(window)) is None:
        return None
    narrowed = descriptor.replace(masks=[mask.kind for mask in others], fill=min(fills, default=-math.inf), **fields)
    inputs = [*layer.inputs[:3], *(mask.slot for mask in others)]
    return network.add_layer(narrowed, inputs, [slot.info for slot in layer.outputs]).outputs


def _as_choice(mask: _Mask) -> _Mask:
    """Turns the addition of `where(condition, 0, barrier)` into a boolean mask."""
    if mask.kind is AttentionMask.ADD and (select := producer(_unstretched(mask.slot), SelectDescriptor)):
        condition, chosen, other = select.inputs[0], *map(scalar, select.inputs[1:])
        for kind, zero, fill in ((AttentionMask.KEEP, chosen, other), (AttentionMask.DROP, other, chosen)):
            if zero == 0 and fill is not None and fill <= _BARRIER and condition.info.dtype == bool:
                return _Mask(kind, condition, fill)
    return mask


def _unstretched(slot: OutputSlot) -> OutputSlot:
    """A mask without the copies and the leading axes that broadcasting gives it anyway."""
    if not isinstance((layer := slot.layer).descriptor, BroadcastToDescriptor | ReshapeDescriptor) or not is_ranked(
        layer
    ):
        return slot
    x = source(layer)
    adds_axes = provably_equal((1,) * (slot.info.rank - x.info.rank) + x.shape, slot.shape)
    return _unstretched(x) if adds_axes or isinstance(layer.descriptor, BroadcastToDescriptor) else slot


def _parts(mask: _Mask, depth: int) -> list[_Mask]:
    """Masks that together bar the same keys."""
    join = producer(_unstretched(mask.slot), LogicalBinaryDescriptor) if mask.kind.is_boolean and depth else None
    if join is None:
        return [mask]
    if (join.descriptor.operation is LogicalBinaryOperation.LOGICAL_AND) != (mask.kind is AttentionMask.KEEP):
        return [mask]
    return [part for slot in join.inputs for part in _parts(mask._replace(slot=slot), depth - 1)]


def _window_of(mask: _Mask, matrix: Shape) -> tuple[_Window, set[float]] | None:
    """The window that a mask is equal to, if any, and the numbers with which it bars the other keys."""
    if mask.kind is AttentionMask.SUBTRACT or (stripes := stripes_of(mask.slot, matrix)) is None:
        return None
    values = stripes.values.tolist()
    if mask.kind.is_boolean:
        values = [0 if value == (mask.kind is AttentionMask.KEEP) else mask.fill for value in values]
    if values.count(0) != 1 or not all(value == 0 or value <= _BARRIER for value in values):
        return None
    low, end = (None, *stripes.edges, None)[values.index(0) :][:2]
    return _Window(low, None if end is None else end - 1), set(values) - {0}


def _fields(window: _Window) -> dict[str, int] | None:
    low, high = window
    position = high if high is not None else 0 if low is None else low
    if not -_FAR < position < _FAR or (low is not None and low > position):
        return None
    before, after = -1 if low is None else position - low, -1 if high is None else 0
    return {"first_position": position, "keys_before": before, "keys_after": after}
