"""Scales and shifts per channel, batch normalisation among them, folded into the weights and bias before them."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np

from armnn_py.graph import AnyLayer, Array, Layer, Network, OutputSlot, Quantization
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.conversion import DequantizeDescriptor
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import (
    AdditionDescriptor,
    ArithmeticBase,
    BinaryOperation,
    MultiplicationDescriptor,
    SubtractionDescriptor,
)
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.normalization import BatchNormalizationDescriptor, LayerNormalizationDescriptor
from armnn_py.optimizer.passes.axes import reshaped_axis
from armnn_py.optimizer.passes.constants import derive, per_channel, real_value, stored_constant
from armnn_py.optimizer.passes.matching import (
    either_order,
    filter_axis,
    is_float,
    producer,
    rebuild,
    rule,
    source,
)
from armnn_py.optimizer.passes.scaling_weights import looks_set_by_hand, would_vanish

Weighted: TypeAlias = ConvolutionBase | FullyConnectedDescriptor | LayerNormalizationDescriptor

# Weights that other layers read too are copied for a fold only up to this many elements.
_CHEAP_TO_COPY = 4096
# By a float's size in bytes: how many deviations from zero a mean may lie before folding it loses precision.
_FARTHEST_MEAN = {2: 4, 4: 64, 8: 64}


class _Terms(NamedTuple):
    """A batch normalisation is `(x - mean) * scale + beta`, or `x * scale + shift`."""

    mean: Array
    deviation: Array
    beta: Array
    scale: Array
    shift: Array


@rule(ArithmeticBase)
def fold_scale_or_shift(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    for x, operand in either_order(layer.inputs):
        if stored_constant(operand) is None or (found := _weighted_producer(x)) is None:
            continue
        if (values := per_channel(operand, x.shape, found[1])) is None:
            return None
        values, ones, zeros = values.astype(np.float64), np.ones(len(values)), np.zeros(len(values))
        match layer.descriptor.operation, x is source(layer):
            case BinaryOperation.ADD, _:
                return _absorb(network, found[0], ones, values, layer)
            case BinaryOperation.SUB, True:
                return _absorb(network, found[0], ones, -values, layer)
            case BinaryOperation.MUL, _:
                return _absorb(network, found[0], values, zeros, layer)
            case BinaryOperation.DIV, True if values.all():
                return _absorb(network, found[0], 1 / values, zeros, layer)
    return None


@rule(BatchNormalizationDescriptor)
def fold_batch_norm(network: Network, layer: Layer[BatchNormalizationDescriptor]) -> Replacement:
    found, terms = _weighted_producer(source(layer)), _terms(layer)
    if found is None or terms is None or found[1] != _channel_axis(layer):
        return None
    return _absorb(network, found[0], terms.scale, terms.shift, layer)


@rule(BatchNormalizationDescriptor)
def batch_norm_as_arithmetic(network: Network, layer: Layer[BatchNormalizationDescriptor]) -> Replacement:
    if (terms := _terms(layer)) is None:
        return None
    x, dtype, shift = source(layer), layer.output.info.dtype, terms.shift

    def per_channel_of_x(values: Array) -> Array:
        return values.astype(dtype).reshape((-1,) + (1,) * (x.info.rank - 1 - _channel_axis(layer)))

    if (np.abs(terms.mean) > terms.deviation * _FARTHEST_MEAN[dtype.itemsize]).any():
        x, shift = network.add(SubtractionDescriptor(), x, per_channel_of_x(terms.mean)), terms.beta
    scaled = network.add(MultiplicationDescriptor(), x, per_channel_of_x(terms.scale))
    return rebuild(network, layer, AdditionDescriptor(), scaled, per_channel_of_x(shift))


def _channel_axis(layer: AnyLayer) -> int:
    layout = getattr(layer.descriptor, "data_layout", None)
    return 1 if layout and not layout.channels_last else layer.output.info.rank - 1


def _terms(layer: Layer[BatchNormalizationDescriptor]) -> _Terms | None:
    x, *statistics = layer.inputs
    values = [value.astype(np.float64).ravel() for slot in statistics if (value := real_value(slot)) is not None]
    if len(values) < len(statistics) or not is_float(x) or x.info.dtype != layer.output.info.dtype:
        return None
    mean, variance, beta, gamma = values
    with np.errstate(all="ignore"):
        deviation = np.sqrt(variance + layer.descriptor.eps)
        scale = gamma / deviation
        terms = _Terms(mean, deviation, beta, scale, beta - mean * scale)
    return terms if (np.abs(terms) <= np.finfo(x.info.dtype).max).all() and scale.size else None


def _weighted_producer(x: OutputSlot) -> tuple[AnyLayer, int] | None:
    """The float layer with weights whose only use is to make x, perhaps reshaped, and x's channel axis."""
    reshape = producer(x, ReshapeDescriptor, sole=True)
    made = source(reshape) if reshape else x
    layer = made.layer
    if not isinstance(layer.descriptor, Weighted) or len(made.consumers) != 1 or not is_ranked(layer):
        return None
    if any(slot.info.dtype != x.info.dtype for slot in layer.inputs) or not is_float(x):
        return None
    axis = reshaped_axis(made.shape, x.shape, _channel_axis(layer)) if reshape else _channel_axis(layer)
    return None if axis is None else (layer, axis)


