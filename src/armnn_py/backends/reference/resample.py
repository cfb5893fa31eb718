"""Weighted means along an axis, in float64."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.indexing import checked
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import Array
from armnn_py.layers.resample import ResampleDescriptor


@implements(ResampleDescriptor, reads=real)
def resample(node: Node[ResampleDescriptor], x: Array, indices: Array, weights: Array) -> Array:
    lines = np.moveaxis(x, node.descriptor.axis, -1)
    total, shares = np.zeros((*lines.shape[:-1], len(indices))), weights / weights.sum(1, np.float64, keepdims=True)
    for places, share in zip(checked(indices, lines.shape[-1]).T, shares.T, strict=True):
        total += np.where(share == 0, 0, lines[..., places]) * share
    return np.moveaxis(total, -1, node.descriptor.axis)
