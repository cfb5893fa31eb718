"""A convolution as a GEMM over bands of rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.images import (
    UNIT_WINDOW,
    image_arguments,
    padded_length,
    reach,
    source_arguments,
)
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.packing import pack_filter
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.arguments import Grid
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.integers import round_up
from armnn_py.layers.window import Window
from armnn_py.sizes import is_one


class Convolution(NamedTuple):
    source: View  # NHWC, with contiguous channels
    vertical: Window
    horizontal: Window
    filter: Filter

    @classmethod
    def pointwise(cls, source: View, filter: Filter) -> Convolution:
        _, height, width, _ = source.shape
        return cls(source, UNIT_WINDOW._replace(output=height), UNIT_WINDOW._replace(output=width), filter)

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        return self.source.shape[0], self.vertical.output, self.horizontal.output, self.filter.columns

    @property
    def groups(self) -> int:
        return self.source.shape[3] // self.filter.shape[3]

    @property
    def group_columns(self) -> int:
        return self.filter.columns // self.groups

    @property
    def pixels(self) -> int:
        return self.source.shape[0] * self.vertical.output * self.horizontal.output

    @property
    def macs(self) -> int:
        return self.pixels * self.filter.size

    @property
    def is_padded(self) -> bool:
        _, height, width, _ = self.source.shape
        return padded_length(self.vertical, height) > height or padded_length(self.horizontal, width) > width

    @property
    def is_pointwise(self) -> bool:
        return self.vertical.size == self.horizontal.size == 1 and not self.is_padded

    @property
    def is_one_row(self) -> bool:
        return self.vertical.size == 1 and is_one(padded_length(self.vertical, self.source.shape[1]))

    def without_strides(self) -> Convolution:
        """A pointwise convolution on just the pixels that it reads."""
        rows, columns = (slice(0, reach(window), window.stride) for window in (self.vertical, self.horizontal))
        return self.pointwise(self.source.indexed((slice(None), rows, columns, slice(None))), self.filter)

    def upright(self) -> Convolution:
        """An image of one row as one of one column, which can be cut into bands. The taps keep their order."""
        return self._replace(source=upright(self.source), vertical=self.horizontal, horizontal=self.vertical)

    def cycles(self, tiles: Tiles) -> float:
        return self.groups * tiles.cycles(self.pixels, self.group_columns, self.filter.size // self.filter.columns)


def upright(image: View) -> View:
    return image.transposed((0, 2, 1, 3))


def product_arguments(
    steps: StepList,
    tiles: Tiles,
    convolution: Convolution,
    epilogue: Epilogue,
    *,
    vectors: int,
    band_rows: int,
    output_strides: tuple[int, ...],
    scratch: Scratch,
) -> dict[str, Any]:
    """`product_args` for bands of up to `band_rows`, whose rows and pixels go `output_strides` apart."""
    source, vertical, horizontal, filter = convolution
    channels, width = source.shape[3], horizontal.output
    staging = source_arguments(source.shape, vertical, horizontal, filter.input_zero_point)

    # A whole row of the window is one run if its pixels are neighbours, as they always are once staged.
    is_grouped, columns = convolution.groups > 1, convolution.group_columns
    taps_per_row = horizontal.size if horizontal.dilation > 1 or is_grouped else 1
    # So is the whole window, in an image of one column.
    is_one_run = is_one(staging["padded_width"]) and vertical.size > 1 and vertical.dilation == 1 and not is_grouped
    tap_rows = 1 if is_one_run else vertical.size
    depth = filter.shape[3] * vertical.size * horizontal.size // (tap_rows * taps_per_row)
    if is_grouped:
        filter = filter.with_spacing(columns, round_up(columns, tiles.lanes))
    panels = pack_filter(steps, tiles, filter, tap_rows * taps_per_row, vectors)
    is_staged = bool(
        tiles.converts_operands
        or convolution.is_padded
        or (depth > channels and source.strides[1 if is_one_run else 2] != channels * source.dtype.itemsize)
        or depth % (steps.target.vector_bytes if panels.terms.zero_point else tiles.depth_step)
    )
    pixel_stride = channels * tiles.operand_bytes if is_staged else source.strides[2]
    row_stride = staging["padded_width"] * pixel_stride if is_staged else source.strides[1]
    return {
        "source": {"image": image_arguments(source), **staging},
        "stride_y": vertical.stride,
        "extent_y": vertical.extent,
        "output_width": width,
        "is_staged": is_staged,
        "staged_at": scratch.take(reach(vertical, band_rows) * row_stride if is_staged else 0),
        "row_terms_at": scratch.take(4 * band_rows * width) if panels.terms.zero_point else 0,
        "input_offsets": Grid(band_rows, width, vertical.stride * row_stride, horizontal.stride * pixel_stride),
        "output_offsets": Grid(band_rows, width, *output_strides),
        "residual_offsets": epilogue.residual and Grid(band_rows, width, *epilogue.residual.strides[1:3]),
        "taps": Grid(tap_rows, taps_per_row, vertical.dilation * row_stride, horizontal.dilation * pixel_stride),
        "tap_count": tap_rows * taps_per_row,
        "depth": round_up(depth, tiles.depth_step),
        "panels": panels.data,
        "panel_vectors": vectors,
        "weight_zero_point": panels.terms.zero_point,
        "has_extreme_weights": panels.terms.has_extreme_weights,
        "magnitude": panels.terms.magnitude,
        "epilogue": epilogue.arguments(convolution.filter),
        "columns_per_group": columns if is_grouped else 0,
        "channels_per_group": filter.shape[3] if is_grouped else 0,
        **_copies_arguments(tiles, filter, scratch),
    }


def _copies_arguments(tiles: Tiles, filter: Filter, scratch: Scratch) -> dict[str, Any]:
    """What `convolution/copies.c` needs to keep a NaN out of the pixels whose copy has only a zero for it."""
    if tiles.precision not in ("f32", "f16") or all(tap >= 0 for taps in filter.copies for tap in taps):
        return {}
    read = [[at for at, tap in enumerate(taps) if tap >= 0] for taps in filter.copies]
    spans = [(places[0], places[-1] + 1) if places else (0, 0) for places in read]
    row_bytes = (filter.size // filter.columns + filter.columns) * tiles.operand_bytes
    return {
        "copy_spans": np.array(spans, np.intp) * filter.shape[3],
        "copy_columns": filter.columns // len(filter.copies),
        "copies_at": scratch.take(tiles.rows[0] * row_bytes),
    }
