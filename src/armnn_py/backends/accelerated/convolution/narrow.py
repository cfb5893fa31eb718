"""A convolution with too few filters to fill a vector, as one that makes several neighbouring pixels at once."""

from __future__ import annotations

from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.gemm.tiles import Tiles
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.sizes import is_traced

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
    # A traced width is taken to be long, so that one plan serves nearly all widths.
    if window.output < (2 * count if is_traced(window.output) else max(2 * count, _SHORTEST_ROW)):
        return 1
    done = joined_width(window.output, count)
    has_rest_outside = done < window.output and not 0 <= done * window.stride - window.before < source.shape[2]
    return 1 if has_rest_outside else count


def joined_width(width: int, count: int) -> int:
    """How many of a row's outputs are joined. A traced width always leaves a rest, so that its steps are the same."""
    return (width - 1 if is_traced(width) else width) // count * count


def joined(convolution: Convolution, count: int) -> Convolution:
    """Makes each whole group of `count` outputs as one pixel, from shifted copies of the filters."""
    window = convolution.horizontal
    size = window.size + (count - 1) * window.stride
    starts = range(0, count * window.stride, window.stride)
    copies = tuple(tuple(at - start if 0 <= at - start < window.size else -1 for at in range(size)) for start in starts)
    wide = window._replace(size=size, stride=count * window.stride, output=joined_width(window.output, count) // count)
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


def columns_before(image: View, end: int) -> View:
    return image._replace(shape=(*image.shape[:2], end, image.shape[3]))


def columns_from(image: View, first: int) -> View:
    return image.indexed((slice(None), slice(None), slice(first, None), slice(None)))
