"""Recognises attention among the layers that exporters spell it in, and plans its kernel."""

from __future__ import annotations

import math
from enum import IntEnum
from typing import Any, NamedTuple

from armnn_py.backends.accelerated.gemm.tiles import Tiles, tiles_of
from armnn_py.backends.accelerated.matmul.matrices import stack_arguments, stack_output, swapped, with_contiguous_rows
from armnn_py.backends.accelerated.matmul.panels import packed_bytes
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch, scratch_pitch
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Descriptor, Layer, OutputSlot, Shape
from armnn_py.integers import ceil_div, even_part
from armnn_py.layers.elementwise import (
    ArithmeticBase,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    SelectDescriptor,
)
from armnn_py.layers.matmul import BatchMatMulDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor

_MOST_EDITS = 4
_FEWEST_ROWS, _MOST_ROWS = 24, 96  # per band
_CYCLES_PER_VECTOR_OF_SCORES = 14


class _Kind(IntEnum):
    """`score_edit` in matmul/weighing.c."""

    ADD = 0
    MULTIPLY = 1
    KEEP = 2
    DROP = 3


class _Edit(NamedTuple):
    kind: _Kind
    mask: OutputSlot
    value: float
    shape: Shape  # of the scores at this point
    factor: float = 1.0


class Attention(NamedTuple):
    """`chain` runs from the product that scores the keys to the product that mixes the values."""

    chain: list[Layer[Any]]
    edits: list[_Edit]
    beta: float
    clears_nan: bool


def find_attention(plan: Planner, scoring: Layer[BatchMatMulDescriptor]) -> Attention | None:
    """A product; scales, masks and reshapes of the stack, in any order; softmax; and another product."""
    if precision_of(scoring.output.info) not in ("f32", "f16") or not _is_plain_product(scoring):
        return None
    if scoring.output.shape[-2] == 1:  # a decoder's single query would not repay packing the keys
        return None
    chain: list[Layer[Any]] = [scoring]
    edits: list[_Edit] = []
    factor = 1.0
    while (layer := _next(plan, chain)) and not isinstance(layer.descriptor, SoftmaxDescriptor):
        if (scale := _scale(layer, chain[-1].output)) is not None:
            factor *= scale
        elif (edit := _edit(layer, chain[-1].output)) is not None and len(edits) < _MOST_EDITS:
            edits.append(edit._replace(factor=factor))
            factor = 1.0
        elif not isinstance(layer.descriptor, ReshapeDescriptor):
            return None
        if not 1e-30 < abs(factor) < 1e30:
            return None
        chain.append(layer)
    if layer is None or (layer.descriptor.axis + 1) % layer.output.info.rank:
        return None
    beta, guard = factor * layer.descriptor.beta, _nan_guard(plan, layer.output)
    chain += [layer, *guard]
    while (layer := _next(plan, chain)) and isinstance(layer.descriptor, ReshapeDescriptor):
        chain.append(layer)
    weights, mixing = chain[-1].output, plan.follower(chain[-1].output, BatchMatMulDescriptor)
    if mixing is None or mixing.inputs[0] is not weights or mixing.descriptor.transpose_x or not 0 < beta < 1e30:
        return None
    if not _is_plain_product(mixing) or mixing.output.shape[:-1] != weights.shape[:-1]:
        return None
    return Attention([*chain, mixing], edits, beta, bool(guard))


def _is_plain_product(layer: Layer[BatchMatMulDescriptor]) -> bool:
    alike = all(slot.info.same_type(layer.output.info) for slot in layer.inputs)
    return alike and not layer.descriptor.data_layout_x.channels_last


def _next(plan: Planner, chain: list[Layer[Any]]) -> Layer[Any] | None:
    """The only reader of the scores, if it gives as many matrices of the same kind."""
    scores = chain[-1].output
    layer = plan.follower(scores, Descriptor)
    if layer is None or not layer.output.info.same_type(scores.info) or layer.output.info.size != scores.info.size:
        return None
    return layer if layer.output.shape[-2:] == scores.shape[-2:] else None


def _scalar(slot: OutputSlot) -> float | None:
    value = slot.value
    return float(value.item()) if value is not None and value.size == 1 and value.dtype.kind == "f" else None


def _scale(layer: AnyLayer, scores: OutputSlot) -> float | None:
    place = scores.consumers[0].index
    if not isinstance(layer.descriptor, ArithmeticBase) or not (number := _scalar(layer.inputs[1 - place])):
        return None
    if layer.descriptor.operation is BinaryOperation.DIV and place == 0:
        return 1 / number
    return number if layer.descriptor.operation is BinaryOperation.MUL else None


