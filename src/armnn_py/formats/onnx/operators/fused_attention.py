"""ONNX Runtime's own operators for attention and rotary embeddings."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from armnn_py.errors import LayerValidationError, UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.attention import after_past, as_wide_as, attend, join_heads, rotated, split_heads
from armnn_py.formats.onnx.operators.integer import matmul_integer_to_float
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.normalization import rms_normalization
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.attention import AttentionDescriptor, AttentionMask, AttentionScores, CacheUpdateDescriptor
from armnn_py.layers.counting import add_integers
from armnn_py.layers.shapes import quotient, require
from armnn_py.sizes import is_one, larger, provably_equal


def _outline(op: Builder) -> Sequence[TensorInfo]:
    dtype, shape = (op.input(2) or op.first).info.dtype, op.first.info.shape or (OPEN, OPEN)
    rank = 4 if op.operator.endswith(("MultiHeadAttention", "GroupQueryAttention")) else 5
    return [TensorInfo((*shape[:2], OPEN), dtype), *[TensorInfo([OPEN] * rank, dtype)] * 3]


def _visible_keys(op: Builder, mask: Slot, batch: int, total: int) -> Slot:
    """The mask marks keys with ones, or lists where each sequence ends and then, perhaps, where each starts."""
    if op.rank(mask) in (2, 3):
        return op.less(0, op.reshape(mask, (batch, 1, -1, total)))
    if op.rank(mask) != 1 or op.size(mask, 0) == 3 * batch + 2:
        raise UnsupportedError(f"a mask of shape {list(mask.shape)}")
    require(op.size(mask, 0) in (batch, 2 * batch), f"the mask {mask.info} is not for a batch of {batch}")
    is_before = op.less(op.positions(total), op.cast(op.reshape(mask, (-1, batch, 1, 1, 1)), np.int64))
    if op.size(mask, 0) == batch:
        return op.pick(is_before, 0, 0)
    return op.where(op.pick(is_before, 0, 1), False, op.pick(is_before, 0, 0))


def _thirds(op: Builder, x: Slot, widths: Ints) -> list[Slot]:
    widths = widths or (quotient(op.size(x, -1), 3, "the width"),) * 3
    require(len(widths) == 3 and sum(widths) == op.size(x, -1), f"{list(widths)} are not three parts of {x.info}")
    return [op.part(x, -1, sum(widths[:part]), sum(widths[: part + 1])) for part in range(3)]


def _attend(
    op: Builder,
    parts: Sequence[Slot],
    pasts: Sequence[Slot | None],
    heads: int,
    mask: Slot | None,
    bias: Slot | None,
    scale: float,
    penalty: float,
    is_causal: bool,
) -> list[Slot]:
    """The result, all the keys, all the values and, if wanted, the scores. A barred key's gets `penalty` added."""
    queries, keys, values = (split_heads(op, each, heads) for each in parts)
    keys, values = after_past(op, pasts, keys, values)
    (batch, _, length, size), total, dtype = op.sizes(queries), op.size(keys, 2), queries.info.dtype
    masks = [op.where(_visible_keys(op, mask, batch, total), op.constant(0, dtype), penalty)] if mask else []
    masks += [bias] if bias else []
    past = op.size(pasts[0], 2) if pasts[0] else 0
    descriptor = AttentionDescriptor(
        scale or size**-0.5,
        masks=(AttentionMask.ADD,) * len(masks),
        first_position=past,
        keys_after=0 if is_causal and (provably_equal(total, past + length) or length > 1) else -1,
        scores_output=AttentionScores.MASKED if op.wants(3) else AttentionScores.NONE,
    )
    result, *scores = attend(op, descriptor, queries, keys, values, *masks)
    return [join_heads(op, result), keys, values, *scores]


def _unstacked(op: Builder, past: Slot | None) -> list[Slot | None]:
    require(not past or (op.rank(past) == 5 and op.size(past, 0) == 2), "the past must be a stack of keys and values")
    return [past and op.pick(past, 0, part) for part in range(2)]


def _stacked(op: Builder, caches: Sequence[Slot]) -> Slot:
    """Stacks by a Concat, because its parts, unlike a Stack's, are computed in place."""
    return op.concat([op.unsqueeze(each, [0]) for each in caches], 0)


