"""Layer normalisation as exporters spell it out. The affine rules then fold gamma and beta in."""

from __future__ import annotations

import numpy as np

from armnn_py.graph import Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ElementwiseUnaryDescriptor,
    UnaryOperation,
)
from armnn_py.layers.normalization import LayerNormalizationDescriptor
from armnn_py.layers.reduction import ReduceOperation, ReductionBase
from armnn_py.optimizer.passes.constants import per_channel
from armnn_py.optimizer.passes.matching import either_order, operands, producer, rebuild, rule, scalar, source


@rule(ArithmeticBase)
def fuse_layer_norm(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """(x - mean) / sqrt(variance + eps), or the product with the reciprocal."""
    first, second = layer.inputs
    if layer.descriptor.operation is BinaryOperation.DIV:
        candidates = [(first, _under_root(second))]
    elif layer.descriptor.operation is BinaryOperation.MUL:
        candidates = [(first, _under_inverse_root(second)), (second, _under_inverse_root(first))]
    else:
        return None
    for centred, radicand in candidates:
        if radicand and (x := _centred(centred)) and (eps := _epsilon(radicand, x, layer)) is not None:
            gamma, beta = np.ones(x.shape[-1], x.info.dtype), np.zeros(x.shape[-1], x.info.dtype)
            return rebuild(network, layer, LayerNormalizationDescriptor(eps), x, gamma, beta)
    return None


@rule(ArithmeticBase)
def fuse_distributed_layer_norm(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """TensorFlow's x * k + (beta - mean * k), where k is gamma * rsqrt(variance + eps)."""
    for scaled, shift in either_order(layer.inputs if layer.descriptor.operation is BinaryOperation.ADD else None):
        if (difference := operands(shift, BinaryOperation.SUB)) is None:
            continue
        for mean, k in either_order(operands(difference[1], BinaryOperation.MUL)):
            x = _averaged(mean)
            if x is None or set(operands(scaled, BinaryOperation.MUL) or ()) != {x, k}:
                continue
            inverse_root, gamma = k, np.ones(max(x.shape[-1], 0), x.info.dtype)
            for factor, constant in either_order(operands(k, BinaryOperation.MUL, sole=False)):
                if (values := per_channel(constant, x.shape, -1)) is not None:
                    inverse_root, gamma = factor, values
            radicand, beta = _under_inverse_root(inverse_root), per_channel(difference[0], x.shape, -1)
            if radicand and beta is not None and (eps := _epsilon(radicand, x, layer)) is not None:
                return rebuild(network, layer, LayerNormalizationDescriptor(eps), x, gamma, beta)
    return None


def _argument(slot: OutputSlot, operation: UnaryOperation) -> OutputSlot | None:
    layer = producer(slot, ElementwiseUnaryDescriptor)
    return source(layer) if layer and layer.descriptor.operation is operation else None


def _activated(slot: OutputSlot, function: ActivationFunction) -> OutputSlot | None:
    layer = producer(slot, ActivationDescriptor)
    return source(layer) if layer and layer.descriptor.function is function else None


def _base(slot: OutputSlot, exponent: float) -> OutputSlot | None:
    pair = operands(slot, BinaryOperation.POWER, sole=False)
    return pair[0] if pair and scalar(pair[1]) == exponent else None


def _under_root(slot: OutputSlot) -> OutputSlot | None:
    return _argument(slot, UnaryOperation.SQRT) or _activated(slot, ActivationFunction.SQRT) or _base(slot, 0.5)


def _under_inverse_root(slot: OutputSlot) -> OutputSlot | None:
    pair = operands(slot, BinaryOperation.DIV, sole=False)
    root = pair[1] if pair and scalar(pair[0]) == 1 else _argument(slot, UnaryOperation.RECIPROCAL)
    return _under_root(root) if root else _argument(slot, UnaryOperation.RSQRT) or _base(slot, -0.5)


def _averaged(slot: OutputSlot) -> OutputSlot | None:
    """The tensor of whose last axis `slot` is the mean."""
    layer = producer(slot, ReductionBase)
    if layer is None or layer.descriptor.reduce_operation is not ReduceOperation.MEAN or not layer.descriptor.keep_dims:
        return None
    rank = source(layer).info.rank
    return source(layer) if layer.descriptor.axes(rank) == (rank - 1,) else None


def _centred(slot: OutputSlot) -> OutputSlot | None:
    """The x for which `slot` is x minus its mean."""
    pair = operands(slot, BinaryOperation.SUB, sole=False)
    return pair[0] if pair and _averaged(pair[1]) is pair[0] else None


def _is_variance(slot: OutputSlot, x: OutputSlot) -> bool:
    if (squares := _averaged(slot)) is None:
        return False
    if pair := operands(squares, BinaryOperation.SQ_DIFF, sole=False):
        return any(first is x and _averaged(second) is x for first, second in either_order(pair))
    pair = operands(squares, BinaryOperation.MUL, sole=False)
    root = pair[0] if pair and pair[0] is pair[1] else _activated(squares, ActivationFunction.SQUARE)
    return root is not None and _centred(root) is x


def _epsilon(radicand: OutputSlot, x: OutputSlot, layer: Layer[ArithmeticBase]) -> float | None:
    """What `radicand` adds to the variance of x, provided that `layer` can become the normalisation of x."""
    if x.info != layer.output.info or x.info.dtype not in (np.float16, np.float32) or x.shape[-1] <= 0:
        return None
    for variance, constant in either_order(operands(radicand, BinaryOperation.ADD, sole=False)):
        if (eps := scalar(constant)) is not None and eps > 0 and _is_variance(variance, x):
            return eps
    return None


RULES = (fuse_layer_norm, fuse_distributed_layer_norm)
