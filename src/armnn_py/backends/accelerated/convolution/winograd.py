"""Plans Winograd's kernel for 3x3 convolutions of stride 1, where it costs less than the direct one."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.images import (
    bands_arguments,
    image_arguments,
    source_arguments,
)
from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.convolution.winograd_guard import FEWEST_CHANNELS, Guard, guard_for, looks_learned
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.packing import pack_filter, source_weights, survey
from armnn_py.backends.accelerated.gemm.tiles import Tiles, computes_in_fp16, product_tiles, tiles_of
from armnn_py.backends.accelerated.plan.arguments import Grid
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import StepList, run_now
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Array
from armnn_py.integers import ceil_div, even_part, round_up
from armnn_py.pages import CACHE_LINE, allocate
from armnn_py.sizes import if_less, is_traced, larger, smaller

_MEMORY_BYTES_PER_CYCLE = 5  # a model's weights seldom stay in cache from one call to the next
_CYCLES_PER_TRANSFORMED_VECTOR = 3
_FEWEST_TILES, _MOST_TILES = 16, shared_constant("MOST_BATCH_TILES")  # per batch
_FP16_CHAIN = 32  # channels
_TYPICAL_SIDES = (7, 14)
_RECOVERABLE_SUM = {2: 2**29, 4: 2**25}
_LARGEST_WEIGHT = {2: 255, 4: 227}  # whose transform fits 16 bits


def best_size(planner: Planner, convolution: Convolution) -> int | None:
    """For a 3x3 filter of stride 1: the side of a tile, or None if the direct kernel is the better one."""
    filter = convolution.filter
    return next(
        size for size in _by_cost(planner, convolution) if size is None or _keeps_promises(planner, filter, size)
    )


def _by_cost(planner: Planner, convolution: Convolution) -> list[int | None]:
    filter, convolution = convolution.filter, _typical(convolution)
    direct = product_tiles(planner, filter.precision, convolution.source.shape[3])
    costs: dict[int | None, float] = {None: _overlapped(convolution.cycles(direct), filter.size * direct.weight_bytes)}
    tiles = tiles_of(planner.target, filter.precision, winograd=True)
    for size in _sizes_for(planner, filter):
        weight_bytes = (size + 2) ** 2 * filter.size // 9 * tiles.weight_bytes
        costs[size] = 1.1 * _overlapped(_cycles(planner, tiles, convolution, size), weight_bytes)
    return sorted(costs, key=costs.__getitem__)


def _sizes_for(steps: StepList, filter: Filter) -> tuple[int, ...]:
    """In float16 the larger tile is about as exact as a plain sum only with many channels, added in short chains."""
    channels = filter.shape[3]
    has_chains = channels > _FP16_CHAIN and channels % _FP16_CHAIN == 0
    return (2, 4) if filter.precision != "f16" or has_chains or steps.fast_math else (2,)


def _chain_length(steps: StepList, filter: Filter, size: int, depth: int) -> int:
    is_coarse = filter.precision == "f16" and size == 4 and computes_in_fp16(steps.target)
    return _FP16_CHAIN if is_coarse and depth % _FP16_CHAIN == 0 else depth


def _typical(convolution: Convolution) -> Convolution:
    """With traced sizes, a convolution that stands for all those with about as many pixels. They choose alike."""
    if not is_traced(convolution.pixels):
        return convolution
    side = next((side for side in _TYPICAL_SIDES if convolution.pixels < 2 * side**2), 2 * _TYPICAL_SIDES[-1])
    square = convolution.source._replace(shape=(1, side, side, convolution.source.shape[3]))
    vertical, horizontal = (window._replace(output=side) for window in (convolution.vertical, convolution.horizontal))
    return Convolution(square, vertical, horizontal, convolution.filter)


def _keeps_promises(steps: StepList, filter: Filter, size: int) -> bool:
    if filter.precision == "q8":
        return size in _exact_sizes(steps, filter)
    if steps.fast_math:
        return True
    if filter.copies or filter.shape[3] < FEWEST_CHANNELS:
        return False
    is_learned = filter.made_once("looks learned", lambda: looks_learned(_real_values(filter)))
    return is_learned and _packed(steps, filter, size) is not None


def _overlapped(cycles: float, weight_bytes: int) -> float:
    fetching = weight_bytes / _MEMORY_BYTES_PER_CYCLE
    return max(cycles, fetching) + min(cycles, fetching) / 4


def _cycles(steps: StepList, tiles: Tiles, convolution: Convolution, size: int) -> float:
    images, height, width, columns = convolution.output_shape
    channels = convolution.source.shape[3]
    products = images * ceil_div(height, size) * ceil_div(width, size) * (size + 2) ** 2
    vectors = ceil_div(channels * tiles.operand_bytes, steps.target.vector_bytes) + ceil_div(columns, tiles.lanes)
    transforms = products * (vectors + 1) * _CYCLES_PER_TRANSFORMED_VECTOR
    return tiles.cycles(products, columns, round_up(channels, tiles.depth_step)) + transforms


def _exact_sizes(steps: StepList, filter: Filter) -> list[int]:
    """The sizes of tile that give the true sums of these 8-bit weights, whatever the input."""
    largest_sum, largest_weight = _bounds(steps, filter)
    return [size for size in (2, 4) if largest_sum < _RECOVERABLE_SUM[size] and largest_weight <= _LARGEST_WEIGHT[size]]


def _bounds(steps: StepList, filter: Filter) -> tuple[float, int]:
    """The largest sum that these 8-bit weights can give, and the largest of them."""

    def find() -> tuple[float, int]:
        totals, magnitudes, largest = survey(steps, filter)
        middle = -0.5 - filter.input_zero_point  # inputs lie within 127.5 of this
        return float((magnitudes * 127.5 + np.abs(totals * middle)).max()), int(largest.max())

    return filter.made_once("bounds", find)


class _Weights(NamedTuple):
    panels: Array
    position_bytes: int
    biases: Array
    scales: Array | None
    guard: Guard | None


def _real_values(filter: Filter) -> Array:
    return filter.real_values().astype(np.float16 if filter.precision == "f16" else np.float32, copy=False)


def _is_guarded(steps: StepList, filter: Filter) -> bool:
    return filter.precision != "q8" and not steps.fast_math


def _packed(steps: StepList, filter: Filter, size: int) -> _Weights | None:
    """None if packing shows the weights to be too uneven for the guard."""
    form = ("winograd", steps.target.name, filter.precision, size, _is_guarded(steps, filter))
    return filter.made_once(form, lambda: _pack(steps, filter, size))


def _pack(steps: StepList, filter: Filter, size: int) -> _Weights | None:
    tiles = tiles_of(steps.target, filter.precision, winograd=True)
    columns, channels, vectors = filter.columns, filter.shape[3], tiles.panel_vectors(filter.columns)
    depth = round_up(channels, tiles.depth_step)
    position_bytes = tiles.packed_bytes(columns, depth) + CACHE_LINE  # which spreads them over the cache's sets
    panels, is_q8 = allocate((size + 2) ** 2 * position_bytes), tiles.precision == "q8"
    values = filter.values if is_q8 else _real_values(filter)
    magnitudes = np.empty((depth, round_up(columns, tiles.lanes)), np.float32) if _is_guarded(steps, filter) else None
    run_now(
        steps.target,
        steps.threads,
        f"winograd_pack_{tiles.precision}",
        ceil_div(columns, vectors * tiles.lanes),
        8 * values.size,
        **source_weights(filter, values),
        size=size,
        depth=depth,
        panel_vectors=vectors,
        position_bytes=position_bytes,
        panels=panels,
        magnitudes=magnitudes,
    )
    guard, real = None, f"f{tiles.operand_bytes}"
    if magnitudes is not None:
        guard = guard_for(magnitudes[:, :columns], values.dtype, real, steps.target.vector_bytes // 4, size)
        if guard is None:
            return None
    biases = filter.integer_bias() if is_q8 else filter.real_bias().astype(real)
    scales = _whole_vectors(filter.multipliers(), tiles) if is_q8 else None
    return _Weights(panels, position_bytes, _whole_vectors(biases, tiles), scales, guard)


def _whole_vectors(values: Array, tiles: Tiles) -> Array:
    return np.concatenate([values, np.zeros(-len(values) % tiles.lanes, values.dtype)])


def add_winograd(steps: StepList, convolution: Convolution, epilogue: Epilogue, output: View, size: int) -> None:
    source, vertical, horizontal, filter = convolution
    tiles, scratch = tiles_of(steps.target, filter.precision, winograd=True), Scratch()
    channels, columns, positions = source.shape[3], filter.columns, (size + 2) ** 2
    vector_bytes, vectors = steps.target.vector_bytes, tiles.panel_vectors(columns)
    weights = _packed(steps, filter, size)
    assert weights is not None
    depth = round_up(channels, tiles.depth_step)
    chain = _chain_length(steps, filter, size, depth)

    cycles, panel = _cycles(steps, tiles, convolution, size), vectors * tiles.lanes
    input_bytes = round_up(channels * tiles.operand_bytes, vector_bytes)
    tile_rows, batch, group_columns = _cut(steps, output, size, positions * input_bytes, panel, steps.tasks_for(cycles))
    sum_bytes = vector_bytes // tiles.lanes
    chunk = even_part(group_columns, steps.target.l2_bytes // 4 // (positions * batch * sum_bytes), panel)
    inputs_stride, products_stride = (
        round_up(batch * each, 2 * CACHE_LINE) + CACHE_LINE for each in (input_bytes, chunk * sum_bytes)
    )
    units, bands = bands_arguments(output.shape, tile_rows * size, group_columns)
    geometry = source_arguments(source.shape, vertical, horizontal, filter.input_zero_point)
    places: dict[str, Any] = {
        "inputs_at": scratch.take(positions * inputs_stride),
        "products_at": scratch.take(positions * products_stride),
        "padding_at": scratch.take(channels * source.dtype.itemsize),
        "discard_at": scratch.take(columns * output.dtype.itemsize),
    }
    if weights.guard:
        places |= weights.guard._asdict() | {
            "direct_panels": pack_filter(steps, tiles, filter, 3, vectors).data,
            "verdicts_at": scratch.take(4 * batch),
            "staged_at": scratch.take(positions * channels * tiles.operand_bytes),
        }
    steps.step(
        f"winograd_{tiles.precision}",
        units,
        cycles,
        scratch=scratch.size,
        macs=convolution.macs,
        source={"image": image_arguments(source), **geometry},
        output=image_arguments(output),
        bands=bands,
        epilogue=epilogue.arguments(filter),
        size=size,
        batch_tiles=batch,
        chunk_columns=chunk,
        depth=depth,
        chains=Grid(depth // chain, 1, chain * tiles.operand_bytes, 0),
        chain_count=depth // chain,
        chain_length=chain,
        panel_vectors=vectors,
        input_pitch=input_bytes,
        product_pitch=chunk * sum_bytes,
        inputs_stride=inputs_stride,
        products_stride=products_stride,
        panels=weights.panels,
        position_bytes=weights.position_bytes,
        biases=weights.biases,
        scales=weights.scales,
        largest_sum=_bounds(steps, filter)[0] if filter.precision == "q8" else 0,
        **places,
    )


def _cut(steps: StepList, output: View, size: int, tile_bytes: int, panel: int, tasks: int) -> tuple[int, int, int]:
    """The rows of tiles in a band, the tiles in a batch and the columns in a group."""
    images, height, width, columns = output.shape
    rows, per_row = ceil_div(height, size), ceil_div(width, size)
    most = min(max(steps.target.l2_bytes // 2 // tile_bytes, 2 * _FEWEST_TILES), _MOST_TILES)
    bands, group_columns = ceil_div(rows, larger(most // per_row, 1)), columns
    if steps.threads > 1:
        # Every batch reads all its group's weights, so a few tiles are better shared and the columns split.
        sharers = if_less(0, images % steps.threads, if_less(1, tasks, steps.threads, 1), 1)
        few = steps.threads * _FEWEST_TILES if columns >= 2 * panel else 0
        groups = if_less(rows * per_row, few, if_less(bands, 2, if_less(1, sharers, tasks, 1), sharers), 1)
        group_columns = smaller(even_part(columns, ceil_div(columns, groups), panel), columns)
        bands = round_up(bands, if_less(rows * per_row, few, 1, sharers))
    band_rows = ceil_div(rows, bands)
    return band_rows, even_part(band_rows * per_row, most), group_columns
