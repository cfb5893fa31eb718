"""Normalisations, as means and arithmetic."""

from __future__ import annotations

import functools
import math
import operator

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, as_output, reshape
from armnn_py.graph import Layer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.shapes import with_size


@rule(layers.LayerNormalizationDescriptor)
def expand_layer_normalization(network: Network, layer: Layer[layers.LayerNormalizationDescriptor]) -> Replacement:
    shape, mean = layer.output.shape, layers.MeanDescriptor((1,), keep_dims=True)
    x = Term(network, reshape(network, layer.inputs[0], (math.prod(shape[:-1]), shape[-1])))
    gamma, beta = (
        Term(network, reshape(network, Term(network, each).slot, (1, shape[-1]))) for each in layer.inputs[1:]
    )
    centred = x - x.apply(mean)
    scale = centred.activation("square").apply(mean).linear(1, layer.descriptor.eps).unary("rsqrt")
    return as_output(network, (centred * scale * gamma + beta).slot, layer)


@rule(layers.RmsNormalizationDescriptor)
def expand_rms_normalization(network: Network, layer: Layer[layers.RmsNormalizationDescriptor]) -> Replacement:
    shape = layer.output.shape
    rows = reshape(network, layer.inputs[0], (math.prod(shape[:-1]), shape[-1]))
    x, mean = _in_float32(network, rows), layers.MeanDescriptor((1,), keep_dims=True)
    result = x * x.activation("square").apply(mean).linear(1, layer.descriptor.eps).unary("rsqrt")
    for gamma in (Term(network, each).slot for each in layer.inputs[1:]):
        if not gamma.info.same_type(result.slot.info):
            gamma = add(network, layers.CastDescriptor(), gamma, like=result.slot.info)
        result = result * Term(network, reshape(network, gamma, (1, shape[-1])))
    return as_output(network, result.slot, layer)


def _along_channels(layer: Layer[layers.BatchNormalizationDescriptor]) -> Shape:
    """The shape in which a value for each channel broadcasts."""
    return (-1,) if layer.descriptor.data_layout.channels_last else (-1,) + (1,) * (layer.output.info.rank - 2)


def _in_float32(network: Network, x: OutputSlot) -> Term:
    """Squares overflow in float16."""
    is_half = x.info.dtype == np.float16
    return Term(network, add(network, layers.CastDescriptor(), x, like=x.info.with_type(np.float32)) if is_half else x)


@rule(layers.BatchNormalizationDescriptor)
def expand_batch_normalization(network: Network, layer: Layer[layers.BatchNormalizationDescriptor]) -> Replacement:
    image, *statistics = layer.inputs
    if any(slot.value is None for slot in statistics):
        return None
    shape = _along_channels(layer)
    mean, variance, beta, gamma = (slot.info.dequantize(np.asarray(slot.value)).reshape(shape) for slot in statistics)
    parts = (mean, gamma / np.sqrt(variance + np.float32(layer.descriptor.eps)), beta)
    centre, factor, term = (Term(network, network.add_constant(each)) for each in parts)
    return as_output(network, ((_in_float32(network, image) - centre) * factor + term).slot, layer)


@rule(layers.InstanceNormalizationDescriptor)
def expand_instance_normalization(
    network: Network, layer: Layer[layers.InstanceNormalizationDescriptor]
) -> Replacement:
    descriptor, rank, x = layer.descriptor, layer.output.info.rank, _in_float32(network, layer.inputs[0])
    mean = layers.MeanDescriptor(
        tuple(range(1, rank - 1) if descriptor.data_layout.channels_last else range(2, rank)), True
    )
    centred = x - x.apply(mean)
    scale = centred.activation("square").apply(mean).linear(1, descriptor.eps).unary("rsqrt")
    return as_output(network, (centred * scale).linear(descriptor.gamma, descriptor.beta).slot, layer)


@rule(layers.L2NormalizationDescriptor)
def expand_l2_normalization(network: Network, layer: Layer[layers.L2NormalizationDescriptor]) -> Replacement:
    layout, x = layer.descriptor.data_layout, _in_float32(network, layer.inputs[0])
    axis, total = -1 if layout.channels_last else 1 - len(layout), x.activation("square")
    if layer.output.info.rank >= -axis:
        total = total.apply(layers.ReduceDescriptor((axis,), keep_dims=True))
    scale = total.activation("bounded_relu", math.inf, layer.descriptor.eps).unary("rsqrt")
    return as_output(network, (x * scale).slot, layer)


@rule(layers.NormalizationDescriptor)
def expand_local_normalization(network: Network, layer: Layer[layers.NormalizationDescriptor]) -> Replacement:
    """Each neighbour is a slice of the padded squares."""
    descriptor, shape, radius = layer.descriptor, layer.output.shape, layer.descriptor.norm_size // 2
    if descriptor.norm_method_type is not layers.NormalizationAlgorithmMethod.LOCAL_BRIGHTNESS:
        return None
    channels = len(shape) - 1 if descriptor.data_layout.channels_last else 1
    is_across = descriptor.norm_channel_type is layers.NormalizationAlgorithmChannel.ACROSS
    x = _in_float32(network, layer.inputs[0])
    sums = x.activation("square")
    for axis in (axis for axis in range(1, len(shape)) if (axis == channels) == is_across):
        reach = min(radius, shape[axis] - 1)
        padded = sums.apply(
            layers.PadDescriptor(tuple((reach, reach) if each == axis else (0, 0) for each in range(len(shape))))
        )
        origins = (with_size((0,) * len(shape), axis, start) for start in range(2 * reach + 1))
        sums = functools.reduce(operator.add, (padded.apply(layers.SliceDescriptor(at, shape)) for at in origins))
    power = layers.ElementwiseBinaryDescriptor(layers.BinaryOperation.POWER)
    scale = sums.linear(descriptor.alpha, descriptor.k).apply(power, x.constant(-descriptor.beta))
    return as_output(network, (x * scale).slot, layer)


RULES = (
    expand_layer_normalization,
    expand_rms_normalization,
    expand_batch_normalization,
    expand_instance_normalization,
    expand_l2_normalization,
    expand_local_normalization,
)
