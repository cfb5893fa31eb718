import numpy as np
import pytest

from armnn_py.graph import Network, TensorInfo
from armnn_py.layers.trees import Forest, TreeEnsembleDescriptor
from tests.support.accelerated import check_against_reference

EDGES = [np.nan, -np.nan, np.inf, -np.inf, 1e300, -1e300, 0.0, -0.0, 1e-42, -1e-42, 1e-60, -1e-60, 0.1, -0.1, 1.0]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "trees", "width"), [(1, 1, 1), (5, 8, 3), (900, 19, 2)])
def test_forests_with_shared_nodes_and_thresholds_that_no_float32_equals(rows, trees, width, dtype):
    rng, count, leaves = np.random.default_rng(trees), 60, 25
    children = rng.integers(np.arange(1, count + 1), count + leaves, (2, count))
    forest = Forest(
        rng.integers(0, count + 5, trees, np.int32),
        np.stack([rng.integers(0, 7, count), *children, rng.integers(0, 2, count)], 1).astype(np.int32),
        rng.choice(EDGES, count),
        rng.integers(0, 4 - width + 1, leaves, np.int32),
        rng.standard_normal((leaves, width)),
        rng.standard_normal(4),
    )
    network = Network()
    x = network.add_input(TensorInfo((rows, 7), dtype))
    network.add_output(network.add(TreeEnsembleDescriptor(), x, *forest))
    with np.errstate(over="ignore"):
        values = rng.choice(EDGES, (rows, 7)).astype(dtype)
    assert check_against_reference(network, [values], tolerance=1e-12) == ["forest_any"]
