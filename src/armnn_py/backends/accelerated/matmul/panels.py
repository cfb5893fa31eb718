"""Packs right-hand sides: in every call, or while planning if they are constant."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.matmul.matrices import stack_arguments
from armnn_py.backends.accelerated.plan.scratch import scratch_pitch
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Array, Shape
from armnn_py.integers import ceil_div, round_up
from armnn_py.pages import CACHE_LINE, allocate


class Panels(NamedTuple):
    """`data` has a row of bytes for each matrix of the stack."""

    data: View | Array
    tiles: Tiles
    depth: int
    columns: int
    zero_point: int = 0
    has_extreme_weights: bool = False

    @property
    def vectors(self) -> int:
        return self.tiles.panel_vectors(self.columns)

    @property
    def width(self) -> int:
        return self.vectors * self.tiles.lanes

    def arguments(self, batch: Shape = ()) -> dict[str, Any]:
        return {
            "stack": stack_arguments(self.data if isinstance(self.data, View) else View.of_constant(self.data), batch),
            "depth": self.depth,
            "columns": self.columns,
            "vectors": self.vectors,
            "zero_point": self.zero_point,
            "has_extreme_weights": self.has_extreme_weights,
        }


class ByteTerms(NamedTuple):
    """What packing 8-bit weights takes. The zero points are those of signed bytes; `flips` makes the weights such."""

    zero_point: int = 0
    input_zero_point: int = 0
    scales: Array | None = None
    flips: bool = False


def packed_bytes(tiles: Tiles, depth: int, columns: int) -> int:
    return round_up(tiles.packed_bytes(columns, depth), CACHE_LINE)


def pack(
    steps: StepList,
    tiles: Tiles,
    matrices: View | Array,
    bias: View | Array | None = None,
    terms: ByteTerms | None = None,
) -> Panels:
    """Packs a stack of [depth, columns] matrices of any strides, and a contiguous bias. Arrays are packed at once."""
    *batch, depth, columns = matrices.shape
    shape, terms = (*batch, 1, packed_bytes(tiles, depth, columns)), terms or ByteTerms()
    is_constant = not isinstance(matrices, View) and not isinstance(bias, View)
    data = allocate(math.prod(shape)).reshape(shape) if is_constant else View.dense(shape, np.dtype(np.uint8))
    extreme = tiles.precision == "q8" and (isinstance(matrices, View) or _has_lowest_byte(matrices, terms))
    panels = Panels(data, tiles, depth, columns, terms.zero_point, extreme)

    source, bias = (View.of_constant(each) if isinstance(each, np.ndarray) else each for each in (matrices, bias))
    assert source is not None
    runner = StepList(steps.target, steps.threads) if is_constant else steps
    runner.step(
        f"pack_matrices_{tiles.precision}",
        math.prod(batch) * ceil_div(columns, panels.width),
        source.size / 2,
        scratch=panels.width * scratch_pitch(depth) if tiles.precision == "q8" else 0,
        source=stack_arguments(source, tuple(batch)),
        target=panels.arguments(tuple(batch)),
        bias=bias,
        scales=terms.scales,
        input_zero_point=terms.input_zero_point,
        flip=-128 * terms.flips,
    )
    if is_constant:
        runner.finish()([])
    return panels


def _has_lowest_byte(values: Array, terms: ByteTerms) -> bool:
    return min(int(values.min()) - 128 * terms.flips, terms.zero_point) == -128
