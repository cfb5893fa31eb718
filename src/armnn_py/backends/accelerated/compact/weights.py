"""Constant weights in the layout of `compact/arguments.h`. One packed form serves every number of rows."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.constants import derived, release
from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.graph import Array, OutputSlot
from armnn_py.graph.halves import from_upper_halves
from armnn_py.integers import ceil_div, round_up
from armnn_py.layers.block_quantized import BlockQuantizedBase, nibbles
from armnn_py.pages import allocate

_WORTH_NARROWING = 1 << 16  # fewer weights stay in cache
_SAMPLES_A_SIDE = 8
_LARGEST_SCALE = 2.0**100  # the kernels multiply scales by up to 2^12, and by the codes that fill up a block
_SIZES = shared_enum("compact_sizes")
_STREAMS = _SIZES["streams"]
PANEL_COLUMNS, BLOCK_MULTIPLE, ROUNDED_RUN_BYTES = _SIZES["columns"], _SIZES["multiple"], _SIZES["run_bytes"]


class CompactWeights(NamedTuple):
    """The C struct `compact_args`."""

    codes: Array
    depth: int
    columns: int
    block_size: int
    padded_block: int
    blocks: int = 1
    bits: int = 16
    scales: Array | None = None
    zero_points: Array | None = None
    zero_point: int = 0
    has_half_scales: bool = False
    is_bfloat: bool = False

    @property
    def padded_depth(self) -> int:
        return self.blocks * self.padded_block


def _as_panels(matrix: Array, streams: int = 1) -> Array:
    """[columns, cells] as [streams, panels, a stream's cells, PANEL_COLUMNS]. The streams take the cells in turns."""
    (columns, cells), width, whole = matrix.shape, PANEL_COLUMNS, len(matrix) // PANEL_COLUMNS
    memory = allocate(round_up(columns, width) * cells * matrix.itemsize).view(matrix.dtype)
    panels = memory.reshape(streams, -1, cells // streams, width)
    by_column, dealt = panels.transpose(1, 3, 2, 0), matrix.reshape(columns, -1, streams)
    by_column[:whole] = dealt[: whole * width].reshape(whole, *by_column.shape[1:])
    by_column[whole:] = 0
    by_column[whole:, : columns % width] = dealt[whole * width :]
    return panels


def _from_panels(panels: Array, columns: int) -> Array:
    cells = np.moveaxis(panels, 0, 2).reshape(panels.shape[1], -1, PANEL_COLUMNS)
    return np.ascontiguousarray(cells.swapaxes(1, 2)).reshape(-1, cells.shape[1])[:columns]


def _resized(rows: Array, size: int) -> Array:
    """Cut, or filled with zeros, along the last axis."""
    missing = size - rows.shape[-1]
    return rows[..., :size] if missing <= 0 else np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, missing)])


