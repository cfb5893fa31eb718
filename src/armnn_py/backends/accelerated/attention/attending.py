"""Plans the kernel that scores keys, weighs them and mixes the values, a band of queries at a time."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.matrices import stack_arguments, stack_output, with_contiguous_rows
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import run_now
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Layer, Shape
from armnn_py.integers import ceil_div, round_up
from armnn_py.layers.attention import AttentionDescriptor
from armnn_py.sizes import if_less, is_one, larger, provably_equal, smaller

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
    """Views every operand as [..., shared head, query head, row, column]."""

    def __init__(self, queries: Shape, shared_heads: int) -> None:
        *self._batch, heads = queries[:-2] or (1,)
        self.rows, self.group = queries[-2], heads // shared_heads
        self.shape = (*self._batch, shared_heads, self.group)

    def per_query(self, view: View, columns: int) -> dict[str, Any]:
        view = view.broadcast_to((*self._batch, self.shape[-2] * self.group, self.rows, columns))
        *outer, head, row, column = view.strides
        strides = (*outer, head * self.group, head, row, column)
        return stack_arguments(view._replace(shape=(*self.shape, self.rows, columns), strides=strides), self.shape)

    def per_key(self, view: View) -> dict[str, Any]:
        view = view._replace(shape=_before_rows(view.shape, 1), strides=_before_rows(view.strides, 0))
        return stack_arguments(view, self.shape)


def _before_rows(axes: Shape, new: int) -> Shape:
    return (*axes[:-2], new, *axes[-2:])


def shared_heads(layer: Layer[AttentionDescriptor]) -> int | None:
    """How many heads the keys and values have, unless they differ other than by broadcasting."""
    keys, values = (math.prod(slot.shape[-3:-2]) for slot in layer.inputs[1:3])
    return values if keys in (values, 1) else keys if values == 1 else None


def _contiguous_along_either_axis(plan: Planner, view: View) -> View:
    is_contiguous = any(provably_equal(stride, view.dtype.itemsize) for stride in view.strides[-2:])
    return view if is_contiguous else compact(plan, view)


def _pitch(items: int) -> int:
    """Has a vector to spare, and is an odd number of cache lines so that a tile's rows fall into different sets."""
    return round_up(items, 2 * _LINE_FLOATS) + _LINE_FLOATS


def add_attention(plan: Planner, layer: Layer[AttentionDescriptor]) -> None:
    inputs = [plan.tensor(slot) for slot in layer.inputs]
    outputs = [stack_output(plan, layer.output), *map(plan.output, layer.outputs[1:])]
    if not (layer.descriptor.sums_in_float32 and outputs[0].dtype == np.float16):
        _add_step(plan, layer, inputs, outputs)
        return
    # Only a few queries are summed in float32 whatever their type. For many, widening the operands costs little.
    for are_few in plan.cases(outputs[0].shape[-2], _limits(plan.target).thin_rows + 1):
        if are_few:
            _add_step(plan, layer, inputs, outputs)
            continue
        half, wide = layer.output.info, [plan.temporary(view.shape, np.float32) for view in outputs]
        _add_step(
            plan, layer, [converted(plan, x, half, FLOAT32) if x.dtype == np.float16 else x for x in inputs], wide
        )
        for result, output in zip(wide, outputs, strict=True):
            convert(plan, result, FLOAT32, output, half)


def _add_step(plan: Planner, layer: Layer[AttentionDescriptor], inputs: list[View], outputs: list[View]) -> None:
    descriptor = layer.descriptor
    queries, keys, values, masks, key_counts = descriptor.operands(inputs)
    depth, (count, width) = queries.shape[-1], values.shape[-2:]
    tiles, limits = tiles_of(plan.target, f"f{8 * queries.dtype.itemsize}"), _limits(plan.target)
    stacks, all_rows = _Stacks(queries.shape, shared_heads(layer) or 1), math.prod(queries.shape[:-1])
    group = stacks.group if not key_counts or is_one(math.prod(key_counts.shape[-1:])) else 1
    bands = if_less(stacks.rows, 2, ceil_div(group, limits.thin_rows), ceil_div(stacks.rows, limits.band_rows))
    packs, matrices = if_less(limits.thin_rows, stacks.rows, 1, 0), math.prod(stacks.shape)
    band_rows = larger(smaller(stacks.rows, limits.band_rows), limits.thin_rows)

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
        if_less(stacks.rows, 2, matrices // group, matrices) * bands,
        tiles.cycles(all_rows, count, depth) + all_rows * weighing + tiles.cycles(all_rows, width, count),
        macs=all_rows * count * (depth + width),
        complaint=f"{layer}: a count of keys is out of range: it is negative, or there are not so many",
        queries=stacks.per_query(with_contiguous_rows(plan, queries), depth),
        keys=stacks.per_key(_contiguous_along_either_axis(plan, keys)),
        values=stacks.per_key(_contiguous_along_either_axis(plan, values)),
        output=stacks.per_query(outputs[0], width),
        weights=stacks.per_query(outputs[1], count) if outputs[1:] else None,
        key_counts=key_counts and stacks.per_query(key_counts, 1),
        count_bytes=key_counts and key_counts.dtype.itemsize,
        masks=[mask_arguments(mask) for _, mask in masks],
        mask_kinds=[shared_enum("mask_kind")[kind] for kind, _ in masks],
        mask_count=len(masks),
        rows=stacks.rows,
        group=group,
        bands=bands,
        key_count=count,
        depth=depth,
        width=width,
        first_position=descriptor.first_position,
        keys_before=smaller(descriptor.keys_before, _FARTHEST),
        keys_after=smaller(descriptor.keys_after, _FARTHEST),
        query_scale=descriptor.scale if scales_queries else 1,
        score_scale=1 if scales_queries else descriptor.scale,
        softcap=descriptor.softcap,
        fill=descriptor.fill,
        beta=descriptor.beta,
        zeroes_blind_rows=descriptor.zeroes_blind_rows,
        zeroes_nan_rows=descriptor.zeroes_nan_rows,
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
