"""Packs right-hand sides for the GEMM: in every call, or while planning if they are constant."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.backends.accelerated.plan.target import target_named
from armnn_py.backends.accelerated.plan.views import View, coalesce
from armnn_py.graph import Array, Shape
from armnn_py.integers import ceil_div, round_up
from armnn_py.pages import CACHE_LINE, allocate

_Tensor: TypeAlias = View | Array


class ByteTerms(NamedTuple):
    """What packing 8-bit weights takes. Adding `shift` makes them int8, and the zero points are those of int8."""

    zero_point: int = 0
    input_zero_point: int = 0
    scales: Array | None = None  # one, or one for each column
    shift: int = 0
    has_extreme_weights: bool = True  # -128 may be among them
    magnitude: float = 0  # the greatest sum of the sizes of a column's weights, if that is worked out


class Panels(NamedTuple):
    """`data` has a row of bytes for each matrix of the stack. A column has `taps` runs of `depth` weights."""

    data: _Tensor
    tiles: Tiles
    depth: int
    columns: int
    vectors: int
    taps: int
    terms: ByteTerms

    @property
    def width(self) -> int:
        return self.vectors * self.tiles.lanes

    def arguments(self, batch: Shape = ()) -> dict[str, Any]:
        return {
            "stack": stack_arguments(_as_view(self.data), batch),
            "depth": self.depth,
            "columns": self.columns,
            "vectors": self.vectors,
            "zero_point": self.terms.zero_point,
            "has_extreme_weights": self.terms.has_extreme_weights,
        }


def pack(
    steps: StepList, tiles: Tiles, matrices: _Tensor, bias: _Tensor | None = None, terms: ByteTerms | None = None
) -> Panels:
    """Packs a stack of [depth, columns] matrices of any strides, and a contiguous bias. Arrays are packed at once."""
    *batch, depth, columns = matrices.shape
    is_constant = not isinstance(matrices, View) and not isinstance(bias, View)
    data = _room(tiles, batch, depth, columns, is_constant=is_constant)
    panels = Panels(data, tiles, depth, columns, tiles.panel_vectors(columns), 1, terms or ByteTerms())
    run = partial(run_now, steps.target, steps.threads) if is_constant else steps.step
    _copy(run, "pack", _as_view(matrices), panels, bias)
    return panels


def pack_windows(
    steps: StepList, tiles: Tiles, weights: Array, bias: Array, terms: ByteTerms, *, taps: int, vectors: int
) -> Panels:
    """Packs [columns, height, width, channels] weights of any strides, with each window cut into `taps` runs."""
    columns, depth = len(weights), weights[0].size // taps
    data = _room(tiles, [], taps * round_up(depth, tiles.depth_step), columns, is_constant=True)
    panels = Panels(data, tiles, depth, columns, vectors, taps, terms)
    sizes, (strides,) = coalesce(weights.shape[1:], [weights.strides[1:]])
    (_, width, channels), (*window_strides, row_stride) = [1, 1, 1, *sizes][-3:], [0, 0, 0, *strides][-3:]
    first_place = View.of_constant(weights)._replace(
        shape=(channels, columns), strides=(row_stride, weights.strides[0])
    )
    window = {"window_width": width, "window_strides": window_strides}
    _copy(partial(run_now, steps.target, steps.threads), "pack", first_place, panels, bias, window)
    return panels


def unpacker(steps: StepList, panels: Panels, dtype: np.dtype[Any]) -> Callable[[], Array]:
    """What reads constant panels back, bit for bit, as a stack of [columns, taps * depth] matrices."""
    return partial(_unpack, steps.target.name, panels, dtype)


def _unpack(target: str, panels: Panels, dtype: np.dtype[Any]) -> Array:
    columns = np.empty((*panels.data.shape[:-2], panels.columns, panels.taps * panels.depth), dtype)
    _copy(partial(run_now, target_named(target), 1), "unpack", View.of_constant(columns.swapaxes(-1, -2)), panels)
    return columns


def _as_view(tensor: _Tensor) -> View:
    return tensor if isinstance(tensor, View) else View.of_constant(tensor)


def _room(tiles: Tiles, batch: list[int], depth: int, columns: int, *, is_constant: bool) -> _Tensor:
    shape = (*batch, 1, round_up(tiles.packed_bytes(columns, depth), CACHE_LINE))
    return allocate(math.prod(shape)).reshape(shape) if is_constant else View.dense(shape, np.dtype(np.uint8))


def _copy(
    run: Callable[..., None],
    kernel: str,
    source: View,
    panels: Panels,
    bias: _Tensor | None = None,
    window: dict[str, Any] | None = None,
) -> None:
    batch, terms = source.shape[:-2], panels.terms
    run(
        f"{kernel}_{panels.tiles.precision}",
        math.prod(batch) * ceil_div(panels.columns, panels.width),
        math.prod(batch) * panels.taps * panels.depth * panels.columns / 2,
        source=stack_arguments(source, batch),
        channels=source.shape[-2],
        **window or {"window_width": 1},
        target=panels.arguments(batch),
        tap_count=panels.taps,
        bias=None if bias is None else _as_view(bias),
        scales=terms.scales,
        has_one_scale=terms.scales is not None and terms.scales.size == 1,
        input_zero_point=terms.input_zero_point,
        shift=terms.shift,
    )