def _pack_codes(
    codes: Array, scales: Array, zero_points: Array, depth: int, block_size: int, bits: int
) -> CompactWeights:
    """The codes are [columns, bytes], and each block starts a byte. The others are [columns, blocks]."""
    (columns, blocks), padded_block = scales.shape, round_up(block_size, BLOCK_MULTIPLE)
    by_block = _resized(codes, blocks * ceil_div(block_size * bits, 8)).reshape(columns, blocks, -1)
    words = np.ascontiguousarray(_resized(by_block, padded_block * bits // 8)).reshape(columns, -1).view(np.uint32)
    with np.errstate(over="ignore"):
        halves = scales.astype(np.float16)
    has_half_scales, zero_point = np.array_equal(halves, scales), int(zero_points.flat[0])
    is_uniform = bool((zero_points == zero_point).all())
    return CompactWeights(
        _as_panels(words, _STREAMS),
        depth,
        columns,
        block_size,
        padded_block,
        blocks,
        bits,
        scales=_as_panels(halves if has_half_scales else scales),
        zero_points=None if is_uniform else _as_panels(zero_points.astype(np.uint8)),
        zero_point=zero_point,
        has_half_scales=has_half_scales,
    )


def _unpack_codes(weights: CompactWeights, size: int, flip: int = 0) -> Array:
    """The first `size` bytes of each column."""
    by_block = _from_panels(weights.codes, weights.columns).view(np.uint8).reshape(weights.columns, weights.blocks, -1)
    codes = by_block[..., : ceil_div(weights.block_size * weights.bits, 8)].reshape(weights.columns, -1)[:, :size]
    return (codes ^ np.uint8(flip)).view(np.int8) if flip else codes


def fit_kernels(scales: Array) -> bool:
    return scales.dtype == np.float16 or bool(np.abs(scales).max(initial=0) <= _LARGEST_SCALE)


def pack_blocks(
    layout: BlockQuantizedBase, codes: OutputSlot, scales: OutputSlot, zero_points: OutputSlot
) -> CompactWeights:
    depth, bits, block_size = layout.depth, layout.bits, min(layout.block_size, layout.depth)

    def make() -> CompactWeights:
        stored, factors, offsets = codes.read(), scales.read(), zero_points.read()
        stored = stored.reshape(len(stored), -1)
        factors, size = factors.reshape(len(stored), -1), stored.shape[1]
        offsets = offsets.reshape(factors.shape if offsets.size > 1 else (1, 1))
        if bits == 4 and block_size % 2 and block_size < depth:  # blocks start within bytes
            return _pack_codes(nibbles(stored), factors, offsets, depth, block_size, 8)
        weights = _pack_codes(stored, factors, offsets, depth, block_size, bits)
        if size <= weights.blocks * ceil_div(block_size * bits, 8):
            release(codes, partial(_unpack_codes, weights, size))
        assert weights.scales is not None
        release(scales, partial(_from_panels, weights.scales, weights.columns))
        return weights

    return derived(codes, ("blocks", depth, block_size, bits), make, scales, zero_points)


def pack_matrix(steps: StepList, filter: Filter) -> CompactWeights | None:
    """A FullyConnected layer's weights, if they are bytes, or floats that 16 bits hold exactly."""
    info = filter.weights.info
    if info.quantization is not None and info.dtype.itemsize == 1:
        limits = np.iinfo(info.dtype)
        if limits.min <= filter.zero_point() <= limits.max and fit_kernels(info.quantization.scales):
            return derived(filter.weights, ("bytes", filter.axes, info), lambda: _pack_bytes(filter))
    elif info.dtype.char in "ef" and info.size >= _WORTH_NARROWING and filter.columns >= PANEL_COLUMNS:
        return derived(filter.weights, ("narrow", filter.axes), lambda: _narrow(steps, filter))
    return None


def _pack_bytes(filter: Filter) -> CompactWeights:
    values, axes = filter.values[:, 0, 0], filter.axes
    depth, flip = values.shape[1], 128 if values.dtype == np.int8 else 0
    scales, zero_point = filter.weight_scales().astype(np.float32)[:, None], np.array(filter.zero_point() + flip)
    weights = _pack_codes(values.view(np.uint8), scales, zero_point, depth, depth, 8)
    weights.codes.view(np.uint8)[...] ^= np.uint8(flip)
    release(filter.weights, partial(_unpack_codes, weights, depth, flip), axes)
    return weights


def _likely_kinds(values: Array) -> list[bool]:
    """The values of `is_bfloat` with which 16 bits hold a sample of a matrix."""
    if values.dtype == np.float16:
        return [False]
    sample = values[tuple(slice(None, None, ceil_div(size, _SAMPLES_A_SIDE)) for size in values.shape)]
    with np.errstate(over="ignore"):
        may_fit = {True: not (sample.view(np.uint32) << 16).any(), False: (sample.astype(np.float16) == sample).all()}
    return [kind for kind, fits in may_fit.items() if fits]


def _narrow(steps: StepList, filter: Filter) -> CompactWeights | None:
    values, axes = filter.values[:, 0, 0], filter.axes
    (columns, depth), width = values.shape, PANEL_COLUMNS
    for is_bfloat in _likely_kinds(values):
        padded, panels = round_up(depth, BLOCK_MULTIPLE), ceil_div(columns, width)
        codes, is_inexact = allocate(2 * panels * padded * width), np.zeros(1, bool)
        weights = CompactWeights(
            codes.view(np.uint16).reshape(_STREAMS, panels, -1, 2 * width),
            depth,
            columns,
            depth,
            padded,
            is_bfloat=is_bfloat,
        )
        run_now(
            steps.target,
            steps.threads,
            "narrow_f32",
            panels,
            values.size,
            source=values,
            column_stride=values.strides[0],
            depth_stride=values.strides[1],
            source_bytes=values.itemsize,
            target=weights._asdict(),
            is_inexact=is_inexact,
        )
        if not is_inexact:
            release(filter.weights, partial(_widened, weights), axes)
            return weights
    return None


def _widened(weights: CompactWeights) -> Array:
    halves = _from_panels(weights.codes, weights.columns)[:, : weights.depth]
    return from_upper_halves(halves) if weights.is_bfloat else halves.view(np.float16)
