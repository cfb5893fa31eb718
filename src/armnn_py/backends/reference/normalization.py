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
    LayerNormalizationDescriptor,
    LogSoftmaxDescriptor,
    SoftmaxBase,
)


@implements(SoftmaxBase, reads=floating)
def softmax(node: Node[SoftmaxBase], x: Array) -> Any:
    axis, beta = node.descriptor.axis, node.descriptor.beta
    x, beta = (x, beta) if beta >= 0 else (-x, -beta)
    logits = (x - x.max(axis, keepdims=True, initial=-np.inf)) * float(beta)
    powers = np.exp(logits)
    total = powers.sum(axis, keepdims=True)
    return logits - np.log(total) if isinstance(node.descriptor, LogSoftmaxDescriptor) else powers / total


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
