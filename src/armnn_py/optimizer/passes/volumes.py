"""Windows over volumes as windows over images, for which there are kernels."""

from __future__ import annotations

from armnn_py.graph import AnyLayer, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.convolution import Convolution2dDescriptor, Convolution3dDescriptor
from armnn_py.layers.elementwise import AdditionDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor, ReshapeDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor, Pooling3dDescriptor
from armnn_py.layers.slicing import StridedSliceDescriptor
from armnn_py.layers.window import DataLayout, Window
from armnn_py.limits import limits
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import is_float, keeps_type, rebuild, rule, source

_DEEPEST_FILTER = 16


def _is_float_volume(layer: AnyLayer, layout: DataLayout) -> bool:
    x = source(layer)
    return layout is DataLayout.NDHWC and is_float(x) and keeps_type(layer) and x.info.is_static and x.info.size > 0


def _as_images(network: Network, volume: OutputSlot) -> OutputSlot:
    batch, depth, *image = volume.shape
    images: OutputSlot = network.add(ReshapeDescriptor((batch * depth, *image)), volume)
    return images


def _taps(network: Network, volume: OutputSlot, window: Window) -> list[OutputSlot]:
    """For each tap along the depth, the slice that it reads for each of the output's, as images."""
    padded = network.add(PadDescriptor(((0, 0), (window.before, window.after), (0, 0), (0, 0), (0, 0))), volume)
    batch, depth, *image = padded.shape
    taps = []
    for first in range(0, window.extent, window.dilation):
        end = min(first + window.output * window.stride, depth)
        every = StridedSliceDescriptor((0, first, 0, 0, 0), (batch, end, *image), (1, window.stride, 1, 1, 1))
        taps.append(_as_images(network, network.add(every, padded)))
    return taps


@rule(Convolution3dDescriptor)
def convolve_volume_as_images(network: Network, layer: Layer[Convolution3dDescriptor]) -> Replacement:
    (x, weights, *bias), groups = layer.inputs, layer.descriptor.groups
    if not _is_float_volume(layer, layer.descriptor.data_layout) or not is_float(weights) or not weights.is_constant:
        return None
    deep, high, wide = layer.descriptor.windows(x.shape, weights.shape)
    if deep.size > 1 and layer.descriptor.is_depthwise(weights.shape):
        return None  # it has a kernel
    most_bytes = x.info.nbytes // x.shape[1] * (x.shape[1] + deep.before + deep.after) * deep.size
    if deep.size > _DEEPEST_FILTER or most_bytes > limits.tensor_bytes:
        return None
    pads, steps = (wide.before, wide.after, high.before, high.after), (wide.stride, high.stride)
    planar = Convolution2dDescriptor(*pads, *steps, wide.dilation, high.dilation, bool(bias), DataLayout.NHWC)
    taps = _taps(network, x, deep)
    if groups == 1:
        shape = (weights.shape[4], high.size, wide.size, deep.size * weights.shape[3])
        filters = derive(network, weights, "planar", lambda: weights.read().transpose(4, 1, 2, 0, 3).reshape(shape))
        images = network.add(planar, network.add(ConcatDescriptor(3), *taps), filters, *bias)
    else:  # stacking the taps would scatter each group's channels
        images = _convolve_tap(network, planar.replace(groups=groups), taps[0], weights, 0, *bias)
        for tap in range(1, deep.size):
            term = _convolve_tap(network, planar.replace(groups=groups, bias_enabled=False), taps[tap], weights, tap)
            images = network.add(AdditionDescriptor(), term, images)
    return rebuild(network, layer, ReshapeDescriptor(layer.output.shape), images)


def _convolve_tap(
    network: Network,
    planar: Convolution2dDescriptor,
    images: OutputSlot,
    weights: OutputSlot,
    tap: int,
    *bias: OutputSlot,
) -> OutputSlot:
    filters = derive(network, weights, ("tap", tap), lambda: weights.read()[tap].transpose(3, 0, 1, 2))
    result: OutputSlot = network.add(planar, images, filters, *bias)
    return result


@rule(Pooling3dDescriptor)
def pool_volume_as_images(network: Network, layer: Layer[Pooling3dDescriptor]) -> Replacement:
    """Each slice, and then along the depth: every kind of pooling is separable."""
    pool, x = layer.descriptor, source(layer)
    if not _is_float_volume(layer, pool.data_layout) or not (pool.stride_x and pool.stride_y and pool.stride_z):
        return None
    shared = {name: value for name, value in pool.fields().items() if hasattr(Pooling2dDescriptor(), name)}
    planar = Pooling2dDescriptor(**shared).replace(data_layout=DataLayout.NHWC)
    along_depth = planar.replace(
        **dict.fromkeys(("pool_width", "stride_x", "dilation_x"), 1),
        pad_left=0,
        pad_right=0,
        pad_top=pool.pad_front,
        pad_bottom=pool.pad_back,
        pool_height=pool.pool_depth,
        stride_y=pool.stride_z,
        dilation_y=pool.dilation_z,
    )
    slices = network.add(planar, _as_images(network, x))
    _, height, width, channels = slices.shape
    columns = network.add(ReshapeDescriptor((*x.shape[:2], height * width, channels)), slices)
    return rebuild(network, layer, ReshapeDescriptor(layer.output.shape), network.add(along_depth, columns))


RULES = (convolve_volume_as_images, pool_volume_as_images)
