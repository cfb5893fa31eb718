"""Telling equal slices from distinct ones."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import Array
from armnn_py.layers.unique import UniqueDescriptor


@implements(UniqueDescriptor, reads=real)
def unique(node: Node[UniqueDescriptor], x: Array) -> list[Array]:
    _, firsts, groups, sizes = np.unique(x, True, True, True, axis=0)
    if not node.descriptor.sorted:
        order = np.argsort(firsts)
        firsts, groups, sizes = firsts[order], np.argsort(order)[groups], sizes[order]
    padding = (0, len(x) - len(firsts))
    return [np.pad(firsts, padding), groups.ravel(), np.pad(sizes, padding)]
