"""Convolutions, pooling, matrix products, normalisations and resizing on values that can be checked by eye."""

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.graph import TensorInfo
from tests.support.layers import counting, floats, quantized, quantized_type, refusal, run_layer


def row(values):
    return floats(values).reshape(1, 1, 1, -1)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [21, 32, 43]),
        ({"pad_left": 1, "stride_x": 2}, [10, 32]),
        ({"dilation_x": 2, "pad_right": 3}, [31, 42, 3, 4, 0]),
        ({"padding": "same_upper"}, [21, 32, 43, 4]),
        ({"padding": "same_lower"}, [10, 21, 32, 43]),
    ],
)
def test_convolution_geometry(fields, expected):
    assert run_layer(L.Convolution2dDescriptor(**fields), row([1, 2, 3, 4]), row([1, 10])).ravel().tolist() == expected


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [1, 12, 20]),
        ({"stride_x": 3, "pad_left": 1}, [10, 0, 2, 20]),
        ({"stride_x": 2, "output_shape": (1, 1, 1, 5)}, [1, 10, 2, 20, 0]),
        ({"dilation_x": 2, "output_padding": (0, 1)}, [1, 2, 10, 20, 0]),
    ],
)
def test_transposed_convolution_geometry(fields, expected):
    result = run_layer(L.TransposeConvolution2dDescriptor(**fields), row([1, 2]), row([1, 10]))
    assert result.ravel().tolist() == expected


def test_depthwise_output_channels_run_over_the_multiplier_first():
    result = run_layer(L.DepthwiseConvolution2dDescriptor(data_layout="NHWC"), row([1, 10]), row([1, 2, 3, 4]))
    assert result.ravel().tolist() == [1, 2, 30, 40]


@pytest.mark.parametrize("bias", [quantized([4, -2], "i4", [0.25, 1], axis=0), np.int32([4, -2])])
def test_quantised_convolution_pads_with_real_zero_and_scales_each_channel(bias):
    x, weights = quantized([[[[104]]]], "u1", 0.5, 100), quantized([[[[7], [2]]], [[[7], [3]]]], "i1", [0.5, 2], axis=0)
    descriptor = L.Convolution2dDescriptor(pad_left=1, bias_enabled=True, data_layout="NHWC")
    assert run_layer(descriptor, x, weights, bias, output=quantized_type("u1", 1, 10)).ravel().tolist() == [13, 20]


def test_a_long_8_bit_sum_that_cancels_is_exact():
    depth, scale = 100_000, np.float32(0.1)
    x, weights = quantized(np.full((1, depth), 255), "u1", scale), quantized(np.full((depth, 1), 127), "i1", 0.25)
    bias = quantized([-255 * 127 * depth + 3], "i8", scale / 4)
    result = run_layer(L.FullyConnectedDescriptor(True), x, weights, bias, output=quantized_type("i1", scale / 4))
    assert result.tolist() == [[3]]


def test_fully_connected_flattens_or_keeps_axes():
    x, weights = counting(2, 1, 2), floats([[1, 10]])
    assert run_layer(L.FullyConnectedDescriptor(False, True), x, weights).tolist() == [[10], [32]]
    assert run_layer(L.FullyConnectedDescriptor(False, True, True), x, weights).tolist() == [[[10]], [[32]]]


@pytest.mark.parametrize(("dtype", "large"), [("i4", 2**24 + 1), ("i8", 2**53 + 1), ("u8", 2**63 + 1)])
def test_integer_matrix_products_are_exact(dtype, large):
    result = run_layer(L.BatchMatMulDescriptor(), np.array([[large, 1]], dtype), np.array([[1], [2]], dtype))
    assert result.tolist() == [[large + 2]]


def test_8_bit_integer_products_accumulate_into_a_declared_int32():
    result = run_layer(
        L.BatchMatMulDescriptor(), np.uint8([[255, 255]]), np.int8([[-128], [-128]]), output=TensorInfo(None, "i4")
    )
    assert result.tolist() == [[-65280]]


def test_adjoint_is_the_adjugate_even_of_a_singular_matrix():
    result = run_layer(L.BatchMatMulDescriptor(adjoint_x=True), floats([[1, 2], [3, 6]]), np.eye(2, dtype="f4"))
    np.testing.assert_allclose(result, [[6, -2], [-3, 1]], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["i4", "f8", "c16"])
def test_a_matrix_times_its_adjugate_is_its_determinant(dtype):
    real, imaginary = np.random.default_rng(0).integers(-5, 6, (2, 6, 4, 4))
    x = (real + 1j * imaginary if dtype == "c16" else real).astype(dtype)
    expected = np.linalg.det(x)[:, None, None] * np.eye(4)
    np.testing.assert_allclose(run_layer(L.BatchMatMulDescriptor(adjoint_y=True), x, x), expected, atol=1e-9)


