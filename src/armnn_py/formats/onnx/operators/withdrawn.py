"""Experimental operators that ONNX has dropped, but that models converted from Caffe and Core ML still hold."""

from __future__ import annotations

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot
from armnn_py.formats.onnx.registry import operator, same_rank, same_shape
from armnn_py.graph import OPEN
from armnn_py.layers.shapes import require, require_rank


@operator("ImageScaler", outline=same_shape)
def image_scaler(op: Builder, x: Slot, *, bias: Floats = (), scale: float = 1.0) -> Slot:
    require_rank(op.shape(x), 4)
    require(not bias or x.shape[1] in (OPEN, len(bias)), f"{len(bias)} biases do not fit the channels of {x.info}")
    return op.plus(op.scaled(x, scale), np.reshape(bias, (-1, 1, 1))) if bias else op.scaled(x, scale)


@operator("Crop", outline=same_rank)
def crop(op: Builder, x: Slot, *, border: Ints, scale: Ints = ()) -> Slot:
    """A `scale` is the height and width to keep, in place of the far borders."""
    require_rank(op.shape(x), 4)
    require(len(border) == 4 and len(scale) in (0, 2), "it needs four borders, and no size or two")
    left, top, right, bottom = border
    height, width = op.size(x, 2), op.size(x, 3)
    end_y, end_x = (top + scale[0], left + scale[1]) if scale else (height - bottom, width - right)
    require(0 <= top <= end_y <= height and 0 <= left <= end_x <= width, f"what is kept does not lie in {x.info}")
    return op.slice(x, {2: slice(top, end_y), 3: slice(left, end_x)})
