"""Attention and rotary embeddings, spelt out in the layers that an exporter would otherwise have written."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.elementwise import ActivationFunction, LogicalBinaryDescriptor, LogicalBinaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import quotient, require


def split_heads(op: Builder, x: Slot, heads: int) -> Slot:
    """[batch, length, heads * size] as [batch, heads, length, size]."""
    if op.rank(x) == 4:
        return x
    require(op.rank(x) == 3 and heads > 0, f"{x.info} cannot be split into {heads} heads")
    batch, length, width = op.sizes(x)
    return op.move_axis(op.reshape(x, (batch, length, heads, quotient(width, heads, "the width"))), 2, 1)


def join_heads(op: Builder, x: Slot) -> Slot:
    return op.flatten(op.move_axis(x, 1, 2), 2, 4)


def _shared(op: Builder, x: Slot, heads: int) -> Slot:
    """Repeats each key or value head for the query heads that share it."""
    own = op.size(x, 1)
    require(own and heads % own == 0, f"{heads} query heads cannot share {own}")
    return x if own in (1, heads) else op.add(GatherDescriptor(1), x, op.over(op.positions(heads), heads // own))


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
    dtype, queries = query.info.dtype, split_heads(op, query, q_num_heads)
    keys, values = (
        op.concat([past, split_heads(op, new, kv_num_heads)], 2) if past else split_heads(op, new, kv_num_heads)
        for past, new in ((past_key, key), (past_value, value))
    )
    (_, heads, length, size), total = op.sizes(queries), op.sizes(keys)[2]
    # Float16 would overflow in the products, before they are scaled.
    wide = np.promote_types(dtype, np.float32)
    products = product(op, op.cast(queries, wide), op.cast(_shared(op, keys, heads), wide), transpose_b=True)
    raw = op.scaled(products, size**-0.5 if scale is None else scale)
    capped = op.activation(ActivationFunction.TANH, raw, softcap, 1 / softcap) if softcap > 0 else raw

    rows, columns, barred = op.positions(length, 1), op.positions(total), []
    if past_key:
        rows = op.plus(rows, op.size(past_key, 2))
    if key_counts:
        counts = op.reshape(key_counts, (-1, 1, 1, 1))
        barred.append(op.less(counts, op.plus(columns, 1)))
        rows = rows if past_key else op.plus(rows, op.minus(counts, length))
    if is_causal or right_window_size >= 0:
        barred.append(op.less(op.plus(rows, 0 if is_causal else right_window_size), columns))
    if left_window_size >= 0:
        barred.append(op.less(columns, op.minus(rows, left_window_size)))
    bias = _mask_as_bias(op, mask, total, wide) if mask else None
    if barred:
        either = functools.partial(op.add, LogicalBinaryDescriptor(LogicalBinaryOperation.LOGICAL_OR))
        bias = op.where(functools.reduce(either, barred), -math.inf, bias or op.constant(0, wide))
    biased = op.plus(capped, bias) if bias else capped

    precision = np.promote_types(element_type(softmax_precision), wide) if softmax_precision else wide
    weights = op.cast(op.add(SoftmaxDescriptor(), op.cast(biased, precision)), wide)
    result = product(op, weights, op.cast(_shared(op, values, heads), wide))
    if bias and (mask or key_counts or left_window_size >= 0):
        # A query that may see no key gets zeros. Doing that last leaves the usual pattern for backends to fuse.
        is_blind = op.equal(op.reduce(ReduceOperation.MAX, bias, [-1]), -math.inf)
        result, weights = op.where(is_blind, 0, result), op.where(is_blind, 0, weights)
    result = op.cast(result if op.rank(query) == 4 else join_heads(op, result), dtype)
    return [result, keys, values, op.cast((raw, capped, biased, weights)[qk_matmul_output_mode], dtype)]


def _mask_as_bias(op: Builder, mask: Slot, total: int, dtype: np.dtype[np.generic]) -> Slot:
    bias = op.where(mask, op.constant(0, dtype), -math.inf) if mask.info.dtype == bool else op.cast(mask, dtype)
    *others, stated = op.sizes(bias)
    return bias if stated >= total else op.concat([bias, op.filled((*others, total - stated), -math.inf, dtype)], -1)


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
    heads = split_heads(op, x, num_heads)
    size = op.sizes(heads)[3]
    width = rotary_embedding_dim or size
    require(0 < width <= size and width % 2 == 0, f"{width} of a head's {size} values cannot be rotated in pairs")
    cos, sin = (
        op.unsqueeze(op.add(GatherDescriptor(0), table, positions) if positions else table, [1])
        for table in (cosines, sines)
    )
    if interleaved:
        first, second = op.part(heads, 3, 0, width, 2), op.part(heads, 3, 1, width, 2)
    else:
        first, second = op.part(heads, 3, 0, width // 2), op.part(heads, 3, width // 2, width)
    parts = [
        op.minus(op.times(cos, first), op.times(sin, second)),
        op.plus(op.times(sin, first), op.times(cos, second)),
    ]
    if interleaved:
        parts = [op.flatten(op.add(StackDescriptor(4), *parts), 3, 5)]
    result = op.concat(parts if width == size else [*parts, op.part(heads, 3, width, None)], 3)
    return result if op.rank(x) == 4 else join_heads(op, result)
