"""Turns the branches and leaves that ONNX lists into a `Forest`, whose only test is "at most"."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from armnn_py.graph import Array
from armnn_py.layers.shapes import require
from armnn_py.layers.trees import Forest, TreeAggregation
from armnn_py.limits import limits


class Mode(IntEnum):
    """Numbered as TreeEnsemble does, and named as the older operators do."""

    BRANCH_LEQ = 0
    BRANCH_LT = 1
    BRANCH_GTE = 2
    BRANCH_GT = 3
    BRANCH_EQ = 4
    BRANCH_NEQ = 5
    BRANCH_MEMBER = 6
    LEAF = 7


class Branches(NamedTuple):
    """Each field has an entry for each branch. A child, like a root, is a branch's number or `~` a leaf's."""

    modes: Array
    features: Array
    values: Array
    if_true: Array
    if_false: Array
    nan_is_true: Array


def leaf_tables(
    count: int, targets: int, leaves: Array, ids: Array, weights: Array, aggregation: TreeAggregation
) -> tuple[Array, Array]:
    """The first targets and the weights of `count` leaves, from a list of votes."""
    require(((ids >= 0) & (ids < targets)).all(), f"a leaf is for a class or target outside [0, {targets})")
    first = np.full(count, targets - 1)
    np.minimum.at(first, leaves, ids)
    width = int((ids - first[leaves]).max(initial=0)) + 1
    first = np.minimum(first, targets - width)
    limits.check_tensor((count, width), 8, "the table of leaves")
    table = np.full((count, width), 0.0 if aggregation is TreeAggregation.SUM else np.nan)
    combine = {"sum": np.add, "min": np.fmin, "max": np.fmax}[aggregation]
    combine.at(table.reshape(-1), leaves * width + ids - first[leaves], weights.astype(np.float64))
    return first.astype(np.int32), table


def _just_below(values: Array) -> Array:
    return np.where(values == -np.inf, np.nan, np.nextafter(values, -np.inf))


def _ordered_tests(given: Branches) -> tuple[Array, Array]:
    """Rows of `Forest.branches` and their thresholds. Those for tests of equality are never reached."""
    is_upward = np.isin(given.modes, (Mode.BRANCH_GTE, Mode.BRANCH_GT))
    excludes_value = np.isin(given.modes, (Mode.BRANCH_LT, Mode.BRANCH_GTE))
    thresholds = np.where(excludes_value, _just_below(given.values), given.values)
    thresholds[is_upward & np.isnan(given.values)] = np.inf
    low, high = np.where(is_upward, (given.if_false, given.if_true), (given.if_true, given.if_false))
    return np.stack([given.features, low, high, is_upward == given.nan_is_true], 1), thresholds


def _members(given: Branches, sets: Array) -> tuple[Array, Array]:
    """Each branch that tests equality and each value that it admits, in order. A NaN ends each of the `sets`."""
    single, several = np.isin(given.modes, (Mode.BRANCH_EQ, Mode.BRANCH_NEQ)), given.modes == Mode.BRANCH_MEMBER
    ends = np.isnan(sets)
    require(ends.sum() == several.sum() and ends[-1:].all(), "each test of membership needs a set that ends in NaN")
    kept = ~ends | np.append(True, ends[:-1])  # an empty set keeps its NaN, which nothing equals
    owners = np.append(np.flatnonzero(single), np.flatnonzero(several)[np.cumsum(ends) - ends][kept])
    members = np.append(given.values[single], sets[kept])
    order = np.lexsort((members, owners))
    return owners[order], members[order]


def _equality_tests(given: Branches, owners: Array, members: Array) -> tuple[Array, Array]:
    """Two branches for each member, to follow the given ones: below it is a miss, and then at most it is a hit."""
    is_negated, features = given.modes[owners] == Mode.BRANCH_NEQ, given.features[owners]
    if_true, if_false = given.if_true[owners], given.if_false[owners]
    hit, miss = np.where(is_negated, (if_false, if_true), (if_true, if_false))
    nan_is_hit = given.nan_is_true[owners] & ~is_negated  # NaN differs from everything, as in ONNX Runtime
    second = len(given.modes) + 2 * np.arange(len(owners)) + 1
    beyond = np.where(np.diff(owners, append=-1) == 0, second + 1, miss)
    pairs = np.stack([features, miss, second, nan_is_hit, features, hit, beyond, np.zeros_like(hit)], 1)
    return pairs.reshape(-1, 4), np.stack([_just_below(members), members], 1).ravel()


def forest_of(roots: Array, given: Branches, sets: Array, leaves: tuple[Array, Array], base: Array) -> Forest:
    require(((given.features >= 0) & (given.features < 2**31)).all(), "a branch reads a feature that cannot exist")
    owners, members = _members(given, sets)
    branches, thresholds = map(
        np.concatenate, zip(_ordered_tests(given), _equality_tests(given, owners, members), strict=True)
    )
    numbers = np.concatenate([np.arange(len(branches)), len(branches) + np.arange(len(leaves[0]))[::-1]])
    replaced, first_member = np.unique(owners, return_index=True)
    numbers[replaced] = len(given.modes) + 2 * first_member
    branches[:, 1:3] = numbers[branches[:, 1:3]]
    return Forest(numbers[roots].astype(np.int32), branches.astype(np.int32), thresholds, *leaves, base)
