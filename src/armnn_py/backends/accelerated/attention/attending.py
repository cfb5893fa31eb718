"""Plans the kernel that scores keys, weighs them and mixes the values, a band of queries at a time."""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted
from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.matrices import stack_output, with_contiguous_rows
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
from armnn_py.sizes.substitution import presumed

_CYCLES_PER_VECTOR_OF_SCORES = 14
_LINE_FLOATS, _LONG = 16, 1024
_FARTHEST = 2**31 - 1
# A token has this many units for threads to share, unless they would have too few keys or too many.
_UNITS_OF_A_TOKEN, _FEWEST_KEYS, _MOST_KEYS = 4, 64, 512


class _Limits(NamedTuple):
    thin_rows: int
    band_rows: int
    workspace_bytes: int
    partial_header_bytes: int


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


def _contiguous_along_either_axis(planner: Planner, view: View) -> View:
    is_contiguous = any(provably_equal(stride, view.dtype.itemsize) for stride in view.strides[-2:])
    return view if is_contiguous else compact(planner, view)


def _pitch(items: int) -> int:
    """Has a vector to spare, and is an odd number of cache lines so that a tile's rows fall into different sets."""
    return round_up(items, 2 * _LINE_FLOATS) + _LINE_FLOATS


class _Units(NamedTuple):
    """How the work is cut, as `attention_args` explains. No result may depend on the threads, so neither does this."""

    total: int
    bands: int
    group: int
    interleaved: int
    chunks: int


def _cut(stacks: _Stacks, keys: View, key_counts: View | None, limits: _Limits, *, gives_weights: bool) -> _Units:
    heads, (shared, group) = math.prod(stacks.shape), stacks.shape[-2:]
    if key_counts and not is_one(math.prod(key_counts.shape[-1:])):  # each head has keys of its own
        shared = group = 1
    elif is_one(shared) or presumed(keys.strides[-3], _LONG) > presumed(keys.strides[-2], _LONG):
        shared = 1
    bands, chunks = ceil_div(group, limits.thin_rows), 1
    whole_units = heads // (shared * group) * bands
    if not gives_weights:
        wanted = larger(ceil_div(keys.shape[-2], _MOST_KEYS), _UNITS_OF_A_TOKEN)
        chunks = smaller(ceil_div(wanted, whole_units), ceil_div(keys.shape[-2], _FEWEST_KEYS))
    of_token = _Units(whole_units * chunks, bands, group, shared, chunks)
    bands = ceil_div(stacks.rows, limits.band_rows)
    of_many = _Units(heads * bands, bands, group, 1, 1)
    return _Units._make(if_less(stacks.rows, 2, *choices) for choices in zip(of_token, of_many, strict=True))


def add_attention(planner: Planner, layer: Layer[AttentionDescriptor]) -> None:
    inputs = [planner.tensor(slot) for slot in layer.inputs]
    outputs = [stack_output(planner, layer.output), *map(planner.output, layer.outputs[1:])]
    if not (layer.descriptor.sums_in_float32 and outputs[0].dtype == np.float16):
        _add_step(planner, layer, inputs, outputs)
        return
    # Only a few queries are summed in float32 whatever their type. For many, widening the operands costs little.
    for are_few in planner.cases(outputs[0].shape[-2], _limits(planner.target).thin_rows + 1):
        if are_few:
            _add_step(planner, layer, inputs, outputs)
            continue
        half, wide = layer.output.info, [planner.temporary(view.shape, np.float32) for view in outputs]
        _add_step(
            planner, layer, [converted(planner, x, half, FLOAT32) if x.dtype == np.float16 else x for x in inputs], wide
        )
        for result, output in zip(wide, outputs, strict=True):
            convert(planner, result, FLOAT32, output, half)


