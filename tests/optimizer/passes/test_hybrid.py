import pytest

from armnn_py import layers
from tests.support.rewriting import Graph, apply, canonicalize, kinds, only


@pytest.mark.parametrize(("axis", "dtype"), [(None, "int8"), (1, "int8"), (0, "float32")])
def test_fully_connected_keeps_weights_that_have_a_scale_per_output(axis, dtype):
    graph = Graph()
    y = graph.add(layers.FullyConnectedDescriptor(), graph.input(-1, 6), graph.dequantized_weights(6, 4, axis=axis))
    apply(graph.returning(graph.binary("add", y, graph.weights(4))), canonicalize)
    assert kinds(graph) == ["FullyConnected"]
    assert only(graph, "FullyConnected").inputs[1].info.dtype == dtype


@pytest.mark.parametrize(
    ("height", "fields", "kind"),
    [
        (1, {}, "FullyConnected"),
        (2, {}, "Convolution2d"),
        (1, {"stride_x": 2}, "Convolution2d"),
        (1, {"pad_left": 1}, "Convolution2d"),
    ],
)
def test_a_pointwise_convolution_of_a_sequence_keeps_them_too(height, fields, kind):
    graph, descriptor = Graph(), layers.Convolution2dDescriptor(bias_enabled=True, data_layout="NHWC", **fields)
    x, weights = graph.input(2, height, 5, 6), graph.dequantized_weights(4, 1, 1, 6, axis=0)
    apply(graph.returning(graph.add(descriptor, x, weights, graph.weights(4))), canonicalize)
    assert only(graph, kind).inputs[1].info.dtype == ("int8" if kind == "FullyConnected" else "float32")
