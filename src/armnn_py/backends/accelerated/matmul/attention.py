"""Plans the kernel that scores keys, weighs them and mixes the values, one head at a time."""

from __future__ import annotations

import math
from typing import Any

from armnn_py.backends.accelerated.gemm.tiles import Tiles, tiles_of
from armnn_py.backends.accelerated.matmul.attention_pattern import (
    Attention,
    Edit,
)
from armnn_py.backends.accelerated.matmul.matrices import stack_arguments, stack_output, swapped, with_contiguous_rows
from armnn_py.backends.accelerated.matmul.panels import packed_bytes
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch, scratch_pitch
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import OutputSlot
from armnn_py.integers import ceil_div, even_part

_FEWEST_ROWS, _MOST_ROWS = 24, 96  # per band
_CYCLES_PER_VECTOR_OF_SCORES = 14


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


def _edit_arguments(plan: Planner, edit: Edit) -> dict[str, Any]:
    mask = plan.tensor(edit.mask)
    rows = mask.broadcast_to((*(mask.shape[:-1] or (1,)), edit.shape[-1]))
    stack = stack_arguments(with_contiguous_rows(plan, rows), edit.shape[:-2])
    return {"kind": edit.kind, "factor": edit.factor, "value": edit.value, "mask": stack}
