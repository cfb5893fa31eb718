"""Normalisations, as means and arithmetic."""

from __future__ import annotations

import math

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, as_output, reshape
from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement, rule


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
    if rows.info.dtype == np.float16:  # whose squares overflow
        rows = add(network, layers.CastDescriptor(), rows, like=rows.info.with_type(np.float32))
    x, mean = Term(network, rows), layers.MeanDescriptor((1,), keep_dims=True)
    result = x * x.activation("square").apply(mean).linear(1, layer.descriptor.eps).unary("rsqrt")
    for gamma in (Term(network, each).slot for each in layer.inputs[1:]):
        if not gamma.info.same_type(result.slot.info):
            gamma = add(network, layers.CastDescriptor(), gamma, like=result.slot.info)
        result = result * Term(network, reshape(network, gamma, (1, shape[-1])))
    return as_output(network, result.slot, layer)
