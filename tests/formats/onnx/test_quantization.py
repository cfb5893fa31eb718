"""Quantised operators against ONNX Runtime. Weights keep to 7 bits, in which its AVX2 kernels cannot saturate."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.onnx import Fed, assert_agrees, check, codes, feeds, floats, ints, model, node, single

types = st.sampled_from([np.uint8, np.int8])
seeds = st.integers(0, 99)


def affine(dtype, seed, scale=0.05, count=()):
    scales = np.random.default_rng(seed).uniform(0.5, 1.5, count) * scale
    return np.asarray(scales, np.float32), codes(dtype, *count, seed=seed, limit=40)


def weights(*shape, axis=None):
    count = () if axis is None else (shape[axis],)
    return codes(np.int8, *shape, limit=63), affine(np.int8, 7, 0.01, count)[0], np.zeros(count, np.int8)


@given(types, seeds, st.sampled_from([None, 0, 1, -1]), st.booleans())
def test_quantize_and_dequantize(dtype, seed, axis, is_fed):
    shape = (2, 3, 4)
    scale, zero_point = affine(dtype, seed, count=() if axis is None else (shape[axis],))
    parameters = (Fed(scale) if is_fed else scale, zero_point)
    check("QuantizeLinear", Fed(floats(*shape) * 5, (0,)), *parameters, axis=axis)
    check("DequantizeLinear", Fed(codes(dtype, *shape), (0,)), *parameters, axis=axis)


def test_halves_round_to_even():
    check("QuantizeLinear", Fed(np.arange(-20, 20, dtype=np.float32) / 2), np.float32(1), np.int8(3))


def test_a_scale_of_zero_gives_zeros():
    check("DequantizeLinear", Fed(codes(np.int8, 2, 3)), np.float32([0.5, 0, -1]), np.int8([1, 2, 3]))


@given(types, seeds, st.sampled_from([(1, 6), (2, 3), (6, 1)]), st.sampled_from([None, 0]), st.integers(1, 2))
def test_qlinear_conv(dtype, seed, grouping, axis, rank):
    groups, depth = grouping
    x, filters = Fed(codes(dtype, 2, 6, *[5] * rank, seed=seed)), weights(12, depth, *[3] * rank, axis=axis)
    operands = (x, *affine(dtype, seed), *filters, *affine(dtype, seed + 1, 0.2), codes(np.int32, 12))
    check("QLinearConv", *operands, group=groups, pads=[1] * 2 * rank, steps=1)


@given(types, seeds, st.sampled_from([None, 1]))
def test_qlinear_products(dtype, seed, axis):
    inputs = (Fed(codes(dtype, 3, 9, seed=seed), (0,)), *affine(dtype, seed), *weights(9, 5, axis=axis))
    check("QLinearMatMul", *inputs, *affine(dtype, seed + 1, 0.2), steps=1)
    check("com.microsoft.QGemm", *inputs, codes(np.int32, 5), *affine(dtype, seed + 1, 0.2), steps=1)
    check("com.microsoft.QGemm", *inputs, codes(np.int32, 5), alpha=0.5)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("Add", 2, {}),
        ("Mul", 2, {}),
        ("Sigmoid", 1, {}),
        ("LeakyRelu", 1, {"alpha": 0.2}),
        ("GlobalAveragePool", 1, {}),
        ("AveragePool", 1, {"kernel_shape": (2, 3), "pads": (1, 1, 0, 1)}),
    ],
)
def test_other_qlinear_operators(dtype, name, inputs, attributes):
    operands = [
        each for seed in range(inputs) for each in (Fed(codes(dtype, 2, 3, 4, 5, seed=seed)), *affine(dtype, seed))
    ]
    check(f"com.microsoft.QLinear{name}", *operands, *affine(dtype, 9), steps=1, **attributes)


def test_qlinear_concat_and_softmax():
    first, second = ((Fed(codes(np.uint8, 2, 3, 4, seed=seed)), *affine(np.uint8, seed)) for seed in (0, 1))
    check("com.microsoft.QLinearConcat", *affine(np.uint8, 9), *first, *second, axis=1, steps=1)
    proto, inputs = single("com.microsoft.QLinearSoftmax", *first, np.float32(1 / 256), np.uint8(0), axis=-1)
    proto.graph.node[0].attribute.append(node("Any", "", "", opset=13).attribute[0])
    assert_agrees(proto, inputs, steps=1)


@given(seeds, st.sampled_from([None, 1]), st.sampled_from([0.0, 4.0, -4.0]))
def test_dynamic_quantization(seed, axis, offset):
    x, (matrix, scale, zero_point) = Fed(floats(2, 3, 9, seed=seed) + offset, (1,)), weights(9, 5, axis=axis)
    check("DynamicQuantizeLinear", x, outputs="y scale zero")
    shifted = zero_point + np.int8(2)
    check("MatMulInteger", Fed(codes(np.uint8, 2, 3, 9, seed=seed)), matrix, Fed(np.uint8(seed)), shifted)
    check("com.microsoft.DynamicQuantizeMatMul", x, matrix, scale, zero_point, floats(5))


def test_dynamic_quantization_of_zeros():
    check("DynamicQuantizeLinear", Fed(np.zeros(4, np.float32)), outputs="y scale zero")


@pytest.mark.parametrize("depth", [4, 600])
def test_conv_integer_is_exact(depth):
    x, filters = Fed(codes(np.uint8, 1, depth, 4, 5)), codes(np.uint8, 3, depth, 3, 3)
    check("ConvInteger", x, filters, Fed(np.uint8(3)), np.uint8(7), pads=(1, 1, 1, 1))


@pytest.mark.parametrize(
    ("image", "filters", "attributes"),
    [
        ((1, 32, 20, 20), (32, 32, 3, 3), {"auto_pad": "SAME_UPPER"}),  # where floats would take Winograd's algorithm
        ((2, 6, 9, 8), (4, 3, 3, 2), {"group": 2, "strides": (2, 1), "dilations": (1, 2), "pads": (2, 0, 1, 1)}),
        ((2, 5, 7, 7), (5, 1, 3, 3), {"group": 5, "pads": (1, 1, 1, 1)}),
        ((2, 5, 3, 4), (7, 5, 1, 1), {}),
        ((1, 3, 11), (2, 3, 4), {"strides": (3,), "pads": (1, 2)}),
        ((1, 2, 3, 4, 5), (3, 2, 2, 2, 3), {}),
    ],
)
def test_conv_integer_geometry(image, filters, attributes):
    x = Fed(codes(np.uint8, *image), open_axes=(0, 2))
    check("ConvInteger", x, codes(np.uint8, *filters), Fed(np.uint8(3)), np.uint8(127), **attributes)


def test_a_scale_does_not_stick_to_the_integers():
    nodes = [
        node("QuantizeLinear", "x scale zero", "a"),
        node("QuantizeLinear", "x other zero", "b"),
        node("Max", "a b", "larger"),
        node("Concat", "a b", "both", axis=0),
        node("Reshape", "a flat", "moved"),
        node("DequantizeLinear", "moved other zero", "y"),
    ]
    operands = {"x": Fed(floats(2, 3)), "scale": np.float32(0.1), "other": np.float32(0.3), "zero": np.uint8(90)}
    assert_agrees(model(nodes, operands | {"flat": ints(-1)}, "larger both y"), feeds(operands))


@pytest.mark.parametrize(("groups", "layer_type"), [(1, "Convolution2d"), (4, "DepthwiseConvolution2d")])
def test_qdq_convolutions_run_in_eight_bits(groups, layer_type):
    nodes = [
        node("DequantizeLinear", "x scale zero", "real"),
        node("DequantizeLinear", "w w_scale w_zero", "filters", axis=0),
        node("Conv", "real filters", "sums", group=groups),
        node("QuantizeLinear", "sums scale zero", "y"),
    ]
    operands = dict(zip(("scale", "zero"), affine(np.int8, 0), strict=True), x=Fed(codes(np.int8, 1, 4, 5, 5)))
    operands |= zip(("w", "w_scale", "w_zero"), weights(4, 4 // groups, 3, 3, axis=0), strict=True)
    proto = model(nodes, operands)
    assert_agrees(proto, feeds(operands), steps=1)
    layers = ann.optimize(ann.read_network(proto.SerializeToString()), ("CpuRef",))
    assert [layer.output.info.dtype for layer in layers if layer.type == layer_type] == [np.int8]
