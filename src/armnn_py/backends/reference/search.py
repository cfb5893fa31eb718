"""Finding elements."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import OPEN, Array
from armnn_py.layers.search import CountNonZeroDescriptor, NonZeroDescriptor, TopKDescriptor


def best_first(values: Array) -> Array:
    """The order from the largest down along the last axis, with equals as they came. Negating would overflow."""
    return np.asarray(values.shape[-1] - 1 - np.argsort(values[..., ::-1], kind="stable")[..., ::-1])


@implements(TopKDescriptor, reads=real)
def top_k(node: Node[TopKDescriptor], x: Array) -> list[Array]:
    lines = np.moveaxis(x, node.descriptor.axis, -1)
    order = (best_first(lines) if node.descriptor.largest else np.argsort(lines, kind="stable"))[
        ..., : node.descriptor.k
    ]
    return [np.moveaxis(each, -1, node.descriptor.axis) for each in (np.take_along_axis(lines, order, -1), order)]


@implements(NonZeroDescriptor, reads=real, takes_complex=True)
def non_zero(node: Node[NonZeroDescriptor], x: Array) -> Array:
    positions, count = np.argwhere(x).T, node.descriptor.count
    return (
        positions if count == OPEN else np.pad(positions[:, :count], ((0, 0), (0, max(count - positions.shape[1], 0))))
    )


@implements(CountNonZeroDescriptor, reads=real, takes_complex=True)
def count_non_zero(node: Node[CountNonZeroDescriptor], x: Array) -> Array:
    return np.array(np.count_nonzero(x), np.int64)
