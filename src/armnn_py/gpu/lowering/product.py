"""Launching kernels/product.cl, for convolutions and matrix products alike."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Array, Shape
from armnn_py.gpu.elements import lanes, word_name, zero_point
from armnn_py.gpu.lowering.filters import RUN, filter_table, in_panels, term_macros
from armnn_py.gpu.lowering.windows import window_arguments
from armnn_py.gpu.memory import Memory, Tensor
from armnn_py.gpu.planner import Planner
from armnn_py.integers import ceil_div, round_up

_TILE_PIXELS = 4
_HALF_RUN = 32  # float16 arithmetic sums no more products than this before float32 takes over
_ITEMS_TO_FILL_A_CORE = 256  # with fewer, tiles shrink to one pixel


class Product(NamedTuple):
    """`groups` convolutions of NHWC images, each of `depth` channels by `filters` filters."""

    image: Shape
    windows: tuple[ann.Window, ann.Window]
    depth: int
    filters: int
    groups: int = 1
    is_transposed: bool = False

    @classmethod
    def of_matrices(cls, rows: int, depth: int, columns: int, groups: int = 1) -> Product:
        """A matrix is an image of one line, whose pixels the kernel finds without dividing."""
        windows = (ann.Window(1, 1, 1, 0, 0, 1), ann.Window(1, 1, 1, 0, 0, rows))
        return cls((1, 1, rows), windows, depth, columns, groups)

    @property
    def pixels(self) -> int:
        return self.image[0] * self.windows[0].output * self.windows[1].output

    @property
    def terms(self) -> int:
        return self.windows[0].size * self.windows[1].size * self.depth


def _tile_filters(planner: Planner, weights: ann.TensorInfo) -> int:
    """Arm's own kernels take 4 filters, and 8 in float16. A device with wider registers takes as many as fill one."""
    return max(8 if weights.dtype == np.float16 else 4, planner.device.float_lanes)


def panels_of(planner: Planner, weights: ann.OutputSlot, product: Product, *, filters_first: bool) -> Memory:
    """Weights [matrix, filters, terms], or else [matrix, terms, filters], as the kernel reads them."""
    filters, terms, width = product.filters, product.terms, _tile_filters(planner, weights.info)
    matrices = weights.info.size // (filters * terms)

    def pack() -> Array:
        value = np.asarray(weights.value)
        rows = value if filters_first else value.reshape(matrices, terms, filters).swapaxes(1, 2)
        return in_panels(rows.reshape(-1, terms), matrices, width)

    if weights.is_constant:
        return planner.constant(weights, ("panels", filters, terms, width, filters_first), pack)
    return packed(planner, planner.tensor(weights), product, filters_first=filters_first)


def packed(planner: Planner, weights: Tensor, product: Product, *, filters_first: bool) -> Memory:
    """Likewise, on the device."""
    filters, terms, width = product.filters, product.terms, _tile_filters(planner, weights.info)
    size = weights.info.size // filters * round_up(filters, width)
    panels = planner.temporary(ann.TensorInfo((size,), weights.info.dtype))
    planner.launch(
        "pack",
        {"WORD": word_name(weights.info), "LANES": width},
        items=size // width,
        input=weights,
        output=panels,
        depth=terms,
        columns=filters,
        depth_step=1 if filters_first else filters,
        column_step=terms if filters_first else 1,
    )
    return panels.memory


def multiply(
    planner: Planner,
    layer: AnyLayer,
    product: Product,
    source: Tensor,
    panels: Memory,
    *,
    matrix_steps: tuple[bool, bool] | None = None,
) -> None:
    """Groups are runs of channels. With `matrix_steps` they are matrices, and it says which operands have one each."""
    pixels, depth, filters, groups = product.pixels, product.depth, product.filters, product.groups
    width = _tile_filters(planner, layer.inputs[1].info)
    panel_count = ceil_div(filters, width)
    weights_step = panel_count * width * product.terms
    if matrix_steps is None:
        table = filter_table(planner, layer, groups * filters, product.terms, groups, width)
        channels, steps = (groups * depth, groups * filters), (depth, weights_step, filters)
    else:
        table = filter_table(planner, layer, width, 0, 1, width)
        channels = (depth, filters)
        steps = (pixels * depth * matrix_steps[0], weights_step * matrix_steps[1], pixels * filters)

    # The pixels of a transposed convolution's tile are a stride apart, so that they skip the same taps.
    spread = min(product.windows[1].stride, pixels) if product.is_transposed else 1
    tile_pixels, tiles = _TILE_PIXELS, ceil_div(pixels, _TILE_PIXELS * spread) * spread
    if pixels < _TILE_PIXELS or groups * tiles * panel_count < _ITEMS_TO_FILL_A_CORE * planner.device.compute_units:
        tile_pixels, tiles, spread = 1, pixels, 1

    tile = {"PIXELS": _TILE_PIXELS, "LANES": width, "BLOCK": lanes(source.info)}
    positions = source.info.size // channels[0] if product.is_transposed else pixels
    planner.launch_with_epilogue(
        "product",
        {**term_macros(planner, layer), **tile, "RUN": RUN, "HALF_RUN": _HALF_RUN},
        macs=groups * positions * filters * product.terms,
        items=groups * tiles * panel_count,
        input=source,
        weights=panels,
        filters=table,
        product={
            **window_arguments(product.windows, product.image),
            "is_transposed": product.is_transposed,
            "has_adjacent_taps": not product.is_transposed and product.windows[1].dilation == groups == 1,
            "pixels": pixels,
            "depth": depth,
            "filters": filters,
            "input_channels": channels[0],
            "output_channels": channels[1],
            "tile_pixels": tile_pixels,
            "tiles": tiles,
            "spread": spread,
            "filters_step": matrix_steps is None,
            "input_zero_point": zero_point(source.info),
            "groups": dict(zip(("input_step", "weights_step", "output_step"), steps, strict=True)),
        },
    )