def _edit(layer: AnyLayer, scores: OutputSlot) -> _Edit | None:
    place, shape = scores.consumers[0].index, layer.output.shape
    if isinstance(layer.descriptor, SelectDescriptor) and (fill := _scalar(layer.inputs[3 - place])) is not None:
        return _Edit(_Kind.KEEP if place == 1 else _Kind.DROP, layer.inputs[0], fill, shape)
    if isinstance(layer.descriptor, ArithmeticBase) and (mask := layer.inputs[1 - place]).info.same_type(scores.info):
        match layer.descriptor.operation, place:
            case BinaryOperation.ADD, _:
                return _Edit(_Kind.ADD, mask, 1, shape)
            case BinaryOperation.SUB, 0:
                return _Edit(_Kind.ADD, mask, -1, shape)
            case BinaryOperation.MUL, _:
                return _Edit(_Kind.MULTIPLY, mask, 0, shape)
    return None


def _nan_guard(plan: Planner, weights: OutputSlot) -> list[AnyLayer]:
    """The layers of `where(isnan(weights), 0, weights)`, which PyTorch adds for queries that may see no key."""
    if len(weights.consumers) != 3:
        return []
    for reader in weights.consumers:
        test = reader.layer
        if not isinstance(test.descriptor, ComparisonDescriptor) or not plan.is_waiting(test):
            continue
        select = plan.follower(test.output, SelectDescriptor)
        if select is None or test.descriptor.operation is not ComparisonOperation.NOT_EQUAL:
            continue
        if test.inputs == [weights, weights] and select.inputs[2] is weights and _scalar(select.inputs[1]) == 0:
            return [test, select] if select.output.info == weights.info else []
    return []


def add_attention(plan: Planner, attention: Attention) -> None:
    scoring, mixing = attention.chain[0], attention.chain[-1]
    queries = _operand(plan, scoring.inputs[0], scoring.descriptor.transpose_x)
    keys = _operand(plan, scoring.inputs[1], scoring.descriptor.transpose_y)
    values = _operand(plan, mixing.inputs[1], mixing.descriptor.transpose_y)
    heads, (rows, depth), (count, width) = scoring.output.shape[:-2], queries.shape[-2:], values.shape[-2:]
    tiles = tiles_of(plan.target, precision_of(scoring.output.info) or "")

    # A band's scores share L1 with a panel.
    pitch, scratch = scratch_pitch(count * tiles.operand_bytes), Scratch()
    band_rows = min(max(plan.target.l1_bytes // 2 // pitch, _FEWEST_ROWS), _MOST_ROWS)
    band_rows = min(even_part(rows, band_rows, _FEWEST_ROWS), rows)
    weighing = rows * count * 4 / plan.target.vector_bytes * _CYCLES_PER_VECTOR_OF_SCORES
    plan.step(
        f"attention_{tiles.precision}",
        math.prod(heads) * ceil_div(rows, band_rows),
        math.prod(heads) * (tiles.cycles(rows, count, depth) + weighing + tiles.cycles(rows, width, count)),
        macs=math.prod(heads) * rows * count * (depth + width),
        queries=stack_arguments(with_contiguous_rows(plan, queries), heads),
        keys=stack_arguments(keys, heads),
        values=stack_arguments(values, mixing.output.shape[:-2]),
        output=stack_arguments(stack_output(plan, mixing.output), mixing.output.shape[:-2]),
        key_panels=_panel_shape(tiles, depth, count),
        value_panels=_panel_shape(tiles, count, width),
        rows=rows,
        band_rows=band_rows,
        weighing={
            "count": count,
            "edit_count": len(attention.edits),
            "edits": [_edit_arguments(plan, edit) for edit in attention.edits],
            "beta": attention.beta,
            "clears_nan": attention.clears_nan,
        },
        keys_at=scratch.take(packed_bytes(tiles, depth, count)),
        values_at=scratch.take(packed_bytes(tiles, count, width)),
        queries_at=scratch.take(band_rows * scratch_pitch(depth * tiles.operand_bytes)),
        scores_at=scratch.take(band_rows * pitch),
        floats_at=scratch.take(band_rows * pitch * 2 * (tiles.operand_bytes == 2)),
        scratch=scratch.size,
    )


def _operand(plan: Planner, slot: OutputSlot, transposed: bool) -> View:
    return swapped(plan.tensor(slot)) if transposed else plan.tensor(slot)


def _panel_shape(tiles: Tiles, depth: int, columns: int) -> dict[str, int]:
    return {"depth": depth, "columns": columns, "vectors": tiles.panel_vectors(columns)}


def _edit_arguments(plan: Planner, edit: _Edit) -> dict[str, Any]:
    mask = plan.tensor(edit.mask)
    rows = mask.broadcast_to((*(mask.shape[:-1] or (1,)), edit.shape[-1]))
    stack = stack_arguments(with_contiguous_rows(plan, rows), edit.shape[:-2])
    return {"kind": edit.kind, "factor": edit.factor, "value": edit.value, "mask": stack}
