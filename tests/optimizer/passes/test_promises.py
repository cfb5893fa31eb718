"""Holds the passes, and the kernels that they lead to, to docs/numbers.md: optimised against layer by layer."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py import layers
from tests.support.planting import assert_within_own_terms, planted, plants
from tests.support.random_graphs import RandomGraph
from tests.support.rewriting import Graph, canonicalize, evaluate, kinds, random_inputs

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
seeds = st.integers(0, 2**32 - 1)


def optimised(network):
    return [ann.load(network, backends=backends, threads=1) for backends in (("CpuRef",), ("CpuAcc", "CpuRef"))]


@given(seeds, plants)
def test_what_is_planted_reaches_only_the_outputs_that_read_it(seed, plant):
    graph = RandomGraph(seed, 2, quantised=False)
    (clean,) = random_inputs(graph, seed=seed)
    dirty = planted(clean, plant, graph.random)
    marked = np.where(dirty == clean, clean, np.nan)
    reached = [np.isnan(each) for each in evaluate(graph, [marked])]
    for model in optimised(graph):
        for before, after, reads in zip(model.run(clean), model.run(dirty), reached, strict=True):
            np.testing.assert_array_equal(after[~reads], before[~reads])


NUMBERS = (1.7e9, 3600, 255, 1 / 255, 49, 9, 1, -1, 0, 0.1, 1e-10, 1e-30, 1e30, 1e-38, 1e-42, 3e38)
BY_HAND = {
    "box": np.ones((3, 3)),
    "mean": np.full((3, 3), 1 / 8),
    "sobel": np.outer([1, 2, 1], [-1, 0, 1]),
    "selection": np.ones((1, 1)),
}
steps = st.tuples(st.sampled_from(["add", "sub", "mul", "div", "maximum", "minimum", "clip"]), st.sampled_from(NUMBERS))


def filtered(g, x, name):
    weights = np.einsum("oi,hw->ohwi", np.eye(4), BY_HAND[name]).astype(np.float32)
    return g.add(layers.Convolution2dDescriptor(data_layout="NHWC"), x, weights)


@given(st.sampled_from([None, *BY_HAND]), st.lists(steps, min_size=1, max_size=4), plants, seeds)
@example("sobel", [("add", 1e-10)], "zeros", 0)
@example("box", [("div", 9)], "zeros", 0)
@example("selection", [("sub", 1.7e9), ("div", 3600)], "zeros", 0)
@example(None, [("sub", 1.7e9), ("div", 3600), ("clip", 0)], "zeros", 0)
@example(None, [("div", 49), ("clip", 0)], "nan", 0)
@example(None, [("mul", 1 / 255), ("add", -1)], "infinity", 0)
@example(None, [("mul", 1e-42), ("div", 1e-38)], "outlier", 0)
def test_arithmetic_with_constants_gives_what_the_files_own_order_gives(name, chain, plant, seed):
    assume(name is None or plant in ("zeros", "nan"))  # which leave a filter's sums exact
    g = Graph(seed)
    x = g.input(1, 9, 9, 4)
    x = filtered(g, x, name) if name else x
    for operation, number in chain:
        x = g.activation("bounded_relu", x, 1, 0) if operation == "clip" else g.binary(operation, x, number)
    whole = g.random.choice([0, 1, 7, 49, 255], (1, 3, 3, 4)).repeat(3, 1).repeat(3, 2)
    values = whole if name in ("box", "mean", "sobel") else whole + g.random.choice([0, 1.7e9 + 1024], whole.shape)
    values = planted(np.float32(values), plant, g.random)
    (expected,) = evaluate(g.returning(x), [values])
    for model in optimised(g):
        np.testing.assert_array_equal(model.run(values)[0], expected)


@given(st.sampled_from([1, 1e-25, 1e15]), st.sampled_from([3, 1e-25, 1e25]), plants, seeds)
@example(1e-25, 1e-25, "zeros", 0)
def test_a_folded_scale_neither_overflows_nor_underflows(size, scale, plant, seed):
    g = Graph(seed)
    weights, scales = g.weights(8, 5) * np.float32(size), np.float32([1, 1, scale, 1, -0.5])
    g.returning(g.binary("mul", g.add(layers.FullyConnectedDescriptor(), g.input(6, 8), weights), scales))
    values = planted(g.weights(6, 8) / np.float32(size * max(scale, 1) ** 0.5), plant, g.random).astype(float)
    sums, magnitudes = values @ weights, np.abs(values) @ np.abs(weights)
    magnitudes = np.where(magnitudes < 1e38, magnitudes * np.abs(scales), np.inf)
    for model in optimised(g):
        assert_within_own_terms(model.run(np.float32(values))[0], sums * scales, magnitudes)


@pytest.mark.parametrize("after", [None, "selection"])
@pytest.mark.parametrize(("dtype", "mean", "tolerance"), [("float32", 1.7e9, 1e-6), ("float16", 30000, 2e-3)])
def test_batch_norm_subtracts_a_distant_mean_first(after, dtype, mean, tolerance):
    g = Graph()
    x = g.input(1, 5, 5, 4, dtype=dtype)
    if after:
        x = g.add(layers.Convolution2dDescriptor(data_layout="NHWC"), x, np.eye(4, dtype=dtype)[:, None, None])
    statistics = (np.full(4, each, dtype) for each in (mean, 900, 0, 1))
    g.returning(g.add(layers.BatchNormalizationDescriptor(0, "NHWC"), x, *statistics))
    values = (mean + 128 * g.random.integers(-3, 4, x.shape)).astype(dtype)
    for model in optimised(g):
        np.testing.assert_allclose(model.run(values)[0], (values.astype(float) - mean) / 30, rtol=tolerance)


def test_a_shift_that_gives_zeros_leaves_a_convolution_its_bias():
    g = Graph()
    x, bias = g.binary("add", g.binary("mul", g.input(1, 5, 5, 6), 0.5), -400), g.weights(4)
    descriptor = layers.Convolution2dDescriptor(bias_enabled=True, data_layout="NHWC")
    for model in optimised(g.returning(g.add(descriptor, x, g.weights(4, 1, 1, 6), bias))):
        assert (model.run(np.full(x.shape, 800, np.float32))[0] == bias).all()


def test_trained_weights_still_take_in_a_batch_norm_with_a_dead_channel():
    g = Graph()
    statistics = np.float32([[0, 900, -2, 1], [0, 4, 1, 2], [1, 0, 1, 0], [0, 1, 1e-20, -1]])
    x = g.convolution(g.input(1, 5, 5, 3), size=3, data_layout="NHWC")
    canonicalize(g.returning(g.add(layers.BatchNormalizationDescriptor(1e-5, "NHWC"), x, *statistics)))
    assert kinds(g) == ["Convolution2d"]
