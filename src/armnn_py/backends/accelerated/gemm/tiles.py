"""The GEMM's register tiles, as each variant describes them."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.integers import ceil_div, round_up
from armnn_py.sizes import is_traced


class Tiles(NamedTuple):
    precision: str
    lanes: int
    depth_step: int
    operand_bytes: int
    weight_bytes: int
    header_bytes: int
    converts_operands: int
    macs_per_cycle: int
    preferred_vectors: int
    rows: tuple[int, ...]  # the tallest tile of 1, 2, ... vectors

    def panel_vectors(self, columns: int, most: int = 4) -> int:
        """How wide to make panels. The number of rows plays no part, so weights are packed once for all shapes."""
        if is_traced(columns):
            return min(self.preferred_vectors, most)
        return _panel_vectors(self, ceil_div(columns, self.lanes), most)

    def packed_bytes(self, columns: int, depth: int) -> int:
        """The size of all the panels of a matrix."""
        column_bytes = self.header_bytes + round_up(depth, self.depth_step) * self.weight_bytes
        return round_up(columns, self.lanes) * column_bytes

    def cycles(self, rows: int, columns: int, depth: int) -> float:
        """Roughly what a product costs, with a few cycles for storing each vector."""
        vectors = ceil_div(columns, self.lanes)
        return rows * vectors * (depth * self.lanes / self.macs_per_cycle + 2)


@lru_cache(256)
def _panel_vectors(tiles: Tiles, vectors: int, most: int) -> int:
    def cost(width: int) -> float:
        # A tile with few sums cannot hide their latency or the loads of its operands.
        whole, rest = divmod(vectors, width)
        widths = (width, rest or width)
        slowness = [1 + 2 / (each * tiles.rows[each - 1]) + (0.25 if each == 1 else 0) for each in widths]
        return (whole * width * slowness[0] + rest * slowness[1]) * (1 if width == tiles.preferred_vectors else 1.02)

    return min(range(1, min(vectors, len(tiles.rows), most) + 1), key=cost)


@cache
def tiles_of(target: Target, precision: str, *, winograd: bool = False) -> Tiles:
    facts = np.zeros(12, np.intp)
    kernel = "describe_winograd_tiles" if winograd else "describe_tiles"
    run_now(target, 1, f"{kernel}_{precision}", 1, 0, facts=facts)
    return Tiles._make((precision, *facts[:8].tolist(), tuple(rows for rows in facts[8:].tolist() if rows)))


def computes_in_fp16(target: Target) -> bool:
    """Whether the CPU has float16 arithmetic. Without it, kernels widen float16 as they read it."""
    return tiles_of(target, "f16").operand_bytes == np.dtype(np.float16).itemsize


def product_tiles(steps: StepList, precision: str, *channels: int) -> Tiles:
    """The tiles for a step's products, whose inputs have these numbers of channels."""
    if steps.fast_math and precision == "f32" and channels and steps.target.has("convolution_bf16"):
        coarse = tiles_of(steps.target, "bf16")
        if not any(count % coarse.depth_step for count in channels):  # the filling of a run might be NaN
            return coarse
    return tiles_of(steps.target, precision)
