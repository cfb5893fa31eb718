"""ONNX's attention and rotary embedding, and what they share with ONNX Runtime's."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.attention import AttentionDescriptor, AttentionMask, AttentionScores, RotaryEmbeddingDescriptor
from armnn_py.layers.shapes import quotient, require

_SCORES = (AttentionScores.SCALED, AttentionScores.CAPPED, AttentionScores.MASKED, AttentionScores.WEIGHTS)


def split_heads(op: Builder, x: Slot, heads: int) -> Slot:
    """[batch, length, heads * size] as [batch, heads, length, size]."""
    if op.rank(x) == 4:
        return x
    require(op.rank(x) == 3 and heads > 0, f"{x.info} cannot be split into {heads} heads")
    batch, length, width = op.sizes(x)
    return op.move_axis(op.reshape(x, (batch, length, heads, quotient(width, heads, "the width"))), 2, 1)


def join_heads(op: Builder, x: Slot) -> Slot:
    return op.flatten(op.move_axis(x, 1, 2), 2, 4)


def after_past(op: Builder, pasts: Sequence[Slot | None], *new: Slot) -> list[Slot]:
    require(all(pasts) or not any(pasts), "the past needs both keys and values")
    return [op.concat([past, rows], 2) if past else rows for past, rows in zip(pasts, new, strict=True)]


def as_wide_as(op: Builder, mask: Slot, keys: int) -> Slot:
    """Pads a mask that is shorter than the keys, so that it bars the rest."""
    (*others, stated), dtype = op.sizes(mask), mask.info.dtype
    barrier = False if dtype.kind == "b" else -math.inf
    return mask if stated >= keys else op.concat([mask, op.filled((*others, keys - stated), barrier, dtype)], -1)


def attend(op: Builder, descriptor: AttentionDescriptor, *inputs: Slot, in_float64: bool = False) -> list[Slot]:
    """Computes in at least float32."""
    if not in_float64:
        return op.add_many(descriptor.replace(sums_in_float32=True), *inputs)
    widened = [op.cast(x, np.float64) if x.info.dtype.kind == "f" else x for x in inputs]
    return [op.cast(result, inputs[0].info.dtype) for result in op.add_many(descriptor, *widened)]


def rotated(
    op: Builder, x: Slot, cosines: Slot, sines: Slot, positions: Slot | None, width: int, interleaved: bool
) -> Slot:
    columns = op.size(cosines, -1)
    require(2 * columns == (width or op.size(x, -1)), f"tables of {columns} columns do not suit heads of {x.info}")
    descriptor = RotaryEmbeddingDescriptor(width, interleaved, positions_enabled=bool(positions))
    return op.add(descriptor, x, cosines, sines, *([positions] if positions else []))


def _outline(op: Builder) -> Sequence[TensorInfo]:
    query, value = op.first.info, (op.input(2) or op.first).info
    shape = query.shape and (*query.shape[:-1], OPEN)
    return [query.with_shape(shape), *(info.with_shape([OPEN] * 4) for info in (query, value, query))]


@operator("Attention", outline=_outline)
def attention(
    op: Builder,
    query: Slot,
    key: Slot,
    value: Slot,
    mask: Slot | None = None,
    past_key: Slot | None = None,
    past_value: Slot | None = None,
    key_counts: Slot | None = None,
    *,
    is_causal: bool = False,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    qk_matmul_output_mode: Literal[0, 1, 2, 3] = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int | None = None,
) -> list[Slot]:
    queries = split_heads(op, query, q_num_heads)
    new = [split_heads(op, each, kv_num_heads) for each in (key, value)]
    keys, values = after_past(op, (past_key, past_value), *new)
    (_, _, length, size), total = op.sizes(queries), op.sizes(keys)[2]
    require(not (past_key and key_counts), "a past cannot be combined with counts of keys")
    operands = []
    if mask:
        operands.append(as_wide_as(op, mask if mask.info.dtype == bool else op.cast(mask, query.info.dtype), total))
    if key_counts:
        operands.append(op.reshape(key_counts, (-1, 1)))
    descriptor = AttentionDescriptor(
        size**-0.5 if scale is None else scale,
        softcap,
        masks=(AttentionMask.KEEP if mask.info.dtype == bool else AttentionMask.ADD,) if mask else (),
        first_position=op.size(past_key, 2) if past_key else -length if key_counts else 0,
        keys_before=max(left_window_size, -1),
        keys_after=0 if is_causal else max(right_window_size, -1),
        key_counts_enabled=bool(key_counts),
        zeroes_blind_rows=True,
        scores_output=_SCORES[qk_matmul_output_mode] if op.wants(3) else AttentionScores.NONE,
    )
    in_float64 = bool(softmax_precision) and element_type(softmax_precision or 0) == np.float64
    result, *scores = attend(op, descriptor, queries, keys, values, *operands, in_float64=in_float64)
    return [result if op.rank(query) == 4 else join_heads(op, result), keys, values, *scores]


@operator("RotaryEmbedding", outline=same_shape)
def rotary_embedding(
    op: Builder,
    x: Slot,
    cosines: Slot,
    sines: Slot,
    positions: Slot | None = None,
    *,
    interleaved: bool = False,
    num_heads: int = 0,
    rotary_embedding_dim: int = 0,
) -> Slot:
    if positions:
        positions = op.unsqueeze(positions, [1])
    else:
        cosines, sines = op.unsqueeze(cosines, [1]), op.unsqueeze(sines, [1])
    result = rotated(op, split_heads(op, x, num_heads), cosines, sines, positions, rotary_embedding_dim, interleaved)
    return result if op.rank(x) == 4 else join_heads(op, result)
