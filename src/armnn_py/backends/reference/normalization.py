"""Softmax and the normalisations."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import floating
from armnn_py.backends.reference.window import from_channels_last, to_channels_last
from armnn_py.graph import Array
from armnn_py.layers.normalization import (
    BatchNormalizationDescriptor,
    InstanceNormalizationDescriptor,
    L2NormalizationDescriptor,
    LayerNormalizationDescriptor,
    LogSoftmaxDescriptor,
    NormalizationAlgorithmChannel,
    NormalizationAlgorithmMethod,
    NormalizationDescriptor,
    RmsNormalizationDescriptor,
    SoftmaxBase,
)


@implements(SoftmaxBase, reads=floating)
def softmax(node: Node[SoftmaxBase], x: Array) -> Any:
    axis, beta = node.descriptor.axis, node.descriptor.beta
    x, beta = (x, beta) if beta >= 0 else (-x, -beta)
    logits = (x - x.max(axis, keepdims=True, initial=-np.inf)) * float(beta)
    powers = np.exp(logits)
    if not isinstance(node.descriptor, LogSoftmaxDescriptor):
        return powers / powers.sum(axis, np.float64, keepdims=True)
    # The largest power is 1. Leaving it to log1p keeps log-probabilities near zero from vanishing.
    np.put_along_axis(powers, logits.argmax(axis, keepdims=True), 0, axis)
    return logits - np.log1p(powers.sum(axis, np.float64, keepdims=True))


@implements(BatchNormalizationDescriptor, reads=floating)
def batch_normalization(node: Node[BatchNormalizationDescriptor], x: Array, *statistics: Array) -> Array:
    layout = node.descriptor.data_layout
    mean, variance, beta, gamma = (each.reshape(-1) for each in statistics)
    result = (to_channels_last(x, layout) - mean) * (gamma / np.sqrt(variance + node.descriptor.eps)) + beta
    return from_channels_last(result, layout)


def standardize(x: Array, axes: tuple[int, ...], eps: float) -> Array:
    """Zero mean and unit (biased) variance over the axes."""
    if x.size == 0:
        return x
    centred = x - x.mean(axes, np.float64, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axes, keepdims=True) + eps), x.dtype)


@implements(LayerNormalizationDescriptor, reads=floating)
def layer_normalization(node: Node[LayerNormalizationDescriptor], x: Array, gamma: Array, beta: Array) -> Any:
    return standardize(x, (-1,), node.descriptor.eps) * gamma.reshape(-1) + beta.reshape(-1)


@implements(RmsNormalizationDescriptor, reads=floating)
def rms_normalization(node: Node[RmsNormalizationDescriptor], x: Array, gamma: Array | None = None) -> Any:
    mean_square = np.square(x, dtype=np.float64).sum(-1, keepdims=True) / x.shape[-1]
    return x / np.sqrt(mean_square + node.descriptor.eps) * (1 if gamma is None else gamma.reshape(-1))


@implements(InstanceNormalizationDescriptor, reads=floating)
def instance_normalization(node: Node[InstanceNormalizationDescriptor], x: Array) -> Array:
    descriptor, x = node.descriptor, to_channels_last(x, node.descriptor.data_layout)
    result = standardize(x, tuple(range(1, x.ndim - 1)), descriptor.eps) * descriptor.gamma + descriptor.beta
    return from_channels_last(result, descriptor.data_layout)


@implements(L2NormalizationDescriptor, reads=floating)
def l2_normalization(node: Node[L2NormalizationDescriptor], x: Array) -> Any:
    layout, squares = node.descriptor.data_layout, np.square(x, dtype=np.float64)
    axis = -1 if layout.channels_last else 1 - len(layout)
    total = squares.sum(axis, keepdims=True) if x.ndim >= -axis else squares
    return x / np.sqrt(np.maximum(total, node.descriptor.eps))


def _normalization_refusal(node: Node[NormalizationDescriptor]) -> str | None:
    is_contrast = node.descriptor.norm_method_type is NormalizationAlgorithmMethod.LOCAL_CONTRAST
    return "LOCAL_CONTRAST has no defined result, in Arm NN either" if is_contrast else None


def _neighbourhood_sums(x: Array, axis: int, radius: int) -> Array:
    lines = np.moveaxis(x, axis, 0)
    sums = lines.copy()
    for offset in range(1, min(radius, len(lines)) + 1):
        sums[offset:] += lines[:-offset]
        sums[:-offset] += lines[offset:]
    return np.moveaxis(sums, 0, axis)


@implements(NormalizationDescriptor, reads=floating, refusal=_normalization_refusal)
def local_response_normalization(node: Node[NormalizationDescriptor], x: Array) -> Array:
    descriptor, x = node.descriptor, to_channels_last(x, node.descriptor.data_layout)
    across, sums = descriptor.norm_channel_type is NormalizationAlgorithmChannel.ACROSS, x * x
    for axis in [-1] if across else range(1, x.ndim - 1):
        sums = _neighbourhood_sums(sums, axis, descriptor.norm_size // 2)
    return from_channels_last(x * (descriptor.k + descriptor.alpha * sums) ** -descriptor.beta, descriptor.data_layout)
