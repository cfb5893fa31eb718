"""Class probabilities from those of pairs, by coordinate descent."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.graph import Array
from armnn_py.layers.coupling import PairwiseCouplingDescriptor

_LEAST_CHANCE, _TOLERANCE, _MOST_SWEEPS = 1e-7, 0.005, 100


@implements(PairwiseCouplingDescriptor, reads=real)
def pairwise_coupling(node: Node[PairwiseCouplingDescriptor], chances: Array) -> Array:
    """Minimises `p @ costs @ p` for each row, among the `p` that sum to 1."""
    classes = node.descriptor.classes
    (first, second), diagonal = np.triu_indices(classes, 1), np.arange(classes)
    beats = np.zeros((len(chances), classes, classes))
    beats[:, first, second] = chances.astype(np.float64).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    beats[:, second, first] = 1 - beats[:, first, second]
    costs = -beats * beats.swapaxes(1, 2)
    costs[:, diagonal, diagonal] = np.square(beats).sum(1)
    result = np.full((len(chances), classes), 1 / classes)
    for _ in range(_MOST_SWEEPS):
        unsettled = ~(np.abs(_excess(costs, result)).max(1) < _TOLERANCE / classes) & ~np.isnan(result[:, 0])
        if not unsettled.any():
            break
        p, own_costs = result[unsettled], costs[unsettled]
        for moved in range(classes):
            p[:, moved] -= _excess(own_costs, p)[:, moved] / own_costs[:, moved, moved]
            p /= p.sum(1, keepdims=True)
        result[unsettled] = p
    return result


def _excess(costs: Array, p: Array) -> Array:
    """How far each class's slope is above the mean one. At the minimum they are all equal."""
    slopes = np.einsum("nij,nj->ni", costs, p)
    return np.asarray(slopes - (p * slopes).sum(1, keepdims=True))