def _absorb(network: Network, layer: AnyLayer, scale: Array, shift: Array, last: AnyLayer) -> OutputSlot | None:
    """`scale * layer + shift` as a layer of the same kind, in the shape of `last`."""
    (x, weights, *biases), descriptor, dtype = layer.inputs, layer.descriptor, layer.output.info.dtype
    old_bias = real_value(biases[0]) if biases else np.zeros(len(scale))
    if old_bias is None or last.output.info.dtype != dtype:
        return None
    is_product = not isinstance(descriptor, LayerNormalizationDescriptor)
    if is_product and weights.is_constant and looks_set_by_hand(weights.read()):
        return None
    try:
        with np.errstate(all="ignore", over="raise"):
            bias = (old_bias.ravel() * scale + shift).astype(dtype)
            scaled = weights if (scale == 1).all() else _scaled(network, weights, scale, filter_axis(descriptor))
    except FloatingPointError:
        return None
    if scaled is None:
        return None
    if is_product:
        descriptor = descriptor.replace(bias_enabled=True)
    # Through the cache, a fold that has to wait for the input shapes gives the same constant each time.
    stored = stored_constant(scaled)
    bias_slot = derive(network, stored, ("bias", bias.tobytes()), lambda: bias) if stored else bias
    result = rebuild(network, layer, descriptor, x, scaled, bias_slot)
    reshape = layer.output.consumers[0].layer
    return result if reshape is last else rebuild(network, last, reshape.descriptor, result)


def _scaled(network: Network, weights: OutputSlot, scale: Array, axis: int) -> OutputSlot | None:
    stored = stored_constant(weights)
    if stored is None:
        return None
    value = stored.read()
    if len(weights.consumers) > 1 and value.size > _CHEAP_TO_COPY:
        return None
    if scale.size != value.shape[axis]:
        return None
    factors = scale.reshape((-1,) + (1,) * (value.ndim - 1 - axis))
    if stored is not weights:
        return _rescaled(network, stored, value, factors, axis)
    if would_vanish(value, axis, scale):
        return None
    factors = factors.astype(np.promote_types(value.dtype, np.float32))
    recipe = ("scaled", axis, factors.tobytes())
    return derive(network, stored, recipe, lambda: (value * factors).astype(value.dtype, copy=False))


def _rescaled(network: Network, stored: OutputSlot, value: Array, factors: Array, axis: int) -> OutputSlot | None:
    """Quantised weights keep their integers, negated where a factor is negative, and take new scales."""
    old = stored.info.quantization
    if old is None or old.axis not in (None, axis) or value.dtype != np.int8 or old.zero_points.any():
        return None
    scales, signs = (old.scales * np.abs(factors.ravel())).astype(np.float32), np.sign(factors).astype(np.int8)
    flips = bool((signs < 0).any())
    if not (scales >= np.finfo(np.float32).tiny).all() or (flips and value.min() == -128):
        return None
    recipe, quantization = ("signed", axis, signs.tobytes()), Quantization(scales, 0, axis)
    made = derive(network, stored, recipe, lambda: value * signs if flips else value, quantization)
    widened: OutputSlot = network.add(DequantizeDescriptor(), made)
    return widened


RULES = (fold_scale_or_shift, fold_batch_norm, batch_norm_as_arithmetic)
