import math

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, Quantization
from armnn_py.optimizer.passes import affine, clamps, gates, identities, layer_norm
from tests.support.rewriting import Graph, apply, assert_untouched, kinds, only


@pytest.mark.parametrize("order", [1, -1])
def test_maximum_and_minimum_are_a_bounded_relu_that_keeps_nan(order):
    g = Graph()
    x = g.input(4)
    for operation, bound in [("maximum", -1), ("minimum", 2)][::order]:
        x = g.binary(operation, x, bound)
    apply(g.returning(x), *clamps.RULES, arrays=[np.array([-3, 1, 5, np.nan], np.float32)])
    assert only(g, "Activation").descriptor == layers.ActivationDescriptor("bounded_relu", 2, -1)


def test_bounds_that_are_no_plain_scalars_stay():
    g = Graph()
    x, integers = g.input(4), g.input(4, dtype="int32")
    bounds = g.weights(4), np.zeros((1, 1), np.float32), math.nan
    g.returning(
        *(g.binary("maximum", x, bound) for bound in bounds), g.binary("maximum", integers, np.int32(2**24 + 1))
    )
    assert_untouched(g, *clamps.RULES)


def test_clamps_that_do_not_overlap_stay_apart():
    g = Graph()
    assert_untouched(g.returning(g.activation("bounded_relu", g.activation("relu", g.input(9)), -1, -2)), *clamps.RULES)


@pytest.mark.parametrize(("scale", "zero_point", "left"), [(6 / 255, -128, 0), (0.1, -128, 1), (0.01, 0, 1)])
def test_a_relu_goes_if_quantisation_has_done_its_work(scale, zero_point, left):
    g = Graph()
    x = g.input(300, dtype="int8", quantization=Quantization(scale, zero_point))
    apply(g.returning(g.activation("bounded_relu", x, 6, 0)), *clamps.RULES)
    assert len(kinds(g)) == left


def relu6(g, x, shift=3):
    return g.activation("bounded_relu", g.binary("add", x, shift), 6, 0)


def one_plus_erf(g, x):
    return g.binary("add", g.unary("erf", g.binary("div", x, math.sqrt(2))), 1)


def one_plus_tanh(g, x, cube):
    inner = g.binary("mul", math.sqrt(2 / math.pi), g.binary("add", x, g.binary("mul", cube, 0.044715)))
    return g.binary("add", 1, g.activation("tanh", inner, 1, 1))


SPELLINGS = [
    ("swish", lambda g, x: g.binary("mul", g.activation("sigmoid", x), x)),
    ("hard_swish", lambda g, x: g.binary("div", g.binary("mul", x, relu6(g, x)), 6)),
    ("hard_swish", lambda g, x: g.binary("mul", x, g.binary("mul", relu6(g, x), 1 / 6))),
    ("hard_swish", lambda g, x: g.binary("mul", x, g.activation("hard_sigmoid", x, 1 / 6, 0.5))),
    ("hard_sigmoid", lambda g, x: g.binary("div", relu6(g, x), 6)),
    ("hard_sigmoid", lambda g, x: g.activation("bounded_relu", g.binary("add", g.binary("mul", x, 0.2), 0.5), 1, 0)),
    ("gelu", lambda g, x: g.binary("mul", g.binary("mul", x, one_plus_erf(g, x)), 0.5)),
    ("gelu", lambda g, x: g.binary("mul", g.binary("mul", x, 0.5), one_plus_erf(g, x))),
    ("gelu", lambda g, x: g.binary("mul", x, g.binary("mul", 0.5, one_plus_erf(g, x)))),
    ("gelu_tanh", lambda g, x: g.binary("mul", g.binary("mul", x, 0.5), one_plus_tanh(g, x, g.binary("power", x, 3)))),
    (
        "gelu_tanh",
        lambda g, x: g.binary(
            "mul", 0.5, g.binary("mul", x, one_plus_tanh(g, x, g.binary("mul", x, g.binary("mul", x, x))))
        ),
    ),
]


