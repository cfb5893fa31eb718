import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, Quantization
from armnn_py.optimizer.passes.quantization import RULES
from tests.support.rewriting import Graph, apply, assert_untouched, canonicalize, kinds, only


def is_all_quantised(network):
    return all(slot.info.dtype.kind != "f" for layer in network for slot in layer.outputs)


def convolution(g, bias, axis=0, **input_type):
    x, weights = g.dequantized_input(OPEN, 4, 5, 5, **input_type), g.dequantized_weights(4, 4, 3, 3, axis=axis)
    return g.add(layers.Convolution2dDescriptor(pad_top=1, bias_enabled=True), x, weights, bias)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("axis", [None, 0])
@pytest.mark.parametrize("integer_bias", [False, True])
def test_convolution(integer_bias, axis, dtype):
    g = Graph()
    bias = (
        g.dequantize(g.add_constant(np.int32([-900, 5, 0, 70]), Quantization(1e-3))) if integer_bias else g.weights(4)
    )
    apply(g.returning(g.quantize(convolution(g, bias, axis, dtype=dtype), 0.1, 100, dtype)), *RULES, steps=1)
    assert kinds(g) == ["Convolution2d"]
    assert is_all_quantised(g)


@pytest.mark.parametrize(("zero_point", "left"), [(-128, []), (0, ["Activation"])])
def test_a_relu_between_layer_and_quantize(zero_point, left):
    g = Graph()
    y = g.activation("bounded_relu", convolution(g, g.weights(4)), 6, 0)
    apply(g.returning(g.quantize(y, 6 / 255, zero_point)), canonicalize, steps=1)
    assert [kind for kind in kinds(g) if kind != "Transpose"] == ["Convolution2d", *left]
    assert is_all_quantised(g)


def test_a_convolution_stays_in_float_if_8_bits_cannot_say_it():
    g = Graph()
    huge_bias, scales_per_input = convolution(g, np.full(4, 1e9, np.float32)), convolution(g, g.weights(4), axis=1)
    also_read, coarse_bias = convolution(g, g.weights(4)), convolution(g, g.weights(4), scale=100)
    g.returning(*map(g.quantize, (huge_bias, scales_per_input, also_read)), also_read, g.quantize(coarse_bias, 1e-3))
    assert_untouched(g, *RULES)


def test_weights_of_a_float_layer_are_widened_once():
    g = Graph()
    apply(g.returning(convolution(g, g.weights(4))), canonicalize)
    assert only(g, "Convolution2d").inputs[1].value.dtype == np.float32


def test_matmul_with_transposed_weights_and_a_bias():
    g = Graph()
    weights = g.transpose(g.dequantized_weights(6, 8, axis=0), 1, 0)
    product = g.add(layers.BatchMatMulDescriptor(), g.dequantized_input(2, OPEN, 8), weights)
    apply(g.returning(g.quantize(g.binary("add", product, g.weights(6)))), canonicalize, steps=1)
    assert kinds(g) == ["FullyConnected"]
    assert is_all_quantised(g)


@pytest.mark.parametrize(
    "descriptor",
    [
        layers.AdditionDescriptor(),
        layers.MultiplicationDescriptor(),
        layers.PreluDescriptor(),
        layers.BatchMatMulDescriptor(),
        layers.ConcatDescriptor(1),
        layers.Pooling2dDescriptor("average", pool_width=2, pool_height=2, stride_x=1, stride_y=1, pad_top=1),
        layers.MeanDescriptor((2, 3)),
        layers.ResizeDescriptor(7, 7, "bilinear"),
        layers.ActivationDescriptor("sigmoid"),
        layers.SoftmaxDescriptor(),
        layers.PadDescriptor(((0, 0), (0, 0), (1, 1), (1, 1)), 0.5),
        layers.TransposeDescriptor((0, 2, 3, 1)),
        layers.ReshapeDescriptor((-1,)),
        layers.SliceDescriptor((0, 1, 0, 0), (1, 2, 4, 4)),
        layers.DepthToSpaceDescriptor(2),
    ],
    ids=lambda descriptor: descriptor.layer_type,
)
def test_other_layers(descriptor):
    g = Graph()
    inputs = [g.dequantized_input(1, 4, 4, 4, scale=0.02 + i / 100) for i in range(descriptor.input_count or 2)]
    apply(g.returning(g.quantize(g.add(descriptor, *inputs), 0.03, -9)), *RULES, steps=1)
    assert is_all_quantised(g)


@pytest.mark.parametrize(("scale", "left"), [(0.02, []), (0.03, ["Quantize"])])
def test_dequantize_then_quantize(scale, left):
    g = Graph()
    apply(g.returning(g.quantize(g.dequantized_input(99), scale, 3)), *RULES)
    assert kinds(g) == left


def test_quantize_then_dequantize_rounds_and_so_stays():
    g = Graph()
    assert_untouched(g.returning(g.dequantize(g.quantize(g.input(9)))), canonicalize)


def test_arithmetic_with_a_quantised_constant():
    g = Graph()
    y = g.activation("relu", g.binary("add", g.dequantized_input(2, 9), g.dequantized_weights(9)))
    apply(g.returning(g.quantize(y)), canonicalize, steps=1)
    assert is_all_quantised(g)


def test_a_float_operand_keeps_a_layer_in_float():
    g = Graph()
    assert_untouched(g.returning(g.quantize(g.binary("add", g.dequantized_input(9), g.input(9)))), *RULES)


def test_an_embedding_table_stays_in_8_bits():
    g = Graph()
    g.returning(g.add(layers.GatherDescriptor(), g.dequantized_weights(10, 4), g.input(3, dtype="int32")))
    apply(g, canonicalize, arrays=[np.int32([9, 0, 2])])
    assert kinds(g) == ["Gather", "Dequantize"]
