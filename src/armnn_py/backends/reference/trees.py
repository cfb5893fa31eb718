"""Decision trees, one at a time, with all rows going down a level together."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.layers.trees import CYCLE, Forest, TreeAggregation, TreeEnsembleDescriptor

_COMBINE = {TreeAggregation.SUM: np.add, TreeAggregation.MIN: np.fmin, TreeAggregation.MAX: np.fmax}


def _leaves_reached(forest: Forest, root: int, rows: Array) -> Array:
    at, count = np.full(len(rows), root), len(forest.branches)
    for _ in range(count + 1):
        if not (walking := np.flatnonzero(at < count)).size:
            return np.asarray(at - count)
        feature, low, high, missing = forest.branches[at[walking]].T
        values = rows[walking, feature].astype(np.float64)
        is_low = np.where(np.isnan(values), missing == 0, values <= forest.thresholds[at[walking]])
        at[walking] = np.where(is_low, low, high)
    raise InvalidArgumentError(CYCLE)


@implements(TreeEnsembleDescriptor, reads=real)
def tree_ensemble(node: Node[TreeEnsembleDescriptor], rows: Array, *tables: Array) -> Array:
    forest, aggregation = Forest(*tables), node.descriptor.aggregation
    forest.check(rows.shape[1])
    is_sum = aggregation is TreeAggregation.SUM
    totals = np.full((len(rows), len(forest.base)), 0.0 if is_sum else np.nan)
    for root in forest.roots:
        leaves = _leaves_reached(forest, root, rows)
        places = np.arange(len(rows))[:, None], forest.first_targets[leaves, None] + np.arange(forest.weights.shape[1])
        totals[places] = _COMBINE[aggregation](totals[places], forest.weights[leaves])
    return np.asarray((totals if is_sum else np.where(np.isnan(totals), 0, totals)) + forest.base)
