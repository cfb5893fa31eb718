"""Plans FullyConnected layers of float32 with 8-bit weights on the 8-bit GEMM, where that is the faster one."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.gemm.bounds import LONGEST_SYMMETRIC_SUM
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.tiles import Tiles, tiles_of
from armnn_py.backends.accelerated.matmul.panels import Panels, pack
from armnn_py.backends.accelerated.matmul.product import absorb_activation, cut_product
from armnn_py.backends.accelerated.movement.rearranging import reshaped
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.graph import AnyLayer, Array
from armnn_py.integers import round_up
from armnn_py.pages import CACHE_LINE

_STREAMED_BYTES_PER_CYCLE = 16  # of weights, from beyond L2


def _digits(plan: Planner) -> int:
    """How many bytes stand for each float."""
    return 1 if plan.fast_math else 3


def prefers_bytes(plan: Planner, layer: AnyLayer, columns: int) -> bool:
    """Few rows wait for their weights, of which bytes are a quarter. Many gain only where bytes multiply faster."""
    source, weights = layer.inputs[0].info, layer.inputs[1].info
    depth, quantization = weights.size // columns, weights.quantization
    if source.dtype != np.float32 or weights.dtype != np.int8 or depth > LONGEST_SYMMETRIC_SUM:
        return False
    if quantization is None or quantization.zero_points.any():
        return False

    def cycles(tiles: Tiles, rows: int) -> float:
        return max(tiles.cycles(rows, columns, depth), weights.size * tiles.weight_bytes / _STREAMED_BYTES_PER_CYCLE)

    floats, integers, rows = tiles_of(plan.target, "f32"), tiles_of(plan.target, "q8"), source.size // depth
    converting = rows * _digits(plan) * 4 * (depth + columns) / floats.lanes
    return cycles(integers, rows * _digits(plan)) + converting < cycles(floats, rows)


def add_hybrid(plan: Planner, layer: AnyLayer, filter: Filter) -> None:
    tiles, digits = tiles_of(plan.target, "q8"), _digits(plan)

    def prepare() -> tuple[Panels, Array, Array]:
        padding = (0, -filter.columns % tiles.lanes)
        scales, bias = (
            np.pad(each.astype(np.float32), padding) for each in (filter.weight_scales(), filter.real_bias())
        )
        return pack(plan, tiles, filter.values[:, 0, 0].T), scales, bias

    panels, scales, bias = filter.made_once(("hybrid", plan.target.name), prepare)
    result, activation = absorb_activation(plan, layer.output)
    rows = layer.output.info.size // panels.columns
    source = reshaped(plan, plan.tensor(layer.inputs[0]), (rows, panels.depth))
    output = reshaped(plan, plan.output(result), (rows, panels.columns))
    product, scratch = cut_product(plan, source, panels, output, digits), Scratch()
    scratch.take(digits * product.band_rows * product.staged_pitch)
    plan.step(
        "hybrid_matmul_q8",
        product.units,
        product.cycles,
        macs=product.macs,
        product=product.arguments,
        digits=digits,
        scales=scales,
        bias=bias,
        activation=activation,
        line_at=scratch.take(round_up(panels.depth, CACHE_LINE)),
        rest_at=scratch.take(4 * round_up(panels.depth, CACHE_LINE)),
        steps_at=scratch.take(4 * product.band_rows),
        sums_at=scratch.take(4 * digits * product.band_rows * panels.width),
        scratch=scratch.size,
    )
