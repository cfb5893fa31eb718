"""Picks the kernel for a convolution whose epilogue and output are settled."""

from __future__ import annotations

from armnn_py.backends.accelerated.convolution import narrow
from armnn_py.backends.accelerated.convolution.direct import add_direct
from armnn_py.backends.accelerated.convolution.epilogue import Epilogue
from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.convolution.separable import Depthwise, add_separable
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.plan.copying import copy
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View

_WIDE_GROUP = 32  # channels from which a group repays a step of its own, which may be Winograd's


def is_depthwise(convolution: Convolution) -> bool:
    return convolution.filter.shape[3] == 1 and convolution.source.shape[3] > 1


def add_convolution(planner: Planner, convolution: Convolution, epilogue: Epilogue, output: View) -> None:
    source, vertical, horizontal, filter = convolution
    if is_depthwise(convolution):
        depthwise = Depthwise(_repeated(planner, source, filter.columns), vertical, horizontal, filter, epilogue)
        add_separable(planner, depthwise, None, output)
        return
    if convolution.groups > 1 and not _repays_steps_for_groups(planner, convolution):
        add_direct(planner, convolution, epilogue, output)
        return
    columns = convolution.group_columns
    for group, first in enumerate(range(0, filter.columns, columns)):
        residual = epilogue.residual and _channels(epilogue.residual, first, columns)
        part = _group(convolution, group)
        _add_dense(planner, part, epilogue._replace(residual=residual), _channels(output, first, columns))


def _group(convolution: Convolution, index: int) -> Convolution:
    depth, columns = convolution.filter.shape[3], convolution.group_columns
    source = _channels(convolution.source, index * depth, depth)
    return convolution._replace(source=source, filter=convolution.filter.with_columns(index * columns, columns))


def _repays_steps_for_groups(planner: Planner, convolution: Convolution) -> bool:
    """Narrower groups gain by Winograd only on one thread, and only 8 bits give the same results either way."""
    width = min(convolution.filter.shape[3], convolution.group_columns)
    if planner.threads == 1 and convolution.filter.precision == "q8" and _WIDE_GROUP // 2 <= width < _WIDE_GROUP:
        return winograd_size(planner, _group(convolution, 0)) is not None
    return width >= _WIDE_GROUP


def winograd_size(planner: Planner, convolution: Convolution) -> int | None:
    """The outputs along each side of a tile, or None if the direct kernel is the better one."""
    _, vertical, horizontal, _ = convolution
    fits = all((window.size, window.stride, window.dilation) == (3, 1, 1) for window in (vertical, horizontal))
    if not (fits and planner.allows_winograd):
        return None
    from armnn_py.backends.accelerated.convolution.winograd import best_size

    return best_size(planner, convolution)


def _add_dense(planner: Planner, convolution: Convolution, epilogue: Epilogue, output: View) -> None:
    if size := winograd_size(planner, convolution):
        from armnn_py.backends.accelerated.convolution.winograd import add_winograd

        add_winograd(planner, convolution, epilogue, output, size)
    elif (count := _pixels_to_join(planner, convolution, epilogue, output)) > 1:
        _add_joined(planner, convolution, epilogue, output, count)
    else:
        add_direct(planner, convolution, epilogue, output)


def _pixels_to_join(planner: Planner, convolution: Convolution, epilogue: Epilogue, output: View) -> int:
    if not all(map(narrow.has_adjacent_pixels, (output, epilogue.residual or output))):
        return 1
    return narrow.pixels_to_join(convolution, tiles_of(planner.target, convolution.filter.precision))


def _add_joined(planner: Planner, convolution: Convolution, epilogue: Epilogue, output: View, count: int) -> None:
    residual, width = epilogue.residual, convolution.horizontal.output
    done = narrow.joined_width(width, count)

    def in_groups(image: View) -> View:
        return narrow.in_groups(narrow.columns_before(image, done), count)

    grouped = epilogue._replace(residual=residual and in_groups(residual))
    add_direct(planner, narrow.joined(convolution, count), grouped, in_groups(output))
    if done < width:
        rest = epilogue._replace(residual=residual and narrow.columns_from(residual, done))
        add_direct(planner, narrow.rest_from(convolution, done), rest, narrow.columns_from(output, done))


def _channels(image: View, first: int, count: int) -> View:
    return image.box((0, 0, 0, first), (*image.shape[:3], count))


def _repeated(planner: Planner, image: View, channels: int) -> View:
    """Each channel as many times as it has filters."""
    if channels == image.shape[3]:
        return image
    repeated = planner.temporary((*image.shape[:3], channels), image.dtype)
    shape = (*image.shape, channels // image.shape[3])
    target = repeated.reshaped(shape)
    assert target is not None
    copy(planner, image._replace(shape=shape, strides=(*image.strides, 0)), target)
    return repeated
