"""Weights as int8 with a scale for each filter, and biases that make up for their rounding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.graph import AnyLayer, Array, ConstantDescriptor, Network, OutputSlot, Quantization, TensorInfo
from armnn_py.optimizer.passes.matching import filter_axis
from armnn_py.quantizer.probe import copy_without_outputs, watch
from armnn_py.quantizer.samples import Samples

_LARGEST_BIAS = 2.0**30
_SMALLEST_SCALE = 1e-20
_MOST_SAMPLES = 128


class Constant:
    """Every network that is given the same descriptor shares what a backend packs from it."""

    def __init__(self, stored: Array, quantization: Quantization | None = None) -> None:
        self.descriptor, self.info = ConstantDescriptor(stored), TensorInfo(stored.shape, stored.dtype, quantization)


class Filters(NamedTuple):
    """A layer's rounded weights, and the corrected bias for float and for 8-bit inputs."""

    weights: Constant
    real_bias: Constant
    integer_bias: Constant


def quantize_filters(
    network: Network, layers: Sequence[AnyLayer], ranges: Mapping[OutputSlot, Quantization], samples: Samples
) -> dict[AnyLayer, Filters]:
    sharing = defaultdict[tuple[OutputSlot, int], list[AnyLayer]](list)
    for layer in layers:
        sharing[layer.inputs[1], filter_axis(layer.descriptor)].append(layer)
    rounded: dict[AnyLayer, Constant] = {}
    for (real, axis), users in sharing.items():
        biases = np.max([np.abs(_bias(layer)) / ranges[layer.inputs[0]].scale for layer in users], axis=0)
        rounded |= dict.fromkeys(users, _round(real_values(real), axis, biases / _LARGEST_BIAS))
    filters = {}
    for (layer, weights), shift in zip(rounded.items(), _mean_shifts(network, rounded, samples), strict=True):
        assert weights.info.quantization
        bias, scales = _bias(layer) - shift, weights.info.quantization.scales * ranges[layer.inputs[0]].scale
        steps = np.rint(bias / scales).clip(-1.5 * _LARGEST_BIAS, 1.5 * _LARGEST_BIAS).astype(np.int32)
        filters[layer] = Filters(
            weights, Constant(bias.astype(np.float32)), Constant(steps, Quantization(scales, 0, 0))
        )
    return filters


def real_values(constant: OutputSlot) -> Array:
    assert constant.value is not None
    return constant.info.dequantize(constant.value)


def _bias(layer: AnyLayer) -> Array:
    _, weights, *bias = layer.inputs
    return real_values(bias[0]).ravel() if bias else np.zeros(weights.shape[filter_axis(layer.descriptor)])


def _round(real: Array, axis: int, finest: Array) -> Constant:
    """A filter that is nearly zero takes a coarser scale, at which its bias fits 32 bits."""
    largest = np.abs(real).max(axis=tuple(each for each in range(real.ndim) if each != axis))
    scales = np.maximum(largest / 127, finest)
    quantization = Quantization(np.maximum(scales, _SMALLEST_SCALE), 0, axis)
    stored = np.rint(real / quantization.broadcast(real.ndim)[0])
    return Constant(stored.astype(np.int8, order="C"), quantization)


def _mean_shifts(network: Network, rounded: Mapping[AnyLayer, Constant], samples: Samples) -> list[Array]:
    """What rounding adds to each output channel on average: the mean of the layer with the errors for weights."""
    probe, copies = copy_without_outputs(network)
    tensors, errors = [], dict[Constant, OutputSlot]()
    for layer, weights in rounded.items():
        if weights not in errors:
            gaps = weights.info.dequantize(weights.descriptor.value) - real_values(layer.inputs[1])
            errors[weights] = probe.add_constant(gaps, copy=False)
        tensors.append(
            probe.add(layer.descriptor.replace(bias_enabled=False), copies[layer.inputs[0]], errors[weights])
        )
    sums, counts = [np.zeros(tensor.shape[-1]) for tensor in tensors], np.zeros(len(tensors))
    for arrays in watch(probe, tensors, samples.each("correcting biases", _MOST_SAMPLES)):
        for index, values in enumerate(arrays):
            rows = values.reshape(-1, values.shape[-1])
            sums[index] += np.ones(len(rows), np.float32) @ rows
            counts[index] += len(rows)
    return [total / max(count, 1) for total, count in zip(sums, counts, strict=True)]