@operator("com.microsoft.Attention", outline=_outline)
def packed_attention(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None = None,
    mask: Slot | None = None,
    past: Slot | None = None,
    attention_bias: Slot | None = None,
    *,
    num_heads: int,
    do_rotary: Literal[0] = 0,
    mask_filter_value: float = -10000.0,
    past_present_share_buffer: Literal[0] = 0,
    qkv_hidden_sizes: Ints = (),
    scale: float = 0.0,
    unidirectional: bool = False,
) -> list[Slot]:
    parts, pasts = _thirds(op, product(op, x, weights, bias), qkv_hidden_sizes), _unstacked(op, past)
    result, *cache = _attend(
        op, parts, pasts, num_heads, mask, attention_bias, scale, mask_filter_value, unidirectional
    )
    return [result, _stacked(op, cache)] if op.wants(1) else [result]


@operator("com.microsoft.QAttention", outline=_outline)
def quantized_attention(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot,
    x_scale: Slot,
    w_scale: Slot,
    mask: Slot | None = None,
    x_zero: Slot | None = None,
    w_zero: Slot | None = None,
    past: Slot | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> list[Slot]:
    parts = _thirds(op, matmul_integer_to_float(op, x, weights, x_scale, w_scale, x_zero, w_zero, bias), ())
    pasts = _unstacked(op, past)
    result, *cache = _attend(op, parts, pasts, num_heads, mask, None, scale, mask_filter_value, unidirectional)
    return [result, _stacked(op, cache)] if op.wants(1) else [result]


@operator("com.microsoft.MultiHeadAttention", outline=_outline)
def multi_head_attention(
    op: Builder,
    query: Slot,
    key: Slot | None = None,
    value: Slot | None = None,
    bias: Slot | None = None,
    mask: Slot | None = None,
    attention_bias: Slot | None = None,
    past_key: Slot | None = None,
    past_value: Slot | None = None,
    past_length: Slot | None = None,
    beams: Slot | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> list[Slot]:
    if key is None or value is None:
        raise UnsupportedError("packed keys and values")
    if past_length or beams:
        raise UnsupportedError("a past that shares its buffer with the present")
    parts, pasts = [query, key, value], (past_key, past_value)
    if bias:
        width = op.size(query, -1)
        offsets = _thirds(op, bias, (width, width, op.size(bias, 0) - 2 * width))
        parts = [op.plus(x, offset) if op.rank(x) == 3 else x for x, offset in zip(parts, offsets, strict=True)]
    return _attend(op, parts, pasts, num_heads, mask, attention_bias, scale, mask_filter_value, unidirectional)


def _by_position(op: Builder, positions: Slot, length: int, *, are_first: bool) -> Slot:
    """Each token's position as [batch, 1, length], given those or each sequence's first."""
    if not are_first:
        return op.unsqueeze(positions, [1])
    firsts = op.reshape(positions, (-1, 1, 1))
    return firsts if is_one(length) else op.plus(op.cast(firsts, np.int64), op.positions(length))


@operator("com.microsoft.RotaryEmbedding", outline=same_shape)
def rotary_embedding(
    op: Builder,
    x: Slot,
    positions: Slot,
    cosines: Slot,
    sines: Slot,
    *,
    interleaved: bool = False,
    is_packed_batching: Literal[0] = 0,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
    scale: float = 1.0,
) -> Slot:
    if scale != 1:
        raise UnsupportedError("a scale")
    require(op.size(cosines, -1) > 0, "the tables are empty")
    heads = split_heads(op, x, num_heads or op.size(x, -1) // (2 * op.size(cosines, -1)))
    is_first = op.rank(positions) < 2
    require(not is_first or op.sizes(positions) in ((), (1,)), "the positions must be one number or a matrix")
    positions = _by_position(op, positions, op.size(heads, 2), are_first=is_first)
    result = rotated(op, heads, cosines, sines, positions, rotary_embedding_dim, interleaved)
    return result if op.rank(x) == 4 else join_heads(op, result)


@operator("com.microsoft.GroupQueryAttention", outline=_outline)
def group_query_attention(
    op: Builder,
    query: Slot,
    key: Slot | None,
    value: Slot | None,
    past_key: Slot | None,
    past_value: Slot | None,
    last_positions: Slot,
    total_length: int,
    cosines: Slot | None = None,
    sines: Slot | None = None,
    positions: Slot | None = None,
    bias: Slot | None = None,
    head_sink: Slot | None = None,
    key_scale: Slot | None = None,
    value_scale: Slot | None = None,
    query_gamma: Slot | None = None,
    key_gamma: Slot | None = None,
    *,
    num_heads: int,
    kv_num_heads: int,
    causal: bool = True,
    do_rotary: bool = False,
    k_quant_type: Literal["NONE"] = "NONE",
    local_window_size: int = -1,
    qk_norm_epsilon: float = 1e-6,
    qk_output: Literal[0] = 0,
    rotary_interleaved: bool = False,
    scale: float = 0.0,
    sliding_window_cache: Literal[0] = 0,
    smooth_softmax: Literal[-1, 0] = 0,
    softcap: float = 0.0,
    v_quant_type: Literal["NONE"] = "NONE",
) -> list[Slot]:
    if head_sink or key_scale or value_scale:
        raise UnsupportedError("a head sink" if head_sink else "a quantised cache")
    require(bool(past_key) == bool(past_value), "the past needs both keys and values")
    require(local_window_size == -1 or local_window_size > 0, "the local window must be positive")
    queries, keys, values = _grouped_heads(op, query, key, value, num_heads, kv_num_heads)
    batch, _, length, size = op.sizes(queries)
    require(total_length >= length, f"a total sequence length of {total_length} cannot hold {length} new tokens")
    lengths = op.plus(op.reshape(last_positions, (batch,)), 1)
    # A prompt that is padded on the right still starts at position 0.
    added = add_integers(op.network, [length], lengths.info.with_shape(()), op.name) if not is_one(length) else None
    counts = op.maximum(lengths, added) if added else lengths

    if query_gamma and key_gamma:
        queries = rms_normalization(op, queries, query_gamma, epsilon=qk_norm_epsilon)
        keys = rms_normalization(op, keys, key_gamma, epsilon=qk_norm_epsilon)
    require(bool(query_gamma) == bool(key_gamma), "both the queries and the keys must be normalised, or neither")
    if do_rotary:
        if cosines is None or sines is None:
            raise LayerValidationError("do_rotary needs the tables of cosines and sines")
        given = positions or (op.minus(counts, added) if added else last_positions)
        positions, width = _by_position(op, given, length, are_first=not positions), 2 * op.size(cosines, -1)
        queries, keys = (rotated(op, x, cosines, sines, positions, width, rotary_interleaved) for x in (queries, keys))

    rows = larger(total_length, op.size(past_key, 2) if past_key else 0)
    # Backends decline empty tensors. A cache that only holds the new rows keeps none of its past, so any will do.
    keys, values = (
        op.add(CacheUpdateDescriptor(rows), past or (new if rows == length else op.part(new, 2, 0, 0)), new, lengths)
        for past, new in ((past_key, keys), (past_value, values))
    )
    descriptor = AttentionDescriptor(
        scale or size**-0.5,
        softcap,
        masks=(AttentionMask.ADD,) if bias else (),
        first_position=-length,
        keys_before=max(local_window_size - 1, -1),
        keys_after=0 if causal else -1,
        key_counts_enabled=True,
    )
    masks = [as_wide_as(op, bias, rows)] if bias else []
    seen = op.reshape(counts if causal else lengths, (batch, 1))
    return [join_heads(op, attend(op, descriptor, queries, keys, values, *masks, seen)[0]), keys, values]


def _grouped_heads(
    op: Builder, query: Slot, key: Slot | None, value: Slot | None, heads: int, shared: int
) -> list[Slot]:
    """Queries, keys and values as [batch, heads, length, size]. The first input may hold all three."""
    require(op.rank(query) == 3 and min(heads, shared) > 0, f"{query.info} cannot be split into {heads} heads")
    if key and value:
        return [split_heads(op, query, heads), split_heads(op, key, shared), split_heads(op, value, shared)]
    require(not key and not value, "keys and values must both be given, or both be packed with the queries")
    packed, ends = split_heads(op, query, heads + 2 * shared), (0, heads, heads + shared, heads + 2 * shared)
    return [op.part(packed, 1, start, stop) for start, stop in pairwise(ends)]