def _add_step(planner: Planner, layer: Layer[AttentionDescriptor], inputs: list[View], outputs: list[View]) -> None:
    descriptor = layer.descriptor
    queries, keys, values, masks, key_counts = descriptor.operands(inputs)
    depth, (count, width) = queries.shape[-1], values.shape[-2:]
    tiles, limits = tiles_of(planner.target, f"f{8 * queries.dtype.itemsize}"), _limits(planner.target)
    if descriptor.keys_after >= 0 or descriptor.keys_before >= 0:  # a lower band leaves more keys out of its reach
        limits = limits._replace(band_rows=limits.band_rows // 2)
    stacks, all_rows = _Stacks(queries.shape, shared_heads(layer) or 1), math.prod(queries.shape[:-1])
    units = _cut(stacks, keys, key_counts, limits, gives_weights=len(outputs) > 1)
    packs, thin_rows = if_less(limits.thin_rows, stacks.rows, 1, 0), limits.thin_rows * units.interleaved
    band_rows = larger(smaller(stacks.rows, limits.band_rows), thin_rows)
    heads, is_chunked = math.prod(stacks.shape), if_less(1, units.chunks, 1, 0)
    partials = planner.temporary(
        (larger(is_chunked * heads * units.chunks, 1), limits.partial_header_bytes + 4 * width), np.uint8
    )
    score_pitch = _pitch(ceil_div(count, units.chunks))
    ending: dict[str, Any] = {
        "output": stacks.per_query(outputs[0], width),
        "partials": None if provably_equal(is_chunked, 0) else partials,
        "chunks": units.chunks,
        "width": width,
        "beta": descriptor.beta,
        "zeroes_blind_rows": descriptor.zeroes_blind_rows,
        "zeroes_nan_rows": descriptor.zeroes_nan_rows,
    }

    def mask_arguments(mask: View) -> dict[str, Any]:
        rows = mask.broadcast_to((*mask.shape[:-1], count))
        return stacks.per_query(with_contiguous_rows(planner, rows), count)

    if key_counts:
        key_counts = key_counts._replace(shape=(*key_counts.shape, 1, 1), strides=(*key_counts.strides, 0, 0))
    scratch, scales_queries = Scratch(), abs(descriptor.scale) <= 1  # so that neither order overflows
    scratch.take(limits.workspace_bytes)
    weighing = count * 4 / planner.target.vector_bytes * _CYCLES_PER_VECTOR_OF_SCORES
    planner.step(
        f"attention_{tiles.precision}",
        units.total,
        tiles.cycles(all_rows, count, depth) + all_rows * weighing + tiles.cycles(all_rows, width, count),
        macs=all_rows * count * (depth + width),
        complaint=f"{layer}: a count of keys is out of range: it is negative, or there are not so many",
        queries=stacks.per_query(with_contiguous_rows(planner, queries), depth),
        keys=stacks.per_key(_contiguous_along_either_axis(planner, keys)),
        values=stacks.per_key(_contiguous_along_either_axis(planner, values)),
        weights=stacks.per_query(outputs[1], count) if outputs[1:] else None,
        key_counts=key_counts and stacks.per_query(key_counts, 1),
        count_bytes=key_counts and key_counts.dtype.itemsize,
        masks=[mask_arguments(mask) for _, mask in masks],
        mask_kinds=[shared_enum("mask_kind")[kind] for kind, _ in masks],
        mask_count=len(masks),
        rows=stacks.rows,
        bands=units.bands,
        group=units.group,
        interleaved=units.interleaved,
        key_count=count,
        depth=depth,
        first_position=descriptor.first_position,
        keys_before=smaller(descriptor.keys_before, _FARTHEST),
        keys_after=smaller(descriptor.keys_after, _FARTHEST),
        query_scale=descriptor.scale if scales_queries else 1,
        score_scale=1 if scales_queries else descriptor.scale,
        softcap=descriptor.softcap,
        fill=descriptor.fill,
        query_pitch=_pitch(depth),
        score_pitch=score_pitch,
        sum_pitch=_pitch(width),
        queries_at=scratch.take(band_rows * _pitch(depth) * 4),
        floats_at=scratch.take(thin_rows * score_pitch * 4),
        sums_at=scratch.take(thin_rows * _pitch(width) * 4),
        scores_at=scratch.take(packs * band_rows * score_pitch * tiles.operand_bytes),
        keys_at=scratch.take(packs * tiles.packed_bytes(count, depth)),
        values_at=scratch.take(packs * tiles.packed_bytes(width, count)),
        scratch=scratch.size,
        **ending,
    )
    if ending["partials"]:
        planner.step(
            f"join_chunks_{tiles.precision}", is_chunked * heads, heads * width, scratch=4 * units.chunks, **ending
        )
