"""Pooling that gains nothing from channels-last, and so is spared the transposes."""

from __future__ import annotations

from collections import Counter

from armnn_py.graph import AnyLayer, Network
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor
from armnn_py.layers.window import DataLayout
from armnn_py.optimizer.passes.matching import is_per_axis, source
from armnn_py.optimizer.passes.reindexing import WITH_LAYOUT

_NARROWEST = 32  # rows that are worth pooling by themselves


def pool_planes(network: Network) -> Counter[str]:
    """Where no earlier layer has a layout, as in picking a heat map's peaks, each channel is pooled as an image."""
    laid_out: set[AnyLayer] = set()
    changes: Counter[str] = Counter()
    for layer in list(network):
        follows = any(slot.layer in laid_out for slot in layer.inputs)
        if not follows and _slides_along_rows(layer):
            _pool_each_channel(network, layer)
            changes["pool_planes"] += 1
        elif follows or isinstance(layer.descriptor, (*WITH_LAYOUT, PermutationBase)):
            laid_out.add(layer)
    return changes


def _slides_along_rows(layer: AnyLayer) -> bool:
    pool = layer.descriptor
    if not isinstance(pool, Pooling2dDescriptor) or pool.data_layout is not DataLayout.NCHW or pool.stride_x != 1:
        return False
    x, y = source(layer), layer.output
    return all(slot.info.is_static and not is_per_axis(slot) for slot in (x, y)) and y.shape[3] >= _NARROWEST


def _pool_each_channel(network: Network, layer: AnyLayer) -> None:
    x, y = source(layer), layer.output
    result, images = y.info, x.shape[0] * x.shape[1]
    network.reconnect(layer.input_slots[0], network.add(ReshapeDescriptor((images, *x.shape[2:], 1)), x))
    layer.descriptor = layer.descriptor.replace(data_layout=DataLayout.NHWC)
    y.info = result.with_shape((images, *y.shape[2:], 1))
    network.redirect(y, network.add_layer(ReshapeDescriptor(result.dims), [y], [result], layer.name).output)
