"""Attention, rotary embeddings and the cache of keys and values."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.layers.attention import (
    AttentionDescriptor,
    AttentionMask,
    AttentionOperands,
    AttentionScores,
    CacheUpdateDescriptor,
    RotaryEmbeddingDescriptor,
)

_SCORES_AT_ONCE = 1 << 22
_ARITHMETIC = {AttentionMask.ADD: np.add, AttentionMask.SUBTRACT: np.subtract, AttentionMask.MULTIPLY: np.multiply}


def _check_range(integers: Array, least: int, most: int, what: str) -> None:
    if (outside := integers[(integers < least) | (integers > most)]).size:
        raise InvalidArgumentError(f"{what} is out of range: it must be from {least} to {most}, not {outside[0]}")


@implements(AttentionDescriptor, reads=real)
def attention(node: Node[AttentionDescriptor], *inputs: Array) -> list[Array]:
    descriptor, given = node.descriptor, node.descriptor.operands(inputs)
    shape = (*given.queries.shape[:-1], given.keys.shape[-2])
    if given.key_counts is not None:
        _check_range(given.key_counts, 0, shape[-1], "a count of keys")
    given = given._replace(keys=_for_each_head(given.keys, shape), values=_for_each_head(given.values, shape))
    shapes = descriptor.output_shapes([each.shape for each in inputs])
    outputs = [np.empty(each, given.queries.dtype) for each in shapes]
    height = max(_SCORES_AT_ONCE * shape[-2] // max(math.prod(shape), 1), 1)
    for first in range(0, shape[-2], height):
        rows = np.s_[..., first : first + height, :]
        masks = [(kind, np.broadcast_to(mask, shape)[rows]) for kind, mask in given.masks]
        results = _attend(descriptor, given._replace(queries=given.queries[rows], masks=masks), first)
        for output, result in zip(outputs, results, strict=False):
            output[rows] = result
    return outputs


def _for_each_head(x: Array, scores: tuple[int, ...]) -> Array:
    return x if x.ndim == 2 or x.shape[-3] in (1, scores[-3]) else x.repeat(scores[-3] // x.shape[-3], -3)


def _reach(descriptor: AttentionDescriptor, band: AttentionOperands[Array], first: int) -> Any:
    """Whether each query of a band reaches each key."""
    keys = np.arange(band.keys.shape[-2])
    positions = descriptor.first_position + first + np.arange(band.queries.shape[-2], dtype=np.int64)[:, None]
    reaches = np.ones((len(positions), len(keys)), bool)
    if band.key_counts is not None:
        counts = band.key_counts.astype(np.int64)[..., None, None]
        positions, reaches = positions + counts, reaches & (keys < counts)
    if descriptor.keys_before >= 0:
        reaches = reaches & (positions - keys <= min(descriptor.keys_before, 2**62))
    if descriptor.keys_after >= 0:
        reaches = reaches & (keys - positions <= min(descriptor.keys_after, 2**62))
    return reaches


def _attend(descriptor: AttentionDescriptor, band: AttentionOperands[Array], first: int) -> tuple[Array, Array | None]:
    scale, cap, reaches = float(descriptor.scale), float(descriptor.softcap), _reach(descriptor, band, first)
    early, late = (scale, 1.0) if abs(scale) <= 1 else (1.0, scale)  # so that neither order overflows
    scaled = (band.queries * early) @ band.keys.swapaxes(-1, -2) * late
    masked = capped = cap * np.tanh(scaled / cap) if cap > 0 else scaled
    for kind, mask in band.masks:
        if kind.is_boolean:
            masked = np.where((mask != 0) == (kind is AttentionMask.KEEP), masked, float(descriptor.fill))
        else:
            masked = _ARITHMETIC[kind](masked, mask)
    masked = np.where(reaches, masked, -np.inf)
    largest = masked.max(-1, keepdims=True, initial=-np.inf)
    powers = np.exp((masked - largest) * float(descriptor.beta))
    weights = powers / powers.sum(-1, keepdims=True)
    is_zero = (descriptor.zeroes_blind_rows & (largest == -np.inf)) | (descriptor.zeroes_nan_rows & np.isnan(weights))
    weights = np.where(is_zero | ~reaches, 0, weights)
    stages = dict(zip(AttentionScores, (None, scaled, capped, masked, weights), strict=True))
    return _mixed(weights, band.values, reaches), stages[descriptor.scores_output]


def _mixed(weights: Array, values: Array, reaches: Array) -> Any:
    if reaches.all() or np.isfinite(values).all():
        return weights @ values
    # A weight of zero would not keep out a NaN that is beyond a query's reach.
    rows = [
        weights[..., row, None, :] @ np.where(reaches[..., row, :, None], values, 0) for row in range(weights.shape[-2])
    ]
    return np.concatenate(rows, -2)


@implements(RotaryEmbeddingDescriptor, reads=real)
def rotary_embedding(
    node: Node[RotaryEmbeddingDescriptor], x: Array, cosines: Array, sines: Array, positions: Array | None = None
) -> Array:
    if positions is not None:
        _check_range(positions, 0, len(cosines) - 1, "a position")
        cosines, sines = cosines[positions], sines[positions]
    width = node.descriptor.width or x.shape[-1]
    halves, neighbours = (np.s_[: width // 2], np.s_[width // 2 : width]), (np.s_[0:width:2], np.s_[1:width:2])
    rows = np.broadcast_shapes(x.shape[:-1], cosines.shape[:-1], sines.shape[:-1])
    members, result = (
        neighbours if node.descriptor.interleaved else halves,
        np.broadcast_to(x, (*rows, x.shape[-1])).copy(),
    )
    for own, other, sign in ((*members, -1), (*members[::-1], 1)):
        columns = own if cosines.shape[-1] == width else np.s_[:]
        result[..., own] = x[..., own] * cosines[..., columns] + sign * x[..., other] * sines[..., columns]
    return result


@implements(CacheUpdateDescriptor, reads=real)
def cache_update(node: Node[CacheUpdateDescriptor], past: Array, new: Array, lengths: Array) -> Array:
    (batch, heads, added, depth), size = new.shape, node.descriptor.size
    _check_range(lengths, 1, min(size, past.shape[2] + added), "a sequence's length")
    cache = np.zeros((batch, heads, size, depth), new.dtype)
    for sequence, length in enumerate(lengths.tolist()):
        kept = max(length - added, 0)
        cache[sequence, :, :kept] = past[sequence, :, :kept]
        cache[sequence, :, kept : kept + added] = new[sequence]
    return cache