def test_channels_last_matrices_are_the_two_axes_before_the_last():
    x, y = counting(2, 2, 3, 5), counting(1, 4, 3, 5)
    descriptor = L.BatchMatMulDescriptor(transpose_y=True, data_layout_x="NHWC", data_layout_y="NHWC")
    np.testing.assert_array_equal(run_layer(descriptor, x, y), np.einsum("nikc,jkc->nijc", x, y[0]))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"pool_type": "max", "pad_left": 3}, [0, -3, -4]),
        ({"pool_type": "average", "pad_left": 1}, [-3, -5]),
        ({"pool_type": "average", "pad_left": 1, "padding_method": "ignore_value"}, [-1.5, -5]),
        ({"pool_type": "average", "output_shape_rounding": "ceiling", "padding_method": "ignore_value"}, [-3.5, -6]),
        ({"pool_type": "l2"}, [12.5**0.5]),
        ({"pool_type": "average", "dilation_x": 2, "pad_left": 1, "pad_right": 1}, [-4, -4]),
        ({"pool_type": "average", "stride_x": 0, "stride_y": 0, "pool_width": 2**31}, [-13 / 3]),
    ],
)
def test_pooling(fields, expected):
    descriptor = L.Pooling2dDescriptor(pool_width=2, pool_height=1, stride_x=2, stride_y=1).replace(**fields)
    np.testing.assert_allclose(run_layer(descriptor, row([-3, -4, -6])).ravel(), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("method", "flag", "expected"),
    [
        ("bilinear", None, [0, 6, 12, 12]),
        ("bilinear", "align_corners", [0, 4, 8, 12]),
        ("bilinear", "half_pixel_centers", [0, 3, 9, 12]),
        ("nearest_neighbor", None, [0, 0, 12, 12]),
        ("nearest_neighbor", "align_corners", [0, 12, 12]),
        ("nearest_neighbor", "half_pixel_centers", [0, 12, 12]),
    ],
)
def test_resize(method, flag, expected):
    descriptor = L.ResizeDescriptor(len(expected), 1, method, **({flag: True} if flag else {}))
    np.testing.assert_allclose(run_layer(descriptor, row([0, 12])).ravel(), expected, rtol=1e-6)


def test_softmax_does_not_overflow_under_either_sign_of_beta():
    x = floats([[1000, -1000], [1000 + np.log(3) / 2, 1000]])
    np.testing.assert_allclose(run_layer(L.SoftmaxDescriptor(2, axis=0), x), [[0.25, 0], [0.75, 1]], atol=1e-4)
    np.testing.assert_allclose(run_layer(L.LogSoftmaxDescriptor(-1), x[0]), [-2000, 0])


def test_log_softmax_keeps_tiny_values_and_counts_tied_maxima():
    result = run_layer(L.LogSoftmaxDescriptor(), floats([[0, -18], [3, 3], [np.nan, 0]]))
    np.testing.assert_allclose(result, [[-np.exp(-18), -18], [-np.log(2)] * 2, [np.nan] * 2], rtol=1e-6)


def test_normalisations_by_statistics():
    x = floats([1, 3, 10, 30]).reshape(1, 2, 1, 2)
    mean, variance, beta, gamma = floats([[1, 10], [3, 24], [0, 1], [2, 1]])
    assert run_layer(L.BatchNormalizationDescriptor(1), x, mean, variance, beta, gamma).ravel().tolist() == [0, 2, 1, 5]
    assert run_layer(L.InstanceNormalizationDescriptor(2, 1, 0), x).ravel().tolist() == [-1, 3, -1, 3]
    assert run_layer(L.LayerNormalizationDescriptor(0), x + 1e6, gamma, beta).ravel().tolist() == [-2, 2, -2, 2]


def test_l2_normalization_pads_the_rank_before_finding_the_channels():
    np.testing.assert_allclose(run_layer(L.L2NormalizationDescriptor(), floats([[[3]], [[4]]])).ravel(), [0.6, 0.8])
    assert run_layer(L.L2NormalizationDescriptor(), floats([3, -4, 0])).tolist() == [1, -1, 0]


@pytest.mark.parametrize(("channel", "shape"), [("across", (1, 1, 1, 3)), ("within", (1, 3, 1, 1))])
def test_local_response_normalization_clips_at_the_edges(channel, shape):
    descriptor = L.NormalizationDescriptor(channel, norm_size=3, alpha=2, beta=1, k=1, data_layout="NHWC")
    result = run_layer(descriptor, floats([1, 2, 3]).reshape(shape))
    np.testing.assert_allclose(result.ravel(), [1 / 11, 2 / 29, 3 / 27], rtol=1e-6)
    assert "LOCAL_CONTRAST" in refusal(descriptor.replace(norm_method_type="local_contrast"), row([1]))
