"""Functions on images are written for channels-last layouts; these views serve the others."""

from __future__ import annotations

import numpy as np

from armnn_py.graph import Array
from armnn_py.layers.window import DataLayout


def to_channels_last(x: Array, layout: DataLayout) -> Array:
    return x if layout.channels_last else np.moveaxis(x, 1, -1)


def from_channels_last(x: Array, layout: DataLayout) -> Array:
    return x if layout.channels_last else np.moveaxis(x, -1, 1)
