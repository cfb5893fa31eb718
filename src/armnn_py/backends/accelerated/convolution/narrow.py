"""A convolution with too few filters to fill a vector, as one that makes several neighbouring pixels at once."""

from __future__ import annotations

from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.views import View

_WORTHWHILE = 0.8  # of the plain convolution's time
_SHORTEST_ROW = 32  # that repays a second step for what is left over


def pixels_to_join(convolution: Convolution, tiles: Tiles) -> int:
    """How many outputs should share a vector. They gain as far as their windows overlap."""
    source, _, window, filter = convolution
    count = tiles.lanes // filter.columns
    if count < 2 or window.dilation > 1 or filter.copies or filter.columns < filter.weights.shape[filter.axes[0]]:
        return 1
    if window.size + (count - 1) * window.stride >= _WORTHWHILE * count * window.size:
        return 1
    rest_starts = window.output // count * count * window.stride - window.before
    has_rest_outside = window.output % count and not 0 <= rest_starts < source.shape[2]
    return 1 if window.output < max(2 * count, _SHORTEST_ROW) or has_rest_outside else count


def joined(convolution: Convolution, count: int) -> Convolution:
    """Makes each whole group of `count` outputs as one pixel, from shifted copies of the filters."""
    window = convolution.horizontal
    size = window.size + (count - 1) * window.stride
    starts = range(0, count * window.stride, window.stride)
    copies = tuple(tuple(at - start if 0 <= at - start < window.size else -1 for at in range(size)) for start in starts)
    wide = window._replace(size=size, stride=count * window.stride, output=window.output // count)
    return convolution._replace(horizontal=wide, filter=convolution.filter.with_copies(copies))


def rest_from(convolution: Convolution, first: int) -> Convolution:
    """Makes the outputs of each row from `first` on."""
    window = convolution.horizontal
    source = columns_from(convolution.source, first * window.stride - window.before)
    return convolution._replace(source=source, horizontal=window._replace(before=0, output=window.output - first))


def has_adjacent_pixels(image: View) -> bool:
    return image.strides[2] == image.shape[3] * image.dtype.itemsize


def in_groups(image: View, count: int) -> View:
    """Each whole group of `count` adjacent pixels as one."""
    batch, height, width, channels = image.shape
    strides = (*image.strides[:2], count * image.strides[2], image.dtype.itemsize)
    return image._replace(shape=(batch, height, width // count, count * channels), strides=strides)


def columns_from(image: View, first: int) -> View:
    return image.indexed((slice(None), slice(None), slice(first, None), slice(None)))
