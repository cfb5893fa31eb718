"""Plans the kernel that scores keys, weighs them and mixes the values, a band of queries at a time."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.matrices import stack_arguments, stack_output, with_contiguous_rows
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import run_now
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Layer, Shape
from armnn_py.integers import ceil_div, round_up
from armnn_py.layers.attention import AttentionDescriptor

_CYCLES_PER_VECTOR_OF_SCORES = 14
_LINE_FLOATS = 16
_FARTHEST = 2**31 - 1


class _Limits(NamedTuple):
    thin_rows: int
    band_rows: int
    workspace_bytes: int


@cache
def _limits(target: Target) -> _Limits:
    facts = np.zeros(len(_Limits._fields), np.intp)
    run_now(target, 1, "describe_attention_f32", 1, 0, facts=facts)
    return _Limits._make(facts.tolist())


class _Stacks:
    """Views every operand as [..., shared head, query head, row, column].

    The single queries of heads that share their keys become the rows of one matrix, so that the keys are read once.
    """

    def __init__(self, queries: Shape, shared_heads: int) -> None:
        *self._batch, heads = queries[:-2] or (1,)
        self.has_one_query = queries[-2] == 1
        self._heads, self._length = (shared_heads, heads // shared_heads), queries[-2]
        self.shape = (*self._batch, *self._heads[: 1 if self.has_one_query else 2])
        self.rows = self._heads[1] if self.has_one_query else self._length

    def per_query(self, view: View, columns: int) -> dict[str, Any]:
        shared, group = self._heads
        view = view.broadcast_to((*self._batch, shared * group, self._length, columns))
        *outer, head, row, column = view.strides
        strides = (*outer, head * group, head, *(() if self.has_one_query else (row,)), column)
        return stack_arguments(view._replace(shape=(*self.shape, self.rows, columns), strides=strides), self.shape)

    def per_key(self, view: View) -> dict[str, Any]:
        if not self.has_one_query:
            view = view._replace(shape=_before_rows(view.shape, 1), strides=_before_rows(view.strides, 0))
        return stack_arguments(view, self.shape)


def _before_rows(axes: Shape, new: int) -> Shape:
    return (*axes[:-2], new, *axes[-2:])


def shared_heads(layer: Layer[AttentionDescriptor]) -> int | None:
    """How many heads the keys and values have, unless they differ other than by broadcasting."""
    keys, values = (math.prod(slot.shape[-3:-2]) for slot in layer.inputs[1:3])
    return values if keys in (values, 1) else keys if values == 1 else None


def _contiguous_along_either_axis(plan: Planner, view: View) -> View:
    return view if view.dtype.itemsize in view.strides[:-3:-1] else compact(plan, view)


def _pitch(items: int) -> int:
    """Has a vector to spare, and is an odd number of cache lines so that a tile's rows fall into different sets."""
    return round_up(items, 2 * _LINE_FLOATS) + _LINE_FLOATS


def add_attention(plan: Planner, layer: Layer[AttentionDescriptor]) -> None:
    descriptor = layer.descriptor
    queries, keys, values, masks, key_counts = descriptor.operands([plan.tensor(slot) for slot in layer.inputs])
    depth, (count, width) = queries.shape[-1], values.shape[-2:]
    tiles, limits = tiles_of(plan.target, precision_of(layer.output.info) or ""), _limits(plan.target)
    stacks = _Stacks(queries.shape, shared_heads(layer) or 1)
    packs, all_rows = not stacks.has_one_query, math.prod(queries.shape[:-1])
    band_rows = limits.band_rows if packs else limits.thin_rows
    bands = ceil_div(stacks.rows, band_rows)

    def mask_arguments(mask: View) -> dict[str, Any]:
        rows = mask.broadcast_to((*mask.shape[:-1], count))
        return stacks.per_query(with_contiguous_rows(plan, rows), count)

    if key_counts:
        key_counts = key_counts._replace(shape=(*key_counts.shape, 1, 1), strides=(*key_counts.strides, 0, 0))
    scratch, scales_queries = Scratch(), abs(descriptor.scale) <= 1  # so that neither order overflows
    scratch.take(limits.workspace_bytes)
    weighing = count * 4 / plan.target.vector_bytes * _CYCLES_PER_VECTOR_OF_SCORES
    plan.step(
        f"attention_{tiles.precision}",
        math.prod(stacks.shape) * bands,
        tiles.cycles(all_rows, count, depth) + all_rows * weighing + tiles.cycles(all_rows, width, count),
        macs=all_rows * count * (depth + width),
        complaint=f"{layer}: a count of keys is out of range: it is negative, or there are not so many",
        queries=stacks.per_query(with_contiguous_rows(plan, queries), depth),
        keys=stacks.per_key(_contiguous_along_either_axis(plan, keys)),
        values=stacks.per_key(_contiguous_along_either_axis(plan, values)),
        output=stacks.per_query(stack_output(plan, layer.output), width),
        weights=stacks.per_query(plan.output(layer.outputs[1]), count) if layer.outputs[1:] else None,
        key_counts=key_counts and stacks.per_query(key_counts, 1),
        count_bytes=key_counts and key_counts.dtype.itemsize,
        masks=[mask_arguments(mask) for _, mask in masks],
        mask_kinds=[shared_enum("mask_kind")[kind] for kind, _ in masks],
        mask_count=len(masks),
        rows=stacks.rows,
        bands=bands,
        key_count=count,
        depth=depth,
        width=width,
        first_position=descriptor.first_position,
        position_step=int(packs),
        keys_before=min(descriptor.keys_before, _FARTHEST),
        keys_after=min(descriptor.keys_after, _FARTHEST),
        query_scale=descriptor.scale if scales_queries else 1,
        score_scale=1 if scales_queries else descriptor.scale,
        softcap=descriptor.softcap,
        fill=descriptor.fill,
        beta=descriptor.beta,
        zeroes_blind_rows=descriptor.zeroes_blind_rows,
        zeroes_nan_rows=descriptor.zeroes_nan_rows,
        packs=packs,
        query_pitch=_pitch(depth),
        score_pitch=_pitch(count),
        sum_pitch=_pitch(width),
        queries_at=scratch.take(band_rows * _pitch(depth) * 4),
        floats_at=scratch.take(limits.thin_rows * _pitch(count) * 4),
        sums_at=scratch.take(limits.thin_rows * _pitch(width) * 4),
        scores_at=scratch.take(packs * band_rows * _pitch(count) * tiles.operand_bytes),
        keys_at=scratch.take(packs * tiles.packed_bytes(count, depth)),
        values_at=scratch.take(packs * tiles.packed_bytes(width, count)),
        scratch=scratch.size,
    )
