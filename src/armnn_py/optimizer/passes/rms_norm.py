"""Normalisation by the root mean square, as exporters spell it out."""

from __future__ import annotations

import numpy as np

from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation
from armnn_py.layers.normalization import RmsNormalizationDescriptor
from armnn_py.optimizer.passes.constants import per_channel
from armnn_py.optimizer.passes.layer_norm import mean_operand, square_operand, under_inverse_root, under_root
from armnn_py.optimizer.passes.matching import either_order, operands, producer, rebuild, rule, scalar, source


@rule(ArithmeticBase)
def fuse_rms_norm(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """x / sqrt(mean(x * x) + eps), or the product with the reciprocal."""
    operation, info = layer.descriptor.operation, layer.output.info
    if operation not in (BinaryOperation.MUL, BinaryOperation.DIV) or info.dtype not in (np.float16, np.float32):
        return None
    if operation is BinaryOperation.DIV:
        readings = [(layer.inputs[0], under_root(layer.inputs[1]))]
    else:
        readings = [(x, under_inverse_root(factor)) for x, factor in either_order(layer.inputs)]
    for x, radicand in readings:
        for mean, constant in either_order(operands(radicand, BinaryOperation.ADD, sole=False) if radicand else None):
            squares, eps = mean_operand(mean), scalar(constant)
            if squares and square_operand(squares) is x and eps is not None and eps > 0 and x.info == info:
                return rebuild(network, layer, RmsNormalizationDescriptor(eps), x)
    return None


@rule(CastDescriptor)
def rms_norm_of_float16(network: Network, layer: Layer[CastDescriptor]) -> Replacement:
    """Removes the casts around a norm, since its kernel works in float32 anyway."""
    norm = producer(source(layer), RmsNormalizationDescriptor, sole=True)
    widening = producer(source(norm), CastDescriptor) if norm else None
    if norm is None or widening is None or norm.descriptor.gamma_enabled or norm.output.info.dtype != np.float32:
        return None
    x = source(widening)
    fits = x.info.dtype == layer.output.info.dtype == np.float16
    return rebuild(network, layer, norm.descriptor, x) if fits else None


@rule(ArithmeticBase)
def absorb_rms_gamma(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    for x, constant in either_order(layer.inputs if layer.descriptor.operation is BinaryOperation.MUL else None):
        norm = producer(x, RmsNormalizationDescriptor, sole=True)
        if norm is None or norm.descriptor.gamma_enabled or x.info != layer.output.info:
            continue
        if (gamma := per_channel(constant, x.shape, -1)) is not None and gamma.dtype == x.info.dtype:
            return rebuild(network, layer, norm.descriptor.replace(gamma_enabled=True), source(norm), gamma)
    return None


RULES = (fuse_rms_norm, rms_norm_of_float16, absorb_rms_gamma)
