"""Operators that read an image at computed places."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.movement import stated_shape
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.tables import reserve_table
from armnn_py.graph import TensorInfo
from armnn_py.layers.sampling import GridSampleDescriptor, Interpolation, Outside, RoiAlignDescriptor
from armnn_py.layers.shapes import require


@operator("GridSample", "com.microsoft.GridSample")
def grid_sample(
    op: Builder,
    x: Slot,
    grid: Slot,
    *,
    align_corners: bool = False,
    mode: Literal["linear", "bilinear", "nearest", "cubic", "bicubic"] = "linear",
    padding_mode: Literal["zeros", "border", "reflection"] = "zeros",
) -> Slot:
    descriptor = GridSampleDescriptor(Interpolation(mode.removeprefix("bi")), Outside(padding_mode), align_corners)
    return op.add(descriptor, x, grid)


def _affine_grid_outline(op: Builder) -> Sequence[TensorInfo]:
    size = stated_shape(op.input(1))
    return [op.first.info.with_shape(size and (size[0], *size[2:], max(len(size) - 2, 0)))]


@operator("AffineGrid", outline=_affine_grid_outline)
def affine_grid(op: Builder, theta: Slot, size: Ints, *, align_corners: bool = False) -> Slot:
    lengths = size[2:]
    require(len(lengths) in (2, 3) and min(size) > 0, f"{list(size)} is not the shape of an image or a volume")
    reserve_table(op.network, (*lengths, 4), "a grid")
    edges = [1.0 if align_corners else 1 - 1 / length for length in lengths]
    axes = np.meshgrid(
        *[np.linspace(-edge, edge, length) for edge, length in zip(edges, lengths, strict=True)], indexing="ij"
    )
    places = np.stack([*axes[::-1], np.ones(lengths)], -1).reshape(math.prod(lengths), -1)
    moved = product(op, op.constant(places, theta.info.dtype), theta, transpose_b=True)
    return op.reshape(moved, (size[0], *lengths, len(lengths)))


@operator("RoiAlign")
def roi_align(
    op: Builder,
    x: Slot,
    boxes: Slot,
    batch_indices: Slot,
    *,
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] | None = None,
    mode: Literal["avg", "max"] = "avg",
    output_height: int = 1,
    output_width: int = 1,
    sampling_ratio: int = 0,
    spatial_scale: float = 1.0,
) -> Slot:
    half_pixel = coordinate_transformation_mode == "half_pixel" if coordinate_transformation_mode else op.version >= 16
    descriptor = RoiAlignDescriptor(
        output_height, output_width, sampling_ratio, spatial_scale, mode == "max", half_pixel
    )
    return op.add(descriptor, x, boxes, batch_indices)
