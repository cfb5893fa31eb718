"""Tensors that follow from sizes."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.graph import Array
from armnn_py.layers.counting import RangeDescriptor, SizesDescriptor


@implements(SizesDescriptor)
def sizes(node: Node[SizesDescriptor]) -> Array:
    return np.array(node.descriptor.values, node.output.dtype).reshape(node.output.dims)


@implements(RangeDescriptor)
def range_(node: Node[RangeDescriptor]) -> Array:
    descriptor = node.descriptor
    values: Array = descriptor.start + np.arange(descriptor.count, dtype=np.int64) * descriptor.step
    return values
