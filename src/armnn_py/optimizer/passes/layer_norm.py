"""Layer normalisation as exporters spell it out. The affine rules then fold gamma and beta in."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from armnn_py.graph import Array, Layer, Network, OutputSlot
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
    """(x - mean) / sqrt(variance + eps), or the product with the reciprocal, which may hold gamma."""
    if layer.descriptor.operation is BinaryOperation.DIV:
        x, radicand = _centred(layer.inputs[0]), under_root(layer.inputs[1])
        return _normalization(network, layer, x, radicand) if x else None
    for centred, k in either_order(layer.inputs if layer.descriptor.operation is BinaryOperation.MUL else None):
        if (x := _centred(centred)) and (fused := _normalization(network, layer, x, *_radicand_and_gamma(k, x))):
            return fused
    return None


@rule(ArithmeticBase)
def fuse_distributed_layer_norm(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """TensorFlow's x * k + (beta - mean * k), where k is gamma * rsqrt(variance + eps)."""
    for scaled, shift in either_order(layer.inputs if layer.descriptor.operation is BinaryOperation.ADD else None):
        for offset, mean, k in _differences_from_product(shift):
            x = mean_operand(mean)
            if x is None or set(operands(scaled, BinaryOperation.MUL) or ()) != {x, k}:
                continue
            if (beta := per_channel(offset, x.shape, -1)) is None:
                continue
            if fused := _normalization(network, layer, x, *_radicand_and_gamma(k, x), beta):
                return fused
    return None


def _normalization(
    network: Network,
    layer: Layer[ArithmeticBase],
    x: OutputSlot,
    radicand: OutputSlot | None,
    gamma: Array | None = None,
    beta: Array | None = None,
) -> OutputSlot | None:
    """The layer normalisation of x in place of `layer`, if `radicand` is the variance of x and an epsilon."""
    if radicand is None or (eps := _epsilon(radicand, x, layer)) is None:
        return None
    gamma = np.ones(x.shape[-1], x.info.dtype) if gamma is None else gamma
    beta = np.zeros_like(gamma) if beta is None else beta
    return rebuild(network, layer, LayerNormalizationDescriptor(eps), x, gamma, beta)


def _radicand_and_gamma(k: OutputSlot, x: OutputSlot) -> tuple[OutputSlot | None, Array | None]:
    """The parts of gamma * rsqrt(radicand), in which gamma is optional."""
    for factor, constant in either_order(operands(k, BinaryOperation.MUL, sole=False)):
        if (gamma := per_channel(constant, x.shape, -1)) is not None:
            return under_inverse_root(factor), gamma
    return under_inverse_root(k), None


def _differences_from_product(slot: OutputSlot) -> Iterator[tuple[OutputSlot, OutputSlot, OutputSlot]]:
    """Each a, b and c for which `slot` is a - b * c. Keras writes that as -b * c + a."""
    if difference := operands(slot, BinaryOperation.SUB):
        for b, c in either_order(operands(difference[1], BinaryOperation.MUL)):
            yield difference[0], b, c
    for a, product in either_order(operands(slot, BinaryOperation.ADD)):
        for factor, c in either_order(operands(product, BinaryOperation.MUL)):
            if negated := _argument(factor, UnaryOperation.NEG):
                yield a, negated, c


def _argument(slot: OutputSlot, operation: UnaryOperation) -> OutputSlot | None:
    layer = producer(slot, ElementwiseUnaryDescriptor)
    return source(layer) if layer and layer.descriptor.operation is operation else None


def _activated(slot: OutputSlot, function: ActivationFunction) -> OutputSlot | None:
    layer = producer(slot, ActivationDescriptor)
    return source(layer) if layer and layer.descriptor.function is function else None


def _base(slot: OutputSlot, exponent: float) -> OutputSlot | None:
    pair = operands(slot, BinaryOperation.POWER, sole=False)
    return pair[0] if pair and scalar(pair[1]) == exponent else None


def under_root(slot: OutputSlot) -> OutputSlot | None:
    return _argument(slot, UnaryOperation.SQRT) or _activated(slot, ActivationFunction.SQRT) or _base(slot, 0.5)


def under_inverse_root(slot: OutputSlot) -> OutputSlot | None:
    pair = operands(slot, BinaryOperation.DIV, sole=False)
    root = pair[1] if pair and scalar(pair[0]) == 1 else _argument(slot, UnaryOperation.RECIPROCAL)
    return under_root(root) if root else _argument(slot, UnaryOperation.RSQRT) or _base(slot, -0.5)


def mean_operand(slot: OutputSlot) -> OutputSlot | None:
    """The tensor of whose last axis `slot` is the mean."""
    layer = producer(slot, ReductionBase)
    if layer is None or layer.descriptor.reduce_operation is not ReduceOperation.MEAN or not layer.descriptor.keep_dims:
        return None
    rank = source(layer).info.rank
    return source(layer) if layer.descriptor.axes(rank) == (rank - 1,) else None


def _centred(slot: OutputSlot) -> OutputSlot | None:
    """The x for which `slot` is x minus its mean."""
    pair = operands(slot, BinaryOperation.SUB, sole=False)
    return pair[0] if pair and mean_operand(pair[1]) is pair[0] else None


def square_operand(slot: OutputSlot) -> OutputSlot | None:
    pair = operands(slot, BinaryOperation.MUL, sole=False)
    return pair[0] if pair and pair[0] is pair[1] else _activated(slot, ActivationFunction.SQUARE)


def _is_variance(slot: OutputSlot, x: OutputSlot) -> bool:
    """The mean square about the mean; or about 0 or the mean, less the square of what is left of the mean."""
    slot = _activated(slot, ActivationFunction.RELU) or slot  # against rounding
    if (pair := operands(slot, BinaryOperation.SUB, sole=False)) is None:
        return _is_centred_mean_square(slot, x)
    mean, squares = square_operand(pair[1]), mean_operand(pair[0])
    if mean is None or squares is None or (averaged := mean_operand(mean)) is None:
        return False
    if averaged is x:
        return square_operand(squares) is x
    return _centred(averaged) is x and _is_centred_mean_square(pair[0], x)


def _is_centred_mean_square(slot: OutputSlot, x: OutputSlot) -> bool:
    if (squares := mean_operand(slot)) is None:
        return False
    if pair := operands(squares, BinaryOperation.SQ_DIFF, sole=False):
        return any(first is x and mean_operand(second) is x for first, second in either_order(pair))
    root = square_operand(squares)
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
