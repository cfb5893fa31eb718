"""Plans the kernel that does a depthwise convolution together with its neighbours."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.images import (
    FEWEST_PIXELS,
    bands_arguments,
    image_arguments,
    padded_length,
    reach,
    source_arguments,
)
from armnn_py.backends.accelerated.convolution.planes import choose_planes, plane_weights
from armnn_py.backends.accelerated.convolution.product import Convolution, product_arguments
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.gemm.tiles import Tiles, product_tiles
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import ABSOLUTE, View
from armnn_py.integers import ceil_div, even_part, round_up
from armnn_py.layers.window import Window
from armnn_py.sizes import if_less, larger, smaller

_PLANES_PER_L2, _OPERANDS_PER_L2 = 8, 2  # the rest of the cache is for the weights
_ROWS_PER_SHARED_ROW = 3.5  # a thread's share of the rows, over the rows that it must compute again


class Expansion(NamedTuple):
    convolution: Convolution
    epilogue: Epilogue


class Frames(NamedTuple):
    """The window along the depth of volumes, each of which is `length` images."""

    window: Window
    length: int


class Depthwise(NamedTuple):
    source: View | Expansion
    vertical: Window
    horizontal: Window
    filter: Filter  # [channels, H, W, 1], or with a group's few channels or a volume's frames last
    epilogue: Epilogue
    frames: Frames | None = None

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self.source.shape if isinstance(self.source, View) else self.source.convolution.output_shape

    @property
    def output_shape(self) -> tuple[int, int, int, int]:
        images = self.input_shape[0]
        if self.frames:
            images = images // self.frames.length * self.frames.window.output
        return images, self.vertical.output, self.horizontal.output, self.filter.columns

    @property
    def shared_rows(self) -> int:
        return max(self.vertical.extent - self.vertical.stride, 0)

    def shares_tiles(self, steps: StepList) -> bool:
        """Whether a projection would multiply as the expansion does. Fast math may have bfloat16 for only one."""
        if isinstance(self.source, View):
            return True
        depths = self.source.convolution.source.shape[3], self.filter.columns
        return len({product_tiles(steps, self.filter.precision, depth) for depth in depths}) == 1

    def splits_by_rows(self, threads: int) -> bool:
        """Whether threads can each take whole rows, as a fused projection needs, without much repeated work."""
        rows = self.input_shape[0] * self.input_shape[1]
        return threads == 1 or rows >= threads * max(self.shared_rows, 1) * _ROWS_PER_SHARED_ROW


class Projection(NamedTuple):
    filter: Filter
    epilogue: Epilogue


def add_separable(steps: StepList, depthwise: Depthwise, projection: Projection | None, output: View) -> None:
    source, vertical, horizontal, filter, epilogue, frames = depthwise
    images, height, width, channels = depthwise.output_shape
    depths = [source.convolution.source.shape[3]] if isinstance(source, Expansion) else []
    if projection:
        depths.append(channels)
    tiles, scratch = product_tiles(steps, filter.precision, *depths), Scratch()
    vector_bytes, planes = steps.target.vector_bytes, choose_planes(steps.target, filter, vertical, horizontal)
    pitch = padded_length(horizontal, depthwise.input_shape[2]) * vector_bytes

    macs = images * height * width * filter.size
    cycles = macs / tiles.lanes / (1 + planes.hold_bytes)
    if isinstance(source, Expansion):
        macs, cycles = macs + source.convolution.macs, cycles + source.convolution.cycles(tiles)
    if projection:
        macs += images * height * width * projection.filter.size
        cycles += tiles.cycles(images * height * width, projection.filter.columns, channels)
    tasks = steps.tasks_for(cycles)
    panel = planes.per_panel * planes.channels
    layers = frames.window.size if frames else 1
    rows = _cached_rows(steps, tiles, depthwise, planes.per_panel * layers * pitch, projection is not None)
    rows, group_columns = _cut(steps, depthwise, rows, panel, tasks, projection is not None)
    units, bands = bands_arguments(depthwise.output_shape, rows, group_columns)

    layer_bytes = reach(vertical, rows) * pitch
    plane_bytes = layers * layer_bytes
    arguments: dict[str, Any] = {
        "source": source_arguments(depthwise.input_shape, vertical, horizontal, filter.input_zero_point),
        "plane_bytes": plane_bytes,
        "planes_at": scratch.take(planes.per_panel * plane_bytes),
    }
    if isinstance(source, View):
        arguments["source"]["image"] = image_arguments(source)
    else:
        arguments["shared_rows_at"] = scratch.take(
            ceil_div(group_columns, planes.channels) * depthwise.shared_rows * pitch
        )
        arguments["expand"] = product_arguments(
            steps,
            tiles,
            *source,
            vectors=planes.panel_vectors,
            band_rows=smaller(reach(vertical, rows), depthwise.input_shape[1]),
            output_strides=(pitch, vector_bytes),
            scratch=scratch,
        )
    if projection:
        band = View.dense((1, rows, width, channels), output.dtype, ABSOLUTE)
        arguments["band_at"] = scratch.take(band.buffer.size)
        arguments["project"] = product_arguments(
            steps,
            tiles,
            Convolution.pointwise(band, projection.filter),
            projection.epilogue,
            vectors=tiles.panel_vectors(projection.filter.columns),
            band_rows=rows,
            output_strides=output.strides[1:3],
            scratch=scratch,
        )
    group = 1 if frames else filter.shape[3]
    steps.step(
        f"separable_{tiles.precision}",
        units,
        cycles,
        scratch=scratch.size,
        macs=macs,
        expands=isinstance(source, Expansion),
        projects=projection is not None,
        window={
            "height": vertical.size,
            "width": horizontal.size,
            "stride_y": vertical.stride,
            "stride_x": horizontal.stride,
            "dilation_y": vertical.dilation,
            "dilation_x": horizontal.dilation,
            "passes": filter.shape[3],
            "group": group,
            "pass_stride": layer_bytes if frames else 0,
        },
        has_byte_planes=planes.hold_bytes,
        ceilings=epilogue.ceilings,
        epilogue=epilogue.arguments(filter),
        output=image_arguments(output),
        bands=bands,
        panel_planes=planes.per_panel,
        projected_columns=output.shape[3],
        **plane_weights(steps.target, planes, filter, group)._asdict(),
        **(_frames_arguments(*frames) if frames else {}),
        **arguments,
    )


def _frames_arguments(window: Window, length: int) -> dict[str, Any]:
    return {
        "frames": length,
        "output_frames": window.output,
        "frame_stride": window.stride,
        "frame_dilation": window.dilation,
        "frames_before": window.before,
    }


def _cached_rows(steps: StepList, tiles: Tiles, depthwise: Depthwise, plane_row_bytes: int, projects: bool) -> int:
    """The rows of the tallest band that keeps in cache what each panel reads or writes."""
    _, _, width, channels = depthwise.output_shape
    source, stride, shared = depthwise.source, depthwise.vertical.stride, depthwise.shared_rows
    operands = width * channels if projects else 0
    if isinstance(source, Expansion):
        operands += stride * source.convolution.vertical.stride * math.prod(source.convolution.source.shape[2:])
    by_planes = (steps.target.l2_bytes // _PLANES_PER_L2 // plane_row_bytes - shared) // stride
    by_operands = steps.target.l2_bytes // _OPERANDS_PER_L2 // larger(operands * tiles.operand_bytes, 1)
    return larger(
        smaller(by_planes, larger(by_operands, ceil_div(FEWEST_PIXELS, width))), ceil_div(2 * shared, stride), 1
    )


def _cut(steps: StepList, depthwise: Depthwise, rows: int, panel: int, tasks: int, projects: bool) -> tuple[int, int]:
    """The rows of a band, `rows` at most, and the channels of a group."""
    images, height, _, channels = depthwise.output_shape
    if steps.threads == 1:
        return even_part(height, rows), channels
    if not (projects or depthwise.splits_by_rows(steps.threads)):
        return even_part(height, rows), even_part(channels, ceil_div(channels, tasks), panel)
    multiple = if_less(0, images % steps.threads, if_less(1, tasks, steps.threads, 1), 1)
    return ceil_div(height, round_up(ceil_div(height, rows), multiple)), channels
