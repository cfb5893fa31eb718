"""NHWC views and their bands, as the convolution kernels' arguments describe them."""

from __future__ import annotations

from typing import Any

from armnn_py.backends.accelerated.plan.views import View
from armnn_py.integers import ceil_div
from armnn_py.layers.window import Window
from armnn_py.sizes import larger

UNIT_WINDOW = Window(size=1, stride=1, dilation=1, before=0, after=0, output=0)
FEWEST_PIXELS = 48  # in a band, to repay fetching a panel


def image_arguments(view: View) -> dict[str, Any]:
    image_stride, row_stride, pixel_stride, _ = view.strides
    return {"data": view, "image_stride": image_stride, "row_stride": row_stride, "pixel_stride": pixel_stride}


def reach(window: Window, outputs: int | None = None) -> int:
    """How many inputs, padding included, some neighbouring outputs read; by default, all."""
    return ((window.output if outputs is None else outputs) - 1) * window.stride + window.extent


def padded_length(window: Window, length: int) -> int:
    return larger(window.before + length, reach(window))


def source_arguments(shape: tuple[int, ...], vertical: Window, horizontal: Window, zero_point: int) -> dict[str, Any]:
    _, height, width, channels = shape
    return {
        "height": height,
        "width": width,
        "channels": channels,
        "pad_top": vertical.before,
        "pad_left": horizontal.before,
        "padded_width": padded_length(horizontal, width),
        "zero_point": zero_point,
    }


def bands_arguments(shape: tuple[int, ...], rows: int, group_columns: int) -> tuple[int, dict[str, Any]]:
    """The number of units, and the arguments, for an output cut into bands of rows and groups of columns."""
    images, height, width, columns = shape
    count = ceil_div(height, rows)
    sizes = {"images": images, "height": height, "width": width, "columns": columns}
    units = images * count * ceil_div(columns, group_columns)
    return units, {**sizes, "count": count, "rows": rows, "group_columns": group_columns}
