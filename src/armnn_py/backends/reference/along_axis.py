"""Reading and writing with one index per element."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.indexing import checked, scatter
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.graph import Array
from armnn_py.layers.along_axis import GatherElementsDescriptor, ScatterElementsDescriptor


def _addresses(data: Array, indices: Array, axis: int) -> tuple[Array, ...]:
    addresses: list[Array] = list(np.indices(indices.shape, sparse=True))
    addresses[axis] = checked(indices, data.shape[axis])
    return tuple(addresses)


@implements(GatherElementsDescriptor)
def gather_elements(node: Node[GatherElementsDescriptor], data: Array, indices: Array) -> Array:
    return np.asarray(data[_addresses(data, indices, node.descriptor.axis)])


@implements(ScatterElementsDescriptor)
def scatter_elements(node: Node[ScatterElementsDescriptor], data: Array, indices: Array, updates: Array) -> Array:
    result = data.copy()
    scatter(node.descriptor.function, result, _addresses(data, indices, node.descriptor.axis), updates)
    return result
