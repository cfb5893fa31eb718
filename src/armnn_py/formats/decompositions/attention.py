"""Spells out attention, its cache and rotary embeddings."""

from __future__ import annotations

import math

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, reshape, take
from armnn_py.graph import Array, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers import AttentionMask, AttentionScores, ComparisonOperation


def _where(condition: OutputSlot, chosen: Term, other: Term) -> Term:
    return Term(chosen.network, add(chosen.network, layers.SelectDescriptor(), condition, chosen.slot, other.slot))


def _for_each_head(network: Network, x: OutputSlot, queries: OutputSlot) -> Term:
    if x.info.rank > 2 and x.shape[-3] != 1:
        heads = queries.shape[-3]
        x = take(network, x, x.info.rank - 3, np.arange(heads) // (heads // x.shape[-3]))
    return Term(network, x)


def _masked(scores: Term, kind: AttentionMask, mask: OutputSlot, fill: float) -> Term:
    if kind.is_boolean:
        choices = (scores, scores.constant(fill))
        return _where(mask, *(choices if kind is AttentionMask.KEEP else choices[::-1]))
    operand = Term(scores.network, mask)
    if kind is AttentionMask.MULTIPLY:
        return scores * operand
    return scores + operand if kind is AttentionMask.ADD else scores - operand


def _out_of_reach(network: Network, layer: Layer[layers.AttentionDescriptor]) -> list[OutputSlot]:
    """A boolean mask for each limit on the keys that a query reaches."""
    descriptor, given = layer.descriptor, layer.descriptor.operands(layer.inputs)
    keys = np.arange(given.keys.shape[-2])
    ahead = keys - descriptor.first_position - np.arange(given.queries.shape[-2])[:, None]
    counts = given.key_counts and reshape(network, given.key_counts, (*given.key_counts.shape, 1, 1))
    limits: list[tuple[ComparisonOperation, Array, np.ufunc]] = (
        [(ComparisonOperation.GREATER_OR_EQUAL, keys, np.greater_equal)] if counts else []
    )
    if descriptor.keys_before >= 0:
        limits.append((ComparisonOperation.LESS, ahead + descriptor.keys_before, np.less))
    if descriptor.keys_after >= 0:
        limits.append((ComparisonOperation.GREATER, ahead - descriptor.keys_after, np.greater))
    if counts is None:
        return [network.add_constant(compare(table, 0)) for _, table, compare in limits]
    return [
        add(
            network,
            layers.ComparisonDescriptor(operation),
            table.clip(-1, len(keys) + 1).astype(counts.info.dtype),
            counts,
        )
        for operation, table, _ in limits
    ]


@rule(layers.AttentionDescriptor)
def expand_attention(network: Network, layer: Layer[layers.AttentionDescriptor]) -> Replacement:
    descriptor, given = layer.descriptor, layer.descriptor.operands(layer.inputs)
    keys, values = (_for_each_head(network, each, given.queries) for each in (given.keys, given.values))
    queries, scale, cap = Term(network, given.queries), descriptor.scale, descriptor.softcap
    scaled = (queries.linear(scale) if abs(scale) < 1 else queries).apply(
        layers.BatchMatMulDescriptor(False, True), keys
    )
    scaled = scaled.linear(scale) if abs(scale) > 1 or scale == -1 else scaled
    masked = capped = scaled.activation("tanh", cap, 1 / cap) if cap > 0 else scaled
    for kind, mask in given.masks:
        masked = _masked(masked, kind, mask, descriptor.fill)
    barriers = _out_of_reach(network, layer)
    for barred in barriers:
        masked = _masked(masked, AttentionMask.DROP, barred, -math.inf)
    weights = masked.apply(layers.SoftmaxDescriptor(descriptor.beta))
    if descriptor.zeroes_nan_rows:
        is_nan = weights.apply(layers.ComparisonDescriptor(ComparisonOperation.NOT_EQUAL), weights)
        weights = _masked(weights, AttentionMask.DROP, is_nan.slot, 0)
    elif descriptor.zeroes_blind_rows:
        largest = masked.apply(layers.ReduceDescriptor((masked.slot.info.rank - 1,), True, layers.ReduceOperation.MAX))
        is_blind = largest.apply(layers.ComparisonDescriptor(), largest.constant(-math.inf))
        weights = _masked(weights, AttentionMask.DROP, is_blind.slot, 0)
    elif given.key_counts or descriptor.keys_before >= 0 or descriptor.first_position < 0:
        for barred in barriers:  # a query may reach nothing
            weights = _masked(weights, AttentionMask.DROP, barred, 0)
    stages = dict(zip(AttentionScores, (weights, scaled, capped, masked, weights), strict=True))
    results = weights.apply(layers.BatchMatMulDescriptor(), values), stages[descriptor.scores_output]
    return [each.slot for each in results[: descriptor.output_count]]


@rule(layers.RotaryEmbeddingDescriptor)
def expand_rotary_embedding(network: Network, layer: Layer[layers.RotaryEmbeddingDescriptor]) -> Replacement:
    """x * cos + partners * signs * sin, for the values that are rotated."""
    descriptor, (x, *tables), positions = layer.descriptor, layer.inputs[:3], layer.inputs[3:]
    last, width = x.info.rank - 1, descriptor.width or x.shape[-1]
    places, pairs = np.arange(width), width // 2
    partners, pair = (places ^ 1, places // 2) if descriptor.interleaved else ((places + pairs) % width, places % pairs)

    def rows_of(table: OutputSlot) -> Term:
        rows = add(network, layers.GatherDescriptor(), table, *positions) if positions else table
        return Term(network, take(network, rows, rows.info.rank - 1, places if rows.shape[-1] == width else pair))

    cosines, sines = map(rows_of, tables)
    own, other = (Term(network, take(network, x, last, each)) for each in (places, partners))
    signs = Term(network, network.add_constant(np.sign(places - partners).astype(x.info.dtype)))
    rotated = (own * cosines + other * (sines * signs)).slot
    if width == x.shape[-1]:
        return rotated
    kept = take(network, x, last, np.arange(width, x.shape[-1]))
    if kept.shape[:-1] != rotated.shape[:-1]:
        kept = add(network, layers.BroadcastToDescriptor((*rotated.shape[:-1], kept.shape[-1])), kept)
    return add(network, layers.ConcatDescriptor(rotated.info.rank - 1), rotated, kept)


@rule(layers.CacheUpdateDescriptor)
def cache_update_as_gather(network: Network, layer: Layer[layers.CacheUpdateDescriptor]) -> Replacement:
    """Picks each row from the past, the new rows and a row of zeros, laid end to end."""
    (past, new, lengths), (batch, heads, size, depth) = layer.inputs, layer.output.shape
    added, integer = new.shape[2], lengths.info.dtype.type
    parts = [part for part in (past, new) if part.shape[2]]
    rows = add(network, layers.ConcatDescriptor(2), *parts, np.zeros((batch, heads, 1, depth), new.info.dtype))
    count, places = rows.shape[2], np.arange(size, dtype=integer)
    ends = add(network, layers.MaximumDescriptor(), reshape(network, lengths, (batch, 1, 1)), integer(added))
    from_end = add(network, layers.SubtractionDescriptor(), places, ends)
    later = add(network, layers.MinimumDescriptor(), from_end, integer(0))
    later = add(network, layers.AdditionDescriptor(), later, integer(count - 1))
    is_kept = add(network, layers.ComparisonDescriptor(ComparisonOperation.LESS), from_end, integer(-added))
    picks = add(network, layers.SelectDescriptor(), is_kept, places, later)
    starts = np.arange(batch * heads, dtype=integer).reshape(batch, heads, 1) * count
    picks = add(network, layers.AdditionDescriptor(), picks, starts)
    return add(network, layers.GatherDescriptor(), reshape(network, rows, (batch * heads * count, depth)), picks)


RULES = (expand_attention, expand_rotary_embedding, cache_update_as_gather)
