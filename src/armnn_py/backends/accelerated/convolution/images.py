"""NHWC views, and a thread's scratch memory, as the convolution kernels' arguments describe them."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

from armnn_py.backends.accelerated.convolution.filters import grid_offsets
from armnn_py.backends.accelerated.views import View, round_up
from armnn_py.graph import Array
from armnn_py.layers.window import Window

UNIT_WINDOW = Window(size=1, stride=1, dilation=1, before=0, after=0, output=0)
FEWEST_PIXELS = 48  # in a band, to repay fetching a panel
_OVERRUN = 128  # staging and row sums work in whole vectors


class Scratch:
    """Hands out offsets in a thread's scratch memory."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        offset, self.size = self.size, self.size + round_up(size + _OVERRUN)
        return offset


def image_arguments(view: View) -> dict[str, Any]:
    image_stride, row_stride, pixel_stride, _ = view.strides
    return {"data": view, "image_stride": image_stride, "row_stride": row_stride, "pixel_stride": pixel_stride}


def reach(window: Window, outputs: int | None = None) -> int:
    """How many inputs, padding included, some neighbouring outputs read; by default, all."""
    return ((window.output if outputs is None else outputs) - 1) * window.stride + window.extent


def padded_length(window: Window, length: int) -> int:
    return max(window.before + length, reach(window))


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
    count = -(-height // rows)
    sizes = {"images": images, "height": height, "width": width, "columns": columns}
    return images * count * -(-columns // group_columns), {
        **sizes,
        "count": count,
        "rows": rows,
        "group_columns": group_columns,
    }


def even_part(total: int, largest: int, multiple: int = 1) -> int:
    """The size of each part when `total` is cut as evenly as can be into parts of about `largest` at most."""
    return round_up(-(-total // -(-total // max(largest, 1))), multiple)


@lru_cache(256)
def pixel_offsets(rows: int, width: int, row_stride: int, pixel_stride: int) -> Array:
    return grid_offsets((rows, width), (row_stride, pixel_stride))
