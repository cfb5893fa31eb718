"""Ensembles of decision trees: random forests and boosted trees."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, Array, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import require, require_rank, same_shape

CYCLE = "a path through a tree leads back to itself"


class Forest(NamedTuple):
    """The tables of a TreeEnsemble layer. Nodes are numbered branches first, and then leaves.

    A branch is (feature, low, high, missing). A row goes on to node `low` if that feature is at most the branch's
    threshold, and otherwise to `high`. NaN goes to `high` if `missing` is not 0, and otherwise to `low`.
    """

    roots: Array  # int32 [trees]
    branches: Array  # int32 [branches, 4]
    thresholds: Array  # float64 [branches]
    first_targets: Array  # int32 [leaves]; a leaf's weights are for this target and those after it
    weights: Array  # float64 [leaves, width]
    base: Array  # float64 [targets]; added last

    def check(self, features: int) -> None:
        """Raises an error if a number names something that is not there."""
        nodes, last_start = len(self.branches) + len(self.weights), len(self.base) - self.weights.shape[1]
        for what, numbers, count in (
            ("node", self.roots, nodes),
            ("node", self.branches[:, 1:3], nodes),
            ("feature", self.branches[:, 0], features),
            ("target", self.first_targets, last_start + 1),
        ):
            for extreme in (numbers.min(), numbers.max()) if numbers.size else ():
                if not 0 <= extreme < count:
                    raise InvalidArgumentError(f"a tree names {what} {extreme}, which is not in [0, {count})")


class TreeAggregation(StrEnum):
    SUM = auto()
    MIN = auto()  # this and MAX pass over weights that are NaN, and give 0 if there are no others
    MAX = auto()


class TreeEnsembleDescriptor(Descriptor):
    """Takes rows [n, features] and the tables of a `Forest`, and gives [n, targets] from the leaves that each reaches.

    Features are compared exactly, and sums are made in float64.
    """

    aggregation: TreeAggregation = TreeAggregation.SUM

    @property
    def input_count(self) -> int:
        return 1 + len(Forest._fields)

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        rows, roots, branches, thresholds, first_targets, weights, base = inputs
        require_rank(rows, 2)
        require_rank(roots, 1, "the roots")
        require_rank(base, 1, "the base values")
        same_shape(thresholds, same_shape(branches, (OPEN, 4), "the branches")[:1], "the thresholds")
        same_shape(first_targets, same_shape(weights, (OPEN, OPEN), "the weights")[:1], "the first targets")
        return [(rows[0], base[0])]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        types = ("int32", "int32", "float64", "int32", "float64", "float64")
        for name, info, dtype in zip(Forest._fields, inputs[1:], types, strict=True):
            require(info.dtype == dtype and not info.quantization, f"the {name} must be plain {dtype}, not {info}")
        require(inputs[0].dtype.kind == "f", f"the rows must be floats, not {inputs[0].dtype}")
        return inputs[:1]
