"""Decision trees, laid out for `trees/forest.c`."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.constants import once_if_constant
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Array, Layer
from armnn_py.layers.trees import CYCLE, Forest, TreeAggregation, TreeEnsembleDescriptor

_NODE = np.dtype([("bound", np.int64), ("column", np.uint32), ("next", np.uint32)])  # tree_node
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_BLOCK_BYTES, _MOST_ROWS_IN_BLOCK = 2**17, 256
_CYCLES_PER_STEP = 3


def _refusal(layer: Layer[TreeEnsembleDescriptor]) -> str | None:
    rows, *tables = layer.inputs
    if layer.descriptor.aggregation is not TreeAggregation.SUM or not all(slot.is_constant for slot in tables):
        return "there is a kernel only for sums over constant trees"
    fits = all(is_plain(slot.info, "float32", "float64") for slot in (rows, layer.output))
    return None if fits else "there is a kernel only for float32 and float64"


def _bounds(thresholds: Array, dtype: np.dtype[Any]) -> Array:
    """The key of the largest value of this type that is at most each threshold. No value is at most NaN."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(dtype)
    magnitudes = np.abs(nearest).view(f"i{dtype.itemsize}").astype(np.int64)
    keys = np.where(nearest < 0, -magnitudes, magnitudes) - (nearest > thresholds)
    return np.where(np.isnan(thresholds), _LOWEST, keys)


def _packed(forest: Forest, dtype: np.dtype[Any], features: int) -> dict[str, Any]:
    """The kernel's tables. After the roots comes a copy of each branch's two children, side by side."""
    forest.check(features)
    trees, count = len(forest.roots), len(forest.branches)
    # A feature gets a column for each way that its NaNs go, so that walking needs no test for them.
    reads = 2 * forest.branches[:, 0].astype(np.int64) + (forest.branches[:, 3] != 0)
    distinct, columns = np.unique(np.append(-1, reads), return_inverse=True)
    originals = np.zeros(count + len(forest.weights), _NODE)
    originals["bound"][:count] = _bounds(forest.thresholds, dtype)
    originals["bound"][count:] = np.arange(len(forest.weights), dtype=np.int64) << 32 | forest.first_targets
    originals["column"][:count] = columns[1:]
    originals["next"][:count] = trees + 2 * np.arange(count)
    nodes = originals[np.append(forest.roots, forest.branches[:, 1:3])]
    leaves = np.flatnonzero(nodes["column"] == 0)
    nodes["next"][leaves] = leaves
    return {
        "nodes": nodes.view(np.uint8),
        "features": distinct // 2,
        "nan_keys": np.where(distinct % 2, _HIGHEST, _LOWEST),
        "weights": np.ascontiguousarray(forest.weights),
        "base": np.ascontiguousarray(forest.base),
        "trees": trees,
        "branches": count,
        "columns": len(distinct),
        "width": forest.weights.shape[1],
        "targets": len(forest.base),
    }


@lowers(TreeEnsembleDescriptor, refusal=_refusal)
def tree_ensemble(planner: Planner, layer: Layer[TreeEnsembleDescriptor]) -> None:
    source, *slots = layer.inputs
    (rows, features), dtype = source.shape, source.info.dtype
    tables = once_if_constant(
        planner,
        slots,
        ("forest", dtype, features),
        lambda: _packed(Forest(*(slot.read() for slot in slots)), dtype, features),
    )
    row_bytes = 8 * (tables["columns"] + tables["targets"])
    block = min(max(_BLOCK_BYTES // row_bytes, 1), _MOST_ROWS_IN_BLOCK)
    depth = (tables["branches"] // tables["trees"]).bit_length() + 1
    planner.step(
        "forest_any",
        rows,
        rows * _CYCLES_PER_STEP * (tables["trees"] * (depth + tables["width"]) + tables["columns"]),
        scratch=block * row_bytes,
        complaint=f"{layer}: {CYCLE}",
        input=planner.dense(source),
        output=planner.output(layer.output, dense=True),
        row_length=features,
        block=block,
        reads_doubles=dtype == np.float64,
        writes_doubles=layer.output.info.dtype == np.float64,
        **tables,
    )
