import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py import layers
from armnn_py.optimizer.passes import volumes
from tests.support.rewriting import Graph, apply, kinds

pads, triples = st.tuples(*[st.integers(0, 1)] * 6), st.tuples(*[st.integers(1, 3)] * 3)
paddings = st.sampled_from(list(layers.Padding))


@given(pads, triples, triples, triples, paddings, st.booleans())
def test_convolution(pads, sizes, strides, dilations, padding, has_bias):
    g, descriptor = Graph(), layers.Convolution3dDescriptor(*pads, *strides, *dilations, has_bias, "NDHWC", padding)
    y = g.add(descriptor, g.input(2, 8, 7, 9, 3), g.weights(*sizes, 3, 4), *([g.weights(4)] if has_bias else []))
    apply(g.returning(y), *volumes.RULES)
    assert "Convolution3d" not in kinds(g)


@pytest.mark.parametrize("kind", layers.PoolingAlgorithm)
@given(
    pads, triples, triples, paddings, st.sampled_from(["floor", "ceiling"]), st.sampled_from(list(layers.PaddingMethod))
)
def test_pooling(kind, pads, sizes, strides, padding, rounding, method):
    g = Graph()
    descriptor = layers.Pooling3dDescriptor(kind, *pads, *sizes, *strides, rounding, method, "NDHWC", padding)
    apply(g.returning(g.add(descriptor, g.input(2, 8, 7, 9, 3))), *volumes.RULES)
    assert kinds(g).count("Pooling2d") == 2
