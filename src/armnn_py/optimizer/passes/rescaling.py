"""A scale and a shift of a whole tensor that no layer before could take in, as Paddle's follow their activations."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.convolution import Convolution2dDescriptor
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction, ArithmeticBase, BinaryOperation
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import either_order, has_one_reader, operands, producer, rebuild, rule, scalar

_MODERATE = 1e3  # beyond it, folded weights might overflow or their terms cancel


@rule(ArithmeticBase)
def merge_scale_and_shift(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    if layer.descriptor.operation is not BinaryOperation.ADD or layer.output.info.dtype != np.float32:
        return None
    for product, addend in either_order(layer.inputs):
        for x, factor in either_order(operands(product, BinaryOperation.MUL)):
            scale, shift = scalar(factor), scalar(addend)
            if scale is None or shift is None or not math.isfinite(scale + shift):
                continue
            if x.info == product.info == layer.output.info:
                return rebuild(network, layer, ActivationDescriptor(ActivationFunction.LINEAR, scale, shift), x)
    return None


@rule(Convolution2dDescriptor)
def fold_linear_into_pointwise(network: Network, layer: Layer[Convolution2dDescriptor]) -> Replacement:
    """Padding would be shifted too, so only a convolution without any can take them in."""
    (x, weights, *biases), descriptor = layer.inputs, layer.descriptor
    linear = producer(x, ActivationDescriptor, sole=True)
    if linear is None or linear.descriptor.function is not ActivationFunction.LINEAR or linear.inputs[0].info != x.info:
        return None
    pads = descriptor.pad_left, descriptor.pad_right, descriptor.pad_top, descriptor.pad_bottom
    if any(pads) or descriptor.kernel_size(weights.shape) != (1, 1) or not has_one_reader(weights):
        return None
    scale, shift = linear.descriptor.a, linear.descriptor.b
    if any(slot.info.dtype != np.float32 for slot in layer.inputs) or not abs(scale) + abs(shift) < _MODERATE:
        return None
    value, old_bias = weights.value, biases[0].value if biases else np.zeros(1)
    if value is None or old_bias is None:
        return None
    bias = (old_bias.ravel() + shift * value.sum((1, 2, 3), np.float64)).astype(np.float32)
    scaled = derive(network, weights, ("times", scale), lambda: value * np.float32(scale))
    shifted = derive(network, scaled, ("bias", bias.tobytes()), lambda: bias)
    return rebuild(network, layer, descriptor.replace(bias_enabled=True), linear.inputs[0], scaled, shifted)


RULES = (merge_scale_and_shift, fold_linear_into_pointwise)
