"""Reading an image at computed places."""

from __future__ import annotations

import itertools
import math

import numpy as np

from armnn_py.backends.reference.indexing import checked
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import floating, real
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.layers.sampling import GridSampleDescriptor, Interpolation, Outside, RoiAlignDescriptor, cubic_weight
from armnn_py.limits import limits

_CUBIC_COEFFICIENT = -0.75


def _confined(places: Array, length: int, descriptor: GridSampleDescriptor) -> Array:
    """Places beyond the edge, moved to where their values come from."""
    if descriptor.outside is Outside.REFLECTION:
        low, span = (0.0, length - 1) if descriptor.align_corners else (-0.5, length)
        places = low + span - np.abs((places - low) % (2 * span or 1) - span)
    return places if descriptor.outside is Outside.ZEROS else places.clip(0, length - 1)


def _taps(grid: Array, length: int, descriptor: GridSampleDescriptor) -> list[tuple[Array, Array]]:
    """The pixels that places along one axis read, each with its weight."""
    places = (grid + 1) / 2 * (length - 1) if descriptor.align_corners else ((grid + 1) * length - 1) / 2
    places = np.nan_to_num(grid if descriptor.in_pixels else places, nan=-2.0).clip(-(2**24), 2**24)
    places = places.astype(np.float64)
    if descriptor.interpolation is Interpolation.CUBIC:
        pixels = [np.floor(places) + offset for offset in range(-1, 3)]
        taps = [(_confined(at, length, descriptor), cubic_weight(at - places, _CUBIC_COEFFICIENT)) for at in pixels]
    elif descriptor.interpolation is Interpolation.LINEAR:
        before, fraction = np.divmod(_confined(places, length, descriptor), 1)
        taps = [(before, 1 - fraction), (before + 1, fraction)]
    else:
        taps = [(_confined(np.rint(places), length, descriptor), np.ones_like(places))]
    return [(at.clip(0, length - 1).astype(np.intp), weight * ((at >= 0) & (at < length))) for at, weight in taps]


def _weighted(pixels: Array, weights: Array) -> Array:
    """A pixel of no weight is not read, so it may be NaN or infinite."""
    by_pixel = weights[..., np.newaxis]
    return np.asarray(np.where(by_pixel == 0, 0, pixels) * by_pixel)


@implements(GridSampleDescriptor, reads=floating)
def grid_sample(node: Node[GridSampleDescriptor], image: Array, grid: Array) -> Array:
    pixels = np.ascontiguousarray(np.moveaxis(image, 1, -1))
    batch = np.arange(len(image)).reshape((len(image),) + (1,) * (image.ndim - 2))
    by_axis = [_taps(grid[..., -1 - axis], length, node.descriptor) for axis, length in enumerate(image.shape[2:])]
    total = np.zeros((*grid.shape[:-1], image.shape[1]))
    for corner in itertools.product(*by_axis):
        indices, weights = zip(*corner, strict=True)
        total += _weighted(pixels[batch, *indices], np.prod(weights, axis=0))
    return np.moveaxis(total, -1, 1)


def _box_taps(
    start: float, end: float, bins: int, length: int, descriptor: RoiAlignDescriptor
) -> list[tuple[Array, Array]]:
    """The two pixels, and their weights, of each sample of each bin along one axis: all [bins, samples]."""
    extent = end - start if descriptor.half_pixel else max(end - start, 1.0)
    samples = descriptor.sampling_ratio if descriptor.sampling_ratio > 0 else max(math.ceil(extent / bins), 0)
    limits.check_tensor((bins, samples), 8, "the samples of a box")
    places = start + (np.arange(bins)[:, np.newaxis] + (np.arange(samples) + 0.5) / max(samples, 1)) * extent / bins
    is_near = (places >= -1) & (places <= length)
    before, fraction = np.divmod(places.clip(0, length - 1), 1)
    before = before.astype(np.intp)
    return [(before, (1 - fraction) * is_near), (np.minimum(before + 1, length - 1), fraction * is_near)]


@implements(RoiAlignDescriptor, reads=real)
def roi_align(node: Node[RoiAlignDescriptor], image: Array, boxes: Array, batch_indices: Array) -> Array:
    descriptor, (_, channels, height, width) = node.descriptor, image.shape
    corners = boxes * descriptor.spatial_scale - 0.5 * descriptor.half_pixel
    if not np.isfinite(corners).all():
        raise InvalidArgumentError("a box has a corner that is not finite")
    pixels = np.ascontiguousarray(np.moveaxis(image, 1, -1))
    result = np.zeros((len(boxes), descriptor.output_height, descriptor.output_width, channels), image.dtype)
    for pooled, (left, top, right, bottom), batch in zip(
        result, corners.tolist(), checked(batch_indices, len(image)), strict=True
    ):
        rows = _box_taps(top, bottom, descriptor.output_height, height, descriptor)
        columns = _box_taps(left, right, descriptor.output_width, width, descriptor)
        limits.check_tensor((rows[0][0].size, columns[0][0].size, channels), 32, "the samples of a box")
        terms = np.stack(
            [
                _weighted(pixels[batch][y[..., None, None], x], np.multiply.outer(y_weight, x_weight))
                for (y, y_weight), (x, x_weight) in itertools.product(rows, columns)
            ]
        )
        # ONNX takes the maximum of the weighted corners, not of the interpolated samples.
        if terms.size:
            pooled[...] = terms.max((0, 2, 4)) if descriptor.takes_maximum else terms.sum(0).mean((1, 3))
    return np.moveaxis(result, -1, 1)
