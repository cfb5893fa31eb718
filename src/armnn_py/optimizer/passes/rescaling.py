"""A scale and a shift of a whole tensor that no layer before could take in, as Paddle's follow their activations."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction, ArithmeticBase, BinaryOperation
from armnn_py.optimizer.passes.matching import either_order, operands, rebuild, rule, scalar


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


RULES = (merge_scale_and_shift,)
