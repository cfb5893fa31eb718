"""Constant folding, and what happens when open dimensions get their sizes."""

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.errors import LayerValidationError
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.limits import limits
from armnn_py.optimizer.passes import resolve_shapes
from tests.support.rewriting import Graph, apply, assert_same_results, canonicalize, evaluate, kinds, only, specialized


def result(network):
    return network.outputs[0].inputs[0].value


def defer(g, expansion, *inputs, shape=None, shape_operands=()):
    descriptor = DeferredDescriptor("Test", expansion, len(inputs), 1, shape_operands)
    return g.add(descriptor, *inputs, output_info=TensorInfo(shape))


def reshape_to(network, inputs):
    return [network.add(layers.ReshapeDescriptor(inputs[1].value), inputs[0])]


def test_constants_fold():
    g = Graph()
    apply(g.returning(g.unary("sqrt", g.binary("add", np.float32([3, 8]), 1))), resolve_shapes)
    assert result(g).tolist() == [2, 3]


def test_rearranged_constants_are_views():
    g = Graph()
    weights = g.add_constant(g.weights(4, 6))
    apply(g.returning(g.transpose(g.reshape(weights, 4, 2, 3), 2, 0, 1)), resolve_shapes)
    assert np.shares_memory(result(g), weights.value)


def test_a_small_constant_is_not_blown_up_unless_it_is_weights():
    g = Graph()
    wide, weights = (g.add(layers.BroadcastToDescriptor((600, 600)), np.float32([value])) for value in (1, 2))
    resolve_shapes(g.returning(g.add(layers.FullyConnectedDescriptor(), wide, weights)))
    assert kinds(g) == ["BroadcastTo", "FullyConnected"]
    assert only(g, "FullyConnected").inputs[1].value is not None


def test_doubling_a_constant_again_and_again_stops_being_folded():
    g = Graph()
    x = g.add_constant(np.float32([1]))
    for _ in range(28):
        x = g.add(layers.ConcatDescriptor(0), x, x)
    resolve_shapes(g.returning(x))
    assert only(g, "Constant").output.info.size == 2**18


def test_folding_respects_the_limits(monkeypatch):
    g = Graph()
    g.returning(g.add(layers.TileDescriptor((100,)), np.float32([1])))
    monkeypatch.setattr(limits, "tensor_bytes", 100)
    assert not resolve_shapes(g)


@pytest.mark.parametrize(("axis", "value"), [(1, 7), (0, None)])
def test_the_known_sizes_of_an_open_shape_fold(axis, value):
    g = Graph()
    g.returning(g.add(layers.GatherDescriptor(), g.add(layers.ShapeDescriptor(), g.input(OPEN, 7)), np.int32(axis)))
    apply(g, resolve_shapes)
    assert result(g) == value


def test_rank_folds_while_sizes_are_open():
    g = Graph()
    apply(g.returning(g.add(layers.RankDescriptor(), g.input(OPEN, OPEN))), resolve_shapes)
    assert result(g) == 2


def test_a_deferred_layer_waits_for_shapes_and_then_expands():
    g = Graph()
    x = g.input(OPEN, OPEN)
    backwards = g.add(layers.GatherDescriptor(), g.add(layers.ShapeDescriptor(), x), np.int32([1, 0]))
    canonicalize(g.returning(g.activation("relu", defer(g, reshape_to, x, backwards, shape_operands=(1,)))))
    assert "Deferred" in kinds(g)
    static = specialized(g, (2, 5))
    assert kinds(static) == ["Reshape", "Activation"]
    assert static.outputs[0].inputs[0].shape == (5, 2)


def test_a_deferred_layer_that_waits_for_data_stays():
    g = Graph()
    g.returning(defer(g, reshape_to, g.input(6), g.input(2, dtype="int32"), shape_operands=(1,)))
    assert not resolve_shapes(g)
    assert kinds(g) == ["Deferred"]


def test_a_size_that_a_layer_cannot_take_is_an_error_that_names_it():
    g = Graph()
    g.returning(g.add(layers.ReshapeDescriptor((2, 3)), g.activation("relu", g.input(OPEN)), name="fixed"))
    with pytest.raises(LayerValidationError, match="fixed"):
        specialized(g, (7,))


def test_transposes_around_a_deferred_layer_cancel_once_it_expands():
    def double(network, inputs):
        return [network.add(layers.ResizeDescriptor(*(2 * size for size in inputs[0].shape[:1:-1])), inputs[0])]

    g = Graph()
    doubled = defer(g, double, g.convolution(g.input(1, 3, OPEN, OPEN)), shape=(1, 4, OPEN, OPEN))
    g.returning(g.convolution(doubled, size=3))
    canonicalize(g)
    assert kinds(specialized(g, (1, 3, 4, 5))) == ["Transpose", "Convolution2d", "Resize", "Convolution2d", "Transpose"]


@pytest.mark.parametrize("quantised", [False, True])
def test_folds_that_wait_for_a_rank_give_the_same_constants_for_every_shape(quantised):
    g = Graph()
    x = defer(g, lambda network, inputs: inputs, g.dequantized_input(OPEN, 8))
    weights = g.dequantized_weights(8, 8) if quantised else g.weights(8, 8)
    y = g.binary("add", g.binary("mul", g.add(layers.BatchMatMulDescriptor(), x, weights), 2), g.weights(8))
    canonicalize(g.returning(g.quantize(y) if quantised else y))
    first, second = (only(specialized(g, (rows, 8)), "FullyConnected").inputs[1:] for rows in (2, 3))
    assert [slot.info.dtype for slot in first] == (["int8", "int32"] if quantised else ["float32"] * 2)
    assert all(a.layer.descriptor is b.layer.descriptor for a, b in zip(first, second, strict=True))


def test_what_differs_for_every_shape_does_not_pile_up_beside_the_weights():
    g = Graph()
    table = g.add_constant(g.weights(50, 4))
    g.returning(g.add(layers.GatherDescriptor(), table, g.add(layers.ShapeDescriptor(), g.input(OPEN))))
    for length in range(40):
        static = specialized(g, (length,))
        assert_same_results(evaluate(static, [np.zeros(length, np.float32)]), [table.value[[length]]])
    assert sum(map(len, table.layer.descriptor.derived.values())) < 10
