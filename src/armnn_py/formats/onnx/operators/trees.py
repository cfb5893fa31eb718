"""The tree ensembles of `ai.onnx.ml`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, Literal, TypedDict, Unpack, get_args

import numpy as np

from armnn_py.errors import LayerValidationError, UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.forests import Branches, Mode, forest_of, leaf_tables
from armnn_py.formats.onnx.operators.scores import (
    PostTransform,
    best_label,
    both_classes,
    classifier_outline,
    regressor_outline,
    rows_of,
    transformed,
)
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.shapes import require
from armnn_py.layers.trees import Forest, TreeAggregation, TreeEnsembleDescriptor
from armnn_py.limits import limits

_AGGREGATES: Final = ("AVERAGE", "SUM", "MIN", "MAX")
_MODES: Final = {mode.name: int(mode) for mode in Mode if mode is not Mode.BRANCH_MEMBER}
_NO_SETS: Final = np.empty(0)


def _integers(attributes: Mapping[str, Any], name: str, count: int | None = None) -> Array:
    values = _numbers(attributes, name, count)
    fits = not values.size or (values.dtype.kind in "iu" and values.min() >= -(2**31) and values.max() < 2**31)
    require(fits, f"{name!r} must hold integers of 32 bits")
    return values.astype(np.int64)


def _reals(attributes: Mapping[str, Any], name: str, count: int | None = None) -> Array:
    """Version 3 added a second attribute for each list of floats, to hold doubles."""
    return _numbers(attributes, wide if (wide := f"{name}_as_tensor") in attributes else name, count).astype(np.float64)


def _numbers(attributes: Mapping[str, Any], name: str, count: int | None) -> Array:
    values = np.ravel(attributes.get(name, ()))
    require(count in (None, values.size), f"{name!r} must hold {count} values, not {values.size}")
    return values


def _nan_is_true(attributes: Mapping[str, Any], count: int) -> Array:
    name = "nodes_missing_value_tracks_true"
    return np.asarray(
        _integers(attributes, name, count) != 0 if len(attributes.get(name, ())) else [False] * count, bool
    )


def _aggregation(aggregate: str) -> TreeAggregation:
    return TreeAggregation.SUM if aggregate == "AVERAGE" else TreeAggregation[aggregate]


def _evaluate(op: Builder, x: Slot, forest: Forest, aggregate: str, output: TensorInfo | None) -> Slot:
    rows = rows_of(op, x)
    require(forest.roots.size, "there is no tree")
    if rows.shape[1] != OPEN:
        forest.check(rows.shape[1])
    if aggregate == "AVERAGE":
        forest = forest._replace(weights=forest.weights / forest.roots.size)
    return op.add(TreeEnsembleDescriptor(_aggregation(aggregate)), rows, *map(op.constant, forest), output=output)


# Before version 5, one list holds branches and leaves, and a node is known by its tree's id and its own.


class _Nodes(TypedDict, total=False):
    base_values: Array
    base_values_as_tensor: Array
    nodes_falsenodeids: Array
    nodes_featureids: Array
    nodes_hitrates: Array  # hints for speed
    nodes_hitrates_as_tensor: Array
    nodes_missing_value_tracks_true: Array
    nodes_modes: tuple[str, ...]
    nodes_nodeids: Array
    nodes_treeids: Array
    nodes_truenodeids: Array
    nodes_values: Array
    nodes_values_as_tensor: Array


class _RegressorNodes(_Nodes, total=False):
    target_ids: Array
    target_nodeids: Array
    target_treeids: Array
    target_weights: Array
    target_weights_as_tensor: Array


class _ClassifierNodes(_Nodes, total=False):
    class_ids: Array
    class_nodeids: Array
    class_treeids: Array
    class_weights: Array
    class_weights_as_tensor: Array


class _Directory:
    """Finds listed nodes by their ids."""

    def __init__(self, trees: Array, ids: Array, is_leaf: Array) -> None:
        self._keys, places = np.unique((trees << 32) + ids, return_index=True)
        require(0 < len(places) == len(ids), "there must be nodes, each with an id of its own in its tree")
        self._numbers = np.where(is_leaf, -np.cumsum(is_leaf), np.cumsum(~is_leaf) - 1)[places]

    def find(self, trees: Array, ids: Array) -> Array:
        """As `Branches` numbers them."""
        keys = (trees << 32) + ids
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        for absent in np.flatnonzero(self._keys[places] != keys):
            raise LayerValidationError(f"tree {trees[absent]} has no node {ids[absent]}")
        return np.asarray(self._numbers[places])


def _listed_forest(attributes: Mapping[str, Any], prefix: str, ids: Array, base: Array, aggregate: str) -> Forest:
    """`prefix` starts the names of the lists of votes, and `ids` are the targets of those."""
    if unknown := set(names := attributes.get("nodes_modes", ())) - set(_MODES):
        raise UnsupportedError(f"the mode {min(unknown)!r:.40}")
    modes = np.fromiter(map(_MODES.get, names), np.int8, len(names))
    trees, own, features, if_true, if_false = (
        _integers(attributes, f"nodes_{name}ids", len(modes))
        for name in ("tree", "node", "feature", "truenode", "falsenode")
    )
    directory, forks = _Directory(trees, own, modes == Mode.LEAF), np.flatnonzero(modes != Mode.LEAF)
    branches = Branches(
        modes[forks],
        features[forks],
        _reals(attributes, "nodes_values", len(modes))[forks],
        directory.find(trees[forks], if_true[forks]),
        directory.find(trees[forks], if_false[forks]),
        _nan_is_true(attributes, len(modes))[forks],
    )
    voters = directory.find(*(_integers(attributes, f"{prefix}_{name}ids", len(ids)) for name in ("tree", "node")))
    counted = voters < 0  # some exporters give weights to branches too
    votes = ~voters[counted], ids[counted], _reals(attributes, f"{prefix}_weights", len(ids))[counted]
    leaves = leaf_tables(len(modes) - len(forks), len(base), *votes, _aggregation(aggregate))
    firsts = np.unique(trees, return_index=True)[1]
    return forest_of(directory.find(trees[firsts], own[firsts]), branches, _NO_SETS, leaves, base)


def _base(given: Array, targets: int) -> Array:
    require(targets > 0 and given.size in (0, 1, targets), f"{given.size} base values do not fit {targets} targets")
    limits.check_tensor([targets], 8, "the base values")
    return np.resize(given, targets)


@operator("ai.onnx.ml.TreeEnsembleRegressor", outline=regressor_outline)
def tree_regressor(
    op: Builder,
    x: Slot,
    *,
    aggregate_function: Literal["AVERAGE", "SUM", "MIN", "MAX"] = "SUM",
    n_targets: int = 1,
    post_transform: PostTransform = "NONE",
    **nodes: Unpack[_RegressorNodes],
) -> Slot:
    base = _base(_reals(nodes, "base_values"), n_targets)
    forest = _listed_forest(nodes, "target", _integers(nodes, "target_ids"), base, aggregate_function)
    return transformed(op, _evaluate(op, x, forest, aggregate_function, TensorInfo(None, np.float32)), post_transform)


@operator("ai.onnx.ml.TreeEnsembleClassifier", outline=classifier_outline)
def tree_classifier(
    op: Builder,
    x: Slot,
    *,
    classlabels_int64s: Ints,
    post_transform: PostTransform = "NONE",
    **nodes: Unpack[_ClassifierNodes],
) -> list[Slot]:
    ids, base = _integers(nodes, "class_ids"), _base(_reals(nodes, "base_values"), len(classlabels_int64s))
    # With two classes, exporters give the second's score alone, under either id.
    if has_one_score := len(base) == 2 and np.unique(ids).tolist() in ([0], [1]):
        ids, base = np.zeros_like(ids), base[ids[:1]]
    forest = _listed_forest(nodes, "class", ids, base, "SUM")
    scores = _evaluate(op, x, forest, "SUM", TensorInfo(None, np.float32))
    if has_one_score:
        is_probability = post_transform == "PROBIT" or (post_transform == "NONE" and forest.weights.min() >= 0)
        scores = both_classes(op, scores, is_probability=is_probability)
    return [best_label(op, scores, classlabels_int64s), transformed(op, scores, post_transform)]


# From version 5, branches and leaves have lists of their own, and a node is known by its place in one.


class _NumberedNodes(TypedDict, total=False):
    leaf_targetids: Array
    leaf_weights: Array
    membership_values: Array
    nodes_falseleafs: Array
    nodes_falsenodeids: Array
    nodes_featureids: Array
    nodes_hitrates: Array
    nodes_missing_value_tracks_true: Array
    nodes_modes: Array
    nodes_splits: Array
    nodes_trueleafs: Array
    nodes_truenodeids: Array
    tree_roots: Array


@operator("ai.onnx.ml.TreeEnsemble", since=5, outline=lambda op: [op.first.info.with_shape((OPEN, OPEN))])
def tree_ensemble(
    op: Builder,
    x: Slot,
    *,
    aggregate_function: Literal[0, 1, 2, 3] = 1,
    n_targets: int = 1,
    post_transform: Literal[0, 1, 2, 3, 4] = 0,
    **nodes: Unpack[_NumberedNodes],
) -> Slot:
    modes, ids, roots = (_integers(nodes, name) for name in ("nodes_modes", "leaf_targetids", "tree_roots"))
    count, aggregate, base = len(modes), _AGGREGATES[aggregate_function], _base(np.zeros(1), n_targets)
    if unknown := set(np.unique(modes).tolist()) - set(range(Mode.LEAF)):
        raise UnsupportedError(f"the mode {min(unknown)}")
    require(((roots >= 0) & (roots < count)).all(), f"a root is not one of the {count} nodes")

    def children(side: str) -> Array:
        places, is_leaf = (_integers(nodes, f"nodes_{side}{name}", count) for name in ("nodeids", "leafs"))
        require(((places >= 0) & (places < np.where(is_leaf, len(ids), count))).all(), "a node's child is not listed")
        return np.where(is_leaf, ~places, places)

    features, splits = _integers(nodes, "nodes_featureids", count), _reals(nodes, "nodes_splits", count)
    branches = Branches(modes, features, splits, children("true"), children("false"), _nan_is_true(nodes, count))
    votes = np.arange(len(ids)), ids, _reals(nodes, "leaf_weights", len(ids))
    leaves = leaf_tables(len(ids), n_targets, *votes, _aggregation(aggregate))
    forest = forest_of(roots, branches, _reals(nodes, "membership_values"), leaves, base)
    scores = transformed(op, _evaluate(op, x, forest, aggregate, None), get_args(PostTransform)[post_transform])
    return op.cast(scores, x.info.dtype)
