"""What the layers on images share."""

from __future__ import annotations

from collections.abc import Sequence

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Fields, Shape

_MAX_REACH = 2**28  # so that a few pixels past a window's last position still count in 32 bits


def layout_refusal(layer: AnyLayer) -> str | None:
    return None if layer.descriptor.data_layout is ann.DataLayout.NHWC else "its kernels take only NHWC images"


def reach_refusal(windows: Sequence[ann.Window]) -> str | None:
    reach = max(each.output * each.stride + each.size * each.dilation + each.before + each.after for each in windows)
    return "its window reaches too far" if reach > _MAX_REACH else None


def window_arguments(windows: Sequence[ann.Window], image: Shape) -> Fields:
    """`vertical` and `horizontal`, as kernels/window.cl has them."""
    axes = zip(("vertical", "horizontal"), windows, image[1:3], strict=True)
    return {name: {**window._asdict(), "inputs": length, "outputs": window.output} for name, window, length in axes}
