import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py import layers
from armnn_py.graph.rewrite import rewrite
from armnn_py.optimizer.passes import volumes
from tests.support.planting import assert_within_own_terms, planted, plants
from tests.support.promises import in_float64, network_of
from tests.support.rewriting import Graph, apply, evaluate, kinds

pads, triples = st.tuples(*[st.integers(0, 1)] * 6), st.tuples(*[st.integers(1, 3)] * 3)
paddings = st.sampled_from(list(layers.Padding))


@given(pads, triples, triples, triples, paddings, st.booleans())
def test_convolution(pads, sizes, strides, dilations, padding, has_bias):
    g, descriptor = Graph(), layers.Convolution3dDescriptor(*pads, *strides, *dilations, has_bias, "NDHWC", padding)
    y = g.add(descriptor, g.input(2, 8, 7, 9, 3), g.weights(*sizes, 3, 4), *([g.weights(4)] if has_bias else []))
    apply(g.returning(y), *volumes.RULES)
    assert "Convolution3d" not in kinds(g)


@given(pads, triples, triples, st.sampled_from([(2, 6), (1, 12), (3, 2)]), st.booleans())
def test_grouped_convolution(pads, sizes, strides, channels, has_bias):
    g, (depth, filters) = Graph(), channels
    descriptor = layers.Convolution3dDescriptor(*pads, *strides, bias_enabled=has_bias, groups=6 // depth)
    y = g.add(descriptor, g.input(2, 5, 4, 6, 6), g.weights(*sizes, depth, filters), *[g.weights(filters)] * has_bias)
    apply(g.returning(y), *volumes.RULES)
    assert kinds(g).count("Convolution2d") == sizes[0]


@pytest.mark.parametrize("kind", layers.PoolingAlgorithm)
@given(
    pads, triples, triples, paddings, st.sampled_from(["floor", "ceiling"]), st.sampled_from(list(layers.PaddingMethod))
)
def test_pooling(kind, pads, sizes, strides, padding, rounding, method):
    g = Graph()
    descriptor = layers.Pooling3dDescriptor(kind, *pads, *sizes, *strides, rounding, method, "NDHWC", padding)
    apply(g.returning(g.add(descriptor, g.input(2, 8, 7, 9, 3))), *volumes.RULES)
    assert kinds(g).count("Pooling2d") == 2


@given(pads, triples, triples, st.booleans(), plants, st.integers(0, 99))
def test_outputs_keep_to_their_own_windows(pads, sizes, strides, is_pool, plant, seed):
    rng = np.random.default_rng(seed)
    x, constants = planted(rng.standard_normal((2, 6, 5, 4, 3), np.float32), plant, rng), []
    if is_pool:
        descriptor = layers.Pooling3dDescriptor("average", *pads, *sizes, *strides, data_layout="NDHWC")
    else:
        descriptor = layers.Convolution3dDescriptor(*pads, *strides, data_layout="NDHWC")
        constants = [rng.standard_normal((*sizes, 3, 4), np.float32)]
    network = network_of(descriptor, [x], constants)
    assert rewrite(network, volumes.RULES)
    exact, magnitudes = (in_float64(descriptor, [x], constants, change) for change in (np.positive, np.abs))
    assert_within_own_terms(evaluate(network, [x])[0], exact, magnitudes)
