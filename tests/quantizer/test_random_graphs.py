import random

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.quantizer.candidates import is_weighted
from armnn_py.quantizer.errors import Distance
from tests.fuzz.graphs import RandomGraph


def float_graph(seed):
    dice = random.Random(seed)
    while True:
        graph = RandomGraph(dice)
        if graph.dtype == np.float32 and any(map(is_weighted, graph.network)):
            return graph.network


def inputs_for(network, rng):
    infos = [layer.output.info for layer in network.inputs]
    return [rng.uniform(-1 if info.dtype.kind == "f" else 0, 1, info.shape).astype(info.dtype) for info in infos]


@pytest.mark.parametrize("seed", range(24))
def test_any_graph_keeps_its_results(seed):
    network, rng = float_graph(seed), np.random.default_rng(seed)
    samples = [inputs_for(network, rng) for _ in range(8)]
    small, exact = ann.load(ann.quantize(network, samples)), ann.load(network)
    distances = [Distance() for _ in exact.outputs]
    for sample in samples:
        for distance, got, expected in zip(distances, small.run(sample), exact.run(sample), strict=True):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
            distance.include(got, expected)
    assert max(each.value for each in distances) < 0.12
