import numpy as np
import pytest

import armnn_py as ann
from tests.support.rewriting import Graph, apply, canonicalize, kinds, only


def radicand(graph, x, axis=-1):
    return graph.binary("add", graph.add(ann.MeanDescriptor((axis,), True), graph.binary("power", x, 2)), 1e-3)


SPELLINGS = {
    "quotient": lambda g, x, r: g.binary("div", x, g.unary("sqrt", r)),
    "rsqrt": lambda g, x, r: g.binary("mul", g.unary("rsqrt", r), x),
    "reciprocal": lambda g, x, r: g.binary("mul", x, g.binary("div", 1, g.unary("sqrt", r))),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("has_gamma", [False, True])
def test_each_spelling_is_one_layer(spelling, has_gamma):
    graph = Graph()
    x = graph.input(-1, -1, 6)
    y = SPELLINGS[spelling](graph, x, radicand(graph, x))
    apply(graph.returning(graph.binary("mul", graph.weights(6), y) if has_gamma else y), canonicalize)
    assert kinds(graph) == ["RmsNormalization"]
    assert only(graph, "RmsNormalization").descriptor == ann.RmsNormalizationDescriptor(1e-3, has_gamma)


def test_float16_needs_no_widening():
    graph = Graph()
    x = graph.add(ann.CastDescriptor(), graph.input(2, 6, dtype="float16"), output_info=ann.TensorInfo(None))
    y = SPELLINGS["rsqrt"](graph, x, radicand(graph, x))
    y = graph.add(ann.CastDescriptor(), y, output_info=ann.TensorInfo(None, "float16"))
    graph.returning(graph.binary("mul", y, graph.weights(6).astype(np.float16)))
    apply(graph, canonicalize, arrays=[graph.weights(2, 6).astype(np.float16) * 5000], tolerance=2e-3)
    assert kinds(graph) == ["RmsNormalization"]


@pytest.mark.parametrize("obstacle", ["another axis", "another tensor"])
def test_near_misses_stay_as_they_are(obstacle):
    graph = Graph()
    x, other = graph.input(6, 6), graph.input(6, 6)
    under = radicand(graph, x, 0) if obstacle == "another axis" else radicand(graph, other)
    apply(graph.returning(SPELLINGS["rsqrt"](graph, x, under)), canonicalize)
    assert "RmsNormalization" not in kinds(graph)
