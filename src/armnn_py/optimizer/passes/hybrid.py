"""Float products keep their 8-bit weights, which take a quarter of the memory and of the time to fetch."""

from __future__ import annotations

import numpy as np

from armnn_py.graph import AnyLayer, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.convolution import Convolution2dDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.optimizer.passes.constants import derive, stored_constant
from armnn_py.optimizer.passes.matching import filter_axis, rebuild, rule


def _byte_weights(layer: AnyLayer) -> OutputSlot | None:
    """The 8-bit constant that a float32 layer's weights are dequantised from."""
    x, weights, *bias = layer.inputs
    stored = stored_constant(weights)
    if stored is None or stored.info.dtype.itemsize != 1 or any(stored_constant(slot) is None for slot in bias):
        return None
    quantization, dtypes = stored.info.quantization, {x.info.dtype, weights.info.dtype, layer.output.info.dtype}
    if quantization is None or np.ptp(quantization.zero_points) or dtypes != {np.dtype(np.float32)}:
        return None
    return stored if quantization.axis in (None, filter_axis(layer.descriptor)) and stored.info.size else None


@rule(FullyConnectedDescriptor)
def keep_byte_weights(network: Network, layer: Layer[FullyConnectedDescriptor]) -> Replacement:
    x, _, *bias = layer.inputs
    weights = _byte_weights(layer)
    return rebuild(network, layer, layer.descriptor, x, weights, *bias) if weights else None


@rule(Convolution2dDescriptor)
def keep_byte_weights_of_sequence(network: Network, layer: Layer[Convolution2dDescriptor]) -> Replacement:
    """A pointwise convolution of a single row, which is how converters write one of a sequence."""
    (x, _, *bias), descriptor, weights = layer.inputs, layer.descriptor, _byte_weights(layer)
    if weights is None or not descriptor.data_layout.channels_last:
        return None
    pads = descriptor.pad_left, descriptor.pad_right, descriptor.pad_top, descriptor.pad_bottom
    if any(pads) or {x.shape[1], *weights.shape[1:3], descriptor.stride_x, descriptor.groups} != {1}:
        return None
    matrix = derive(network, weights, "matrix", lambda: weights.read()[:, 0, 0], weights.info.quantization)
    return rebuild(network, layer, FullyConnectedDescriptor(bool(bias), True, keep_dims=True), x, matrix, *bias)


RULES = (keep_byte_weights, keep_byte_weights_of_sequence)
