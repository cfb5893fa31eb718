"""Results that a plain loop gets exactly: powers, means, denormals and 8-bit sums beside a large bias."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import CpuAcc, available_instruction_sets
from tests.support.accelerated import as_seen_by, check_against_reference, compile_network, run_reference
from tests.support.rewriting import Graph

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
RUNNERS = ["CpuRef", *available_instruction_sets()]


def results(network, *inputs):
    """Of each of the RUNNERS."""
    kernels = [compile_network(network, isa)(list(inputs))[0] for isa in available_instruction_sets()]
    return [*run_reference(network, inputs), *kernels]


def applied(values, build):
    g = Graph()
    return results(g.returning(build(g, g.input(*values.shape, dtype=values.dtype))), values)


@pytest.mark.parametrize("exponent", [0.5, -0.5, 1.5, 0.25, 0.75, 2.5, -1.25, 1 / 3, 2.2, 63.5])
def test_fractional_powers_are_exact_where_a_float_can_be(exponent):
    edges = [0, -0.0, -1, np.inf, -np.inf, np.nan, 1e-45, 1e-40, 3e38]
    x = np.float32([*edges, *np.arange(1, 64) ** 2, *np.arange(1, 64) ** 3, *np.arange(1, 64) ** 4])
    for runner, result in zip(RUNNERS, applied(x, lambda g, x: g.binary("power", x, exponent)), strict=True):
        exact = np.float_power(as_seen_by(runner, x), np.float32(exponent))
        expected = as_seen_by(runner, np.float32(exact))
        np.testing.assert_allclose(result, expected, rtol=1.2e-7)
        np.testing.assert_array_equal(result[expected == exact], exact[expected == exact])


@pytest.mark.parametrize(
    ("operation", "function", "values"),
    [("log", np.log, [1e-45, 3e-42, 1e-38, 1.2e-38]), ("exp", np.exp, [-87, -90, -100, -104, -200, -np.inf, 88.7, 89])],
)
def test_functions_reach_the_denormals(operation, function, values):
    x = np.float32(values)
    for runner, result in zip(RUNNERS, applied(x, lambda g, x: g.unary(operation, x)), strict=True):
        expected = np.float32(function(as_seen_by(runner, x).astype(float)))
        np.testing.assert_allclose(result, as_seen_by(runner, expected), rtol=1e-5, atol=2e-45)


@pytest.mark.parametrize("function", ["swish", "gelu", "gelu_tanh", "sigmoid", "soft_relu"])
def test_gates_close_on_huge_negative_values(function):
    for result in applied(np.float32([-200, -1e10, -3e38]), lambda g, x: g.activation(function, x)):
        np.testing.assert_allclose(result, 0, atol=1e-24)


def test_denormal_weights_and_biases_count():
    g, weights, bias = Graph(), np.eye(5, dtype="f4") * np.float32(1e-40), np.full(5, 1e-38, "f4")
    g.returning(g.add(ann.FullyConnectedDescriptor(bias_enabled=True), g.input(2, 5), weights, bias))
    x = np.float32([[0] * 5, [1e30] * 5])
    for result in results(g, x):
        np.testing.assert_allclose(result, x.astype(float) @ weights + bias, rtol=1e-6)


@pytest.mark.parametrize(
    "floor", [lambda g, x: g.binary("maximum", x, 1e-40), lambda g, x: g.activation("bounded_relu", x, 6, 1e-40)]
)
def test_a_denormal_floor_keeps_a_logarithm_finite(floor):
    for result in applied(np.float32([0, 1]), lambda g, x: g.unary("log", floor(g, x))):
        np.testing.assert_allclose(result, [np.log(float(np.float32(1e-40))), 0], rtol=1e-5)


def test_quantizing_with_the_smallest_normal_scale_counts_denormals():
    step = np.finfo(np.float32).tiny
    g, info = Graph(), ann.TensorInfo(None, "int8", ann.Quantization(step))
    g.returning(g.add(ann.QuantizeDescriptor(), g.input(3), output_info=info))
    for result in results(g, np.float32([0.75, -0.75, 3]) * step):
        assert result.tolist() == [1, -1, 3]


def test_a_stray_denormal_among_weights_does_not_slow_a_model():
    g, weights = Graph(), np.eye(70, dtype="f4")
    weights[0, 0] = 1e-40
    g.returning(g.add(ann.FullyConnectedDescriptor(), g.input(2, 70), weights))
    assert compile_network(g).steps[0].kernel.endswith(available_instruction_sets()[-1])


@given(
    st.lists(st.sampled_from([1, 3, 7, 11, 49, 70]), min_size=3, max_size=3),
    st.sets(st.integers(0, 2), min_size=1),
    st.sampled_from([1, 255, 0.1, 2**24 - 1, 1.7e9]),
)
def test_the_mean_of_equal_values_is_that_value(shape, axes, value):
    x = np.full(shape, value, np.float32)
    for result in applied(x, lambda g, x: g.add(ann.MeanDescriptor(tuple(axes)), x)):
        np.testing.assert_array_equal(result, np.float32(value))


@pytest.mark.parametrize("shape", [(1, 300_007, 3), (3, 300_007, 1)])
@pytest.mark.parametrize("operation", ["sum", "mean"])
def test_long_sums_of_integers_are_rounded_once(shape, operation):
    x = np.random.default_rng(0).integers(200, 256, shape).astype(np.float32)
    for result in applied(x, lambda g, x: g.add(ann.ReduceDescriptor((1,), False, operation), x)):
        np.testing.assert_array_equal(result, np.float32(getattr(x, operation)(1, float)))


@pytest.mark.parametrize("size", [2, 3, 7, 11])
@pytest.mark.parametrize("method", ["exclude", "ignore_value"])
def test_average_pooling_of_integers_is_a_plain_loops(size, method):
    x = np.broadcast_to(np.arange(1, 71, dtype=np.float32) * 41, (1, 12, 12, 70)).copy()
    pool = ann.Pooling2dDescriptor("average", pad_left=1, pool_width=size, pool_height=size, stride_x=1, stride_y=1)
    pool = pool.replace(padding_method=method, data_layout="NHWC")
    expected, *others = applied(x, lambda g, x: g.add(pool, x))
    assert (expected[:, :, 1:] == x[0, 0, 0]).all()
    for result in others:
        np.testing.assert_array_equal(result, expected)


def test_layer_norm_is_accurate_beside_an_outlier_and_zero_on_equal_values():
    x = np.stack([np.random.default_rng(0).standard_normal(4099), np.full(4099, 1234567)]).astype(np.float32)
    x[0, 0] = 1e6
    norm, ones = ann.LayerNormalizationDescriptor(1e-5), np.ones(4099, np.float32)
    expected, *others = applied(x, lambda g, x: g.add(norm, x, ones, 0 * ones))
    for result in others:
        np.testing.assert_allclose(result, expected, rtol=2e-6)


def test_an_integer_mean_does_not_wrap():
    g, x = Graph(), np.array([[2**63 - 1] * 3, [-(2**63)] * 3, [-7, 1, 1], [7, -1, -1]])
    g.returning(g.add(ann.MeanDescriptor((1,)), g.input(4, 3, dtype="int64")))
    assert run_reference(g, [x])[0].tolist() == [2**63 - 1, -(2**63), -1, 1]


def with_large_bias(descriptor, shape, filters, bias, step, bias_scale=2e-10):
    """Every product is as large as it can be, and of the sign of the bias."""
    g = Graph()
    x = g.input(*shape, dtype="int8", quantization=ann.Quantization(0.02, -128))
    weights = g.add_constant(np.full(filters, np.sign(bias) * 127, np.int8), ann.Quantization(1e-8))
    biases = g.add_constant(np.full(16, bias, np.int32), ann.Quantization(bias_scale))
    result = g.add(descriptor, x, weights, biases, output_info=ann.TensorInfo(None, "int8", ann.Quantization(step)))
    return g.returning(result), [np.full(shape, 127, np.int8)]


DENSE = ann.FullyConnectedDescriptor(bias_enabled=True, transpose_weight_matrix=True)
WINDOW = {"bias_enabled": True, "data_layout": "NHWC"}


@pytest.mark.parametrize(("bias", "bias_scale"), [(2**31 - 1, 2e-10), (-(2**31), 2e-10), (2**30, 4.4e-10)])
@pytest.mark.parametrize(
    "layer",
    [
        (DENSE, (1, 4608), (16, 4608)),
        (DENSE, (9, 2048), (16, 2048)),
        (ann.Convolution2dDescriptor(**WINDOW), (1, 6, 6, 128), (16, 3, 3, 128)),
        (ann.DepthwiseConvolution2dDescriptor(**WINDOW), (1, 6, 6, 16), (1, 3, 3, 16)),
    ],
)
def test_a_bias_near_its_limit_does_not_wrap(layer, bias, bias_scale):
    check_against_reference(*with_large_bias(*layer, bias, 0.02, bias_scale))


def test_a_sum_that_needs_more_than_32_bits_is_left_to_cpuref():
    network, inputs = with_large_bias(DENSE, (1, 30000), (16, 30000), 2**31 - 1, 0.006)
    assert "overflow" in CpuAcc().refusal(network.outputs[0].inputs[0].layer)
    assert (ann.load(network).run(inputs)[0] == round((30000 * 255 * 127 + 2**31) * 2e-10 / 0.006)).all()


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_convolution_rescales_after_its_activation(dtype):
    g = Graph()
    descriptor = ann.Convolution2dDescriptor(data_layout="NHWC")
    x = g.add(descriptor, g.input(1, 5, 5, 6, dtype=dtype), g.weights(19, 1, 1, 6).astype(dtype))
    g.returning(g.activation("linear", g.activation("hard_swish", x), -1.5, 0.25))
    assert len(check_against_reference(g)) == 1
