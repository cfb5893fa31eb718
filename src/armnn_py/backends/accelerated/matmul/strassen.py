"""Plans large float32 products with constant weights in seven eighths of the multiplications."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.images import bands_arguments, image_arguments
from armnn_py.backends.accelerated.convolution.product import Convolution, product_arguments
from armnn_py.backends.accelerated.gemm.packing import pack_filter
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch, scratch_pitch
from armnn_py.backends.accelerated.plan.steps import run_now
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Array
from armnn_py.integers import ceil_div, even_part
from armnn_py.pages import allocate

# Below these the additions, and fetching more weights, cost what the eighth product would.
_FEWEST_ROWS, _LEAST_DEPTH, _FEWEST_COLUMNS = 64, 256, 256
_ROWS_PER_THREAD = 32  # all threads fetch their weights from one memory
_MOST_ROWS = 256
_LARGEST_IMBALANCE = 64  # as in matmul/strassen.c


def add_strassen(plan: Planner, convolution: Convolution, epilogue: Epilogue, output: View) -> bool:
    """As `add_direct`, for single columns of pixels. Gives False, and adds nothing, if it would not pay."""
    (_, rows, _, columns), depth, filter = output.shape, convolution.source.shape[3], convolution.filter
    if filter.precision != "f32" or not plan.allows_winograd:
        return False
    tiles = tiles_of(plan.target, "f32")
    if depth < _LEAST_DEPTH or columns < _FEWEST_COLUMNS or depth % (2 * tiles.lanes):
        return False
    vectors = tiles.panel_vectors(columns)
    pair = 2 * vectors * tiles.lanes
    band_rows = _band_rows(plan, rows, depth, ceil_div(columns, pair))

    # The first shapes decide, since making the sums later would hold up a model that is already answering.
    form = ("strassen", plan.target.name)
    sums = filter.made_once(form, lambda: _sum_weights(plan, convolution, vectors) if band_rows else None)
    if band_rows is None or sums is None:
        return False

    units, bands = bands_arguments(output.shape, band_rows, pair)
    scratch, height = Scratch(), ceil_div(band_rows, 2)
    scratch.take(1)  # whether the band is balanced
    plan.step(
        "strassen_f32",
        units,
        convolution.cycles(tiles) * 7 / 8,
        macs=convolution.macs,
        product=product_arguments(
            plan,
            tiles,
            convolution,
            epilogue,
            vectors=vectors,
            band_rows=band_rows,
            output_strides=output.strides[1:3],
            scratch=scratch,
        ),
        output=image_arguments(output),
        bands=bands,
        b_sums=sums,
        a_sums_at=scratch.take(4 * scratch_pitch(height * scratch_pitch(2 * depth))),
        products_at=scratch.take(7 * scratch_pitch(height * 2 * pair)),
        scratch=scratch.size,
    )
    return True


def _band_rows(plan: Planner, rows: int, depth: int, pairs: int) -> int | None:
    """The tallest band that stays in L2 with its sums, and that lets the threads finish together."""
    tallest = min(plan.target.l2_bytes * 3 // 4 // (7 * depth), _MOST_ROWS)
    for limit in (tallest, min(tallest, ceil_div(rows, 2))):
        band_rows = min(even_part(rows, limit, 2), rows)
        units = pairs * ceil_div(rows, band_rows)
        if band_rows >= max(_FEWEST_ROWS, _ROWS_PER_THREAD * plan.threads) and -units % plan.threads <= units / 20:
            return band_rows
    return None


def _sum_weights(plan: Planner, convolution: Convolution, vectors: int) -> Array | None:
    """None if the weights of partners along the depth differ much in size, since their inputs then may too."""
    tiles, filter, depth = tiles_of(plan.target, "f32"), convolution.filter, convolution.source.shape[3]
    panels, pair = pack_filter(plan, tiles, filter, 1, vectors), 2 * vectors * tiles.lanes
    pairs = filter.columns // pair
    sums, sizes = allocate(4 * pairs * pair * depth), np.empty((pairs, 2, depth // 2), np.float32)
    layout = {"panels": panels.data, "depth": depth, "panel_vectors": vectors}
    run_now(plan.target, plan.threads, "strassen_pack_f32", pairs, sums.size / 8, b_sums=sums, sizes=sizes, **layout)
    largest = sizes.max(axis=0)
    return sums if (largest < 1e30).all() and (largest <= _LARGEST_IMBALANCE * largest[::-1]).all() else None