@pytest.mark.parametrize(("function", "spell"), SPELLINGS)
def test_a_spelled_out_activation_is_one_layer(function, spell):
    g = Graph()
    apply(g.returning(spell(g, g.input(OPEN, 50))), *gates.RULES)
    assert kinds(g) == ["Activation"]
    assert only(g, "Activation").descriptor.function == function


def test_a_gate_on_another_tensor_is_a_hard_sigmoid():
    g = Graph()
    y = g.binary("mul", g.binary("mul", g.input(4, 50), relu6(g, g.input(1, 50))), 1 / 6)
    apply(g.returning(y), *gates.RULES)
    assert kinds(g) == ["Activation", "Multiplication"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda g, x: g.binary("mul", x, g.activation("sigmoid", g.binary("mul", x, 1.702))),
        lambda g, x: g.binary("mul", g.input(50), g.activation("sigmoid", x)),
        lambda g, x: g.binary("mul", g.binary("mul", x, relu6(g, x)), 0.167),
        lambda g, x: g.binary("mul", g.binary("mul", x, one_plus_erf(g, x)), np.full((1, 1), 0.5, np.float32)),
        lambda g, x: g.binary("div", 6, relu6(g, x, 5)),
    ],
)
def test_near_misses_stay(spell):
    g = Graph()
    assert_untouched(g.returning(spell(g, g.input(50))), *gates.RULES)


def mean(g, x, axis=-1):
    return g.add(layers.MeanDescriptor((axis,), True), x)


def normalised(g, x, axis=-1, by="div"):
    centred = g.binary("sub", x, mean(g, x, axis))
    square = g.binary("power", centred, 2) if by == "div" else g.binary("mul", centred, centred)
    radicand = g.binary("add", mean(g, square, axis), 1e-3)
    return g.binary(by, centred, g.unary("sqrt" if by == "div" else "rsqrt", radicand))


@pytest.mark.parametrize("by", ["div", "mul"])
def test_layer_norm_takes_in_gamma_and_beta(by):
    g = Graph()
    y = g.binary("add", g.binary("mul", normalised(g, g.input(OPEN, OPEN, 8), by=by), g.weights(8)), g.weights(8))
    apply(g.returning(y), *identities.RULES, *layer_norm.RULES, *affine.RULES)
    assert kinds(g) == ["LayerNormalization"]


@pytest.mark.parametrize("negates", [False, True])
def test_tensorflows_layer_norm(negates):
    g = Graph()
    x = g.input(2, 3, 8)
    centre = mean(g, x)
    k = g.binary("mul", g.unary("rsqrt", g.binary("add", mean(g, g.binary("sq_diff", x, centre)), 1e-3)), g.weights(8))
    product = g.binary("mul", g.unary("neg", centre) if negates else centre, k)
    y = g.binary("add", g.binary("mul", x, k), g.binary("add" if negates else "sub", g.weights(8), product))
    apply(g.returning(y), *layer_norm.RULES)
    assert kinds(g) == ["LayerNormalization"]


@pytest.mark.parametrize("squares_centred", [False, True])
@pytest.mark.parametrize("averages_centred", [False, True])
def test_layer_norm_whose_variance_is_a_difference(squares_centred, averages_centred):
    g = Graph()
    x = g.input(2, 3, 8)
    centred = g.binary("sub", x, mean(g, x))
    squared, average = centred if squares_centred else x, mean(g, centred if averages_centred else x)
    variance = g.binary("sub", mean(g, g.binary("mul", squared, squared)), g.binary("mul", average, average))
    radicand = g.binary("add", g.add(layers.ActivationDescriptor("relu"), variance), 1e-3)
    y = g.binary("mul", centred, g.binary("mul", g.unary("rsqrt", radicand), g.weights(8)))
    apply(g.returning(y), *layer_norm.RULES)
    assert (kinds(g) == ["LayerNormalization"]) == (squares_centred == averages_centred)


def test_normalising_another_axis_is_no_layer_norm():
    g = Graph()
    assert_untouched(g.returning(normalised(g, g.input(8, 8), axis=0, by="mul")), *layer_norm.RULES)
