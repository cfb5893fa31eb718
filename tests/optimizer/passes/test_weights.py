"""What folds into the weights and biases of convolutions and matrix products."""

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN
from armnn_py.optimizer.passes import affine, matmul
from tests.support.rewriting import Graph, apply, assert_untouched, kinds, only


def batch_norm(g, x, layout):
    mean, variance, beta, gamma = g.weights(4, x.shape[1 if layout == "NCHW" else -1])
    descriptor = layers.BatchNormalizationDescriptor(0.1, layout)
    return g.add(descriptor, x, *(each.astype(x.info.dtype) for each in (mean, abs(variance), beta, gamma)), name="bn")


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("kind", ["Convolution2d", "DepthwiseConvolution2d", "TransposeConvolution2d"])
def test_batch_norm_folds_into_a_convolution(kind, bias, layout):
    g = Graph()
    descriptor = getattr(layers, f"{kind}Descriptor")(bias_enabled=bias, data_layout=layout)
    weights = g.weights(1, 2, 2, 4) if kind.startswith("Depthwise") else g.weights(4, 2, 2, 2)
    x = g.add(descriptor, g.input(OPEN, 2, 2, 2), weights, *[g.weights(4)] * bias, name="conv")
    assert apply(g.returning(batch_norm(g, x, layout)), *affine.RULES) == {"fold_batch_norm": 1}
    assert kinds(g) == [kind]
    assert only(g, kind).sources == ("conv", "bn")


def test_batch_norm_folds_in_float16():
    g = Graph()
    x = g.add(
        layers.Convolution2dDescriptor(), g.input(1, 2, 3, 3, dtype="float16"), g.weights(4, 2, 1, 1).astype("f2")
    )
    assert apply(g.returning(batch_norm(g, x, "NCHW")), *affine.RULES, tolerance=3e-3) == {"fold_batch_norm": 1}


def test_batch_norm_is_arithmetic_if_others_read_its_input():
    g = Graph()
    x = g.convolution(g.input(1, 2, 3, 3))
    apply(g.returning(x, batch_norm(g, x, "NCHW")), *affine.RULES)
    assert kinds(g) == ["Convolution2d", "Multiplication", "Addition"]


@pytest.mark.parametrize("operation", ["add", "sub", "mul", "div"])
@pytest.mark.parametrize("shape", [(), (4, 1, 1), (1, 4, 1, 1)])
def test_constants_per_channel_fold(operation, shape):
    g = Graph()
    y = g.binary(operation, g.convolution(g.input(1, 2, 4, 4)), np.float32(2) + g.weights(*shape))
    apply(g.returning(y), *affine.RULES)
    assert kinds(g) == ["Convolution2d"]


@pytest.mark.parametrize(
    "operand", [np.arange(4), np.ones((2, 4, 1, 1)), np.ones((1, 1, 4, 1, 1)), np.array(np.inf)], ids=np.shape
)
def test_other_constants_stay(operand):
    g = Graph()
    y = g.binary("mul", g.convolution(g.input(1, 2, 4, 4)), operand.astype(np.float32))
    assert_untouched(g.returning(y), *affine.RULES)


def test_a_fold_that_would_overflow_the_weights_is_not_made():
    g = Graph()
    x = g.add(layers.FullyConnectedDescriptor(), g.input(1, 2), np.full((2, 2), 1e30, np.float32))
    g.returning(g.binary("mul", x, 1e20))
    assert not apply(g, *affine.RULES, arrays=[np.full((1, 2), 1e-30, np.float32)])


def test_large_shared_weights_are_not_copied():
    g = Graph()
    weights = g.add_constant(g.weights(80, 80))
    products = [g.add(layers.FullyConnectedDescriptor(), g.input(1, 80), weights) for _ in range(2)]
    assert_untouched(g.returning(*(g.binary("mul", each, 2) for each in products)), *affine.RULES)


def test_a_bias_folds_through_a_reshape():
    g = Graph()
    x = g.reshape(g.add(layers.FullyConnectedDescriptor(), g.input(6, 5), g.weights(5, 4)), 2, 3, 4)
    apply(g.returning(g.binary("add", x, g.weights(4))), *affine.RULES)
    assert kinds(g) == ["FullyConnected", "Reshape"]


def test_batch_norm_folds_into_the_scales_of_quantised_weights():
    g = Graph()
    x = g.add(layers.Convolution2dDescriptor(), g.input(1, 2, 3, 3), g.dequantized_weights(8, 2, 1, 1))
    apply(g.returning(batch_norm(g, x, "NCHW")), *affine.RULES)
    assert kinds(g) == ["Dequantize", "Convolution2d"]


@pytest.mark.parametrize("transposed", [False, True])
def test_a_product_with_a_constant_matrix_is_fully_connected_with_the_same_weights(transposed):
    g = Graph()
    weights = g.add_constant(g.weights(5, 5))
    product = g.add(layers.BatchMatMulDescriptor(transpose_y=transposed), g.input(OPEN, OPEN, 5), weights)
    apply(g.returning(g.binary("add", g.weights(5), product)), matmul.matmul_as_fully_connected, *affine.RULES)
    assert kinds(g) == ["FullyConnected"]
    assert only(g, "FullyConnected").inputs[1] is weights


@pytest.mark.parametrize(("shape", "fields"), [((2, 5, 5), {}), ((1, 1, 5, 5), {}), ((5, 5), {"transpose_x": True})])
def test_other_products_stay(shape, fields):
    g = Graph()
    g.returning(g.add(layers.BatchMatMulDescriptor(**fields), g.input(2, 5, 5), g.weights(*shape)))
    assert_untouched(g, matmul.matmul_as_fully_connected)


@pytest.mark.parametrize("transposed", [False, True])
def test_a_classifier_takes_in_the_transpose_before_it(transposed):
    g = Graph()
    rows = g.reshape(g.transpose(g.input(OPEN, 2, 3, 4), 0, 3, 1, 2), -1, 24)
    weights = g.weights(5, 24) if transposed else g.weights(24, 5)
    g.returning(g.add(layers.FullyConnectedDescriptor(False, transposed), rows, weights))
    apply(g, matmul.fold_transpose_into_weights)
    assert kinds(g) == ["Reshape", "FullyConnected"]
