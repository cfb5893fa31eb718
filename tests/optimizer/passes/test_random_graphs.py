"""Seeded random graphs give the same results before and after all the passes, with static and with open batches."""

import pytest

from armnn_py.errors import LayerValidationError
from armnn_py.graph import OPEN
from tests.support.random_graphs import RandomGraph
from tests.support.rewriting import (
    apply,
    assert_same_results,
    canonicalize,
    evaluate,
    random_inputs,
    specialized,
)


@pytest.mark.parametrize("batch", [1, 2, OPEN])
@pytest.mark.parametrize("quantised", [False, True])
def test_results_stay(quantised, batch):
    assert sum(check(seed, batch, quantised) for seed in range(80)) >= 75


def check(seed, batch, quantised):
    graph = RandomGraph(seed, batch, quantised)
    arrays = random_inputs(graph, open_size=1 + seed % 3)
    try:
        expected = evaluate(graph, arrays)
    except (LayerValidationError, ValueError):
        return False  # open sizes that had to be equal, or large enough, are not
    apply(graph, canonicalize, arrays=arrays, steps=1, tolerance=1e-4)
    assert all(getattr(layer.descriptor, "data_layout", "NHWC") == "NHWC" for layer in graph), seed
    assert_same_results(evaluate(specialized(graph, arrays[0].shape), arrays), expected, steps=1, tolerance=1e-4)
    return True
