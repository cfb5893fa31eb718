"""Steps that multiply rows by compact weights, or look their columns up."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from armnn_py.backends.accelerated.compact.weights import (
    BLOCK_MULTIPLE,
    PANEL_COLUMNS,
    ROUNDED_RUN_BYTES,
    CompactWeights,
)
from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.matmul.matrices import with_contiguous_rows
from armnn_py.backends.accelerated.matmul.product import absorb_activation
from armnn_py.backends.accelerated.movement.gathering import out_of_range
from armnn_py.backends.accelerated.movement.rearranging import reshaped
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch, scratch_pitch
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Array, OutputSlot
from armnn_py.integers import ceil_div

_FEWEST_ROWS, _MOST_ROWS = 48, 240  # per band: enough to repay widening a panel, and below MAX_BAND_ROWS
_STREAMED_BYTES_PER_CYCLE = 8


def padded_bias(bias: Array) -> Array:
    return np.pad(bias.astype(np.float32).ravel(), (0, -bias.size % PANEL_COLUMNS))


def add_compact_product(
    planner: Planner, layer: AnyLayer, weights: CompactWeights, bias: Array | None, *, rounds_input: bool
) -> None:
    """Lowers a product whose first input holds the rows. The kernel chooses its way by their number."""
    source, tiles = layer.inputs[0], tiles_of(planner.target, "q8" if rounds_input else "f32")
    rows, depth, columns = source.info.size // weights.depth, weights.padded_depth, weights.columns
    floats = converted(planner, planner.tensor(source), source.info, FLOAT32)
    floats = with_contiguous_rows(planner, reshaped(planner, floats, (rows, weights.depth)))
    result, activation = absorb_activation(planner, layer.output)

    pitch = scratch_pitch(depth // BLOCK_MULTIPLE * ROUNDED_RUN_BYTES if rounds_input else 4 * depth)
    band_rows = min(max(planner.target.l2_bytes // 2 // (depth * (2 if rounds_input else 4)), _FEWEST_ROWS), _MOST_ROWS)
    bands, scratch = ceil_div(rows, band_rows), Scratch()
    scratch.take(ceil_div(rows, bands) * pitch if rounds_input or depth > weights.depth else 0)
    spare_at = scratch.take(
        4 * depth if rounds_input else tiles.packed_bytes(tiles.preferred_vectors * tiles.lanes, depth)
    )

    def add_step(output: View) -> None:
        output = reshaped(planner, output, (rows, columns))
        planner.step(
            "rounded_product_q8" if rounds_input else "compact_product_f32",
            bands * ceil_div(columns, PANEL_COLUMNS),
            tiles.cycles(rows, columns, depth) + weights.codes.nbytes / _STREAMED_BYTES_PER_CYCLE,
            scratch=scratch.size,
            macs=rows * weights.depth * columns,
            weights=weights._asdict(),
            bias=bias,
            input=floats,
            output=output,
            rows=rows,
            bands=bands,
            input_stride=floats.strides[0],
            output_stride=output.strides[0],
            pitch=pitch,
            spare_at=spare_at,
            activation=activation,
        )

    _through_float32(planner, result, add_step, dense=False)


def add_compact_gather(planner: Planner, layer: AnyLayer, weights: CompactWeights, indices: OutputSlot) -> None:
    def add_step(output: View) -> None:
        planner.step(
            "compact_gather_f32",
            indices.info.size,
            3 * indices.info.size * weights.padded_depth,
            scratch=weights.padded_depth * planner.target.vector_bytes,
            complaint=out_of_range(layer, (weights.columns,)),
            weights=weights._asdict(),
            indices=planner.dense(indices),
            output=output,
            index_bytes=indices.info.dtype.itemsize,
        )

    _through_float32(planner, layer.output, add_step, dense=True)


def _through_float32(planner: Planner, slot: OutputSlot, write: Callable[[View], None], *, dense: bool) -> None:
    if slot.info.same_type(FLOAT32):
        write(planner.output(slot, dense=dense))
    else:
        write(floats := planner.temporary(slot.shape, FLOAT32.dtype))
        convert(planner, floats, FLOAT32, planner.output(slot), slot.info)
