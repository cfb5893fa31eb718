import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import check_against_reference, compile_network
from tests.support.tensors import like, one_layer, shapes, types

layouts = st.sampled_from(["NHWC", "NCHW"])


def axis_of(shape):
    return st.integers(-len(shape), len(shape) - 1)


@pytest.mark.parametrize("operation", ["sum", "mean", "max", "min"])
@given(data=st.data(), shape=shapes(), info=types(), keep=st.booleans())
def test_reduce(operation, data, shape, info, keep):
    descriptor = ann.ReduceDescriptor(data.draw(st.lists(axis_of(shape), max_size=2)), keep, operation)
    check_against_reference(one_layer(descriptor, info.with_shape(shape), output=data.draw(like(info))))


@pytest.mark.parametrize("axis", [0, 1])
def test_product(axis):
    check_against_reference(one_layer(ann.ReduceDescriptor((axis,), False, "prod"), ann.TensorInfo((9, 35))))


@given(
    types(), st.sampled_from([64, 257, 601]), st.sampled_from([2, 3, 16, 40, 63, 300]), st.sampled_from(["mean", "max"])
)
def test_reduce_many_rows(info, rows, columns, operation):
    check_against_reference(
        one_layer(ann.ReduceDescriptor((1,), False, operation), info.with_shape((2, rows, columns)))
    )


def test_sums_of_extreme_bytes_do_not_overflow():
    info = ann.TensorInfo((700, 70), "int8", ann.Quantization(1.0))
    check_against_reference(one_layer(ann.MeanDescriptor((0,)), info), [np.full(info.dims, -128, np.int8)], steps=0)


@given(st.data(), shapes(), types(), st.sampled_from(["min", "max"]), st.sampled_from(["int32", "int64"]))
def test_arg_min_max(data, shape, info, function, dtype):
    descriptor = ann.ArgMinMaxDescriptor(function, data.draw(axis_of(shape)))
    check_against_reference(one_layer(descriptor, info.with_shape(shape), output=ann.TensorInfo(None, dtype)))


@pytest.mark.parametrize("axis", [0, 1])
def test_extremes_notice_nan_and_take_the_first_of_equals(axis):
    values = (np.arange(20 * 21).reshape(20, 21) % 5).astype(np.float32)
    values[3, 4] = values[3, 17] = values[19, 20] = np.nan
    values[7] = -np.inf
    for descriptor in (ann.ArgMinMaxDescriptor("max", axis), ann.ReduceDescriptor((axis,), False, "max")):
        check_against_reference(one_layer(descriptor, ann.TensorInfo(values.shape)), [values])


@pytest.mark.parametrize("kind", [ann.SoftmaxDescriptor, ann.LogSoftmaxDescriptor])
@given(data=st.data(), shape=shapes(), info=types(), beta=st.sampled_from([1.0, 0.3, 20.0]))
def test_softmax(kind, data, shape, info, beta):
    descriptor = kind(beta, data.draw(axis_of(shape)))
    check_against_reference(one_layer(descriptor, info.with_shape(shape), output=data.draw(like(info))))


@given(st.data(), types(), st.sampled_from([1, 2, 3, 5, 21, 81]), st.sampled_from([16, 37, 64, 150]), st.booleans())
def test_many_short_rows_take_a_lane_each(data, info, length, count, is_last):
    shape, axis = ((2, count, length), 2) if is_last else ((2, length, count), 1)
    for descriptor, output in (
        (ann.SoftmaxDescriptor(0.7, axis), data.draw(like(info))),
        (ann.LogSoftmaxDescriptor(0.7, axis), data.draw(like(info))),
        (ann.ArgMinMaxDescriptor(data.draw(st.sampled_from(["min", "max"])), axis), ann.TensorInfo(None, "int64")),
    ):
        (kernel,) = set(check_against_reference(one_layer(descriptor, info.with_shape(shape), output=output))) - {
            "flip_any"
        }
        assert "lanes" in kernel


@pytest.mark.parametrize("rows", [1, 20])
def test_log_softmax_keeps_a_probability_that_is_nearly_one(rows):
    values = np.tile(np.float32([-20, 0, -18]), (rows, 1))
    (got,) = compile_network(one_layer(ann.LogSoftmaxDescriptor(), ann.TensorInfo(values.shape)))([values])
    np.testing.assert_allclose(got[:, 1], -np.exp(-20) - np.exp(-18), rtol=1e-5)


@pytest.mark.parametrize("copies", [1, 10])
def test_softmax_of_masked_and_large_scores(copies):
    values = np.float32([[1e4, 1e4 + 1, -np.inf], [-3e38, -3e38, -3e38], [0, np.nan, 1]] * copies)
    check_against_reference(one_layer(ann.SoftmaxDescriptor(), ann.TensorInfo(values.shape)), [values])


@given(shapes(), types(), st.booleans())
def test_layer_normalization(shape, info, residual):
    network, (gamma, beta) = ann.Network(), np.random.default_rng(0).standard_normal((2, shape[-1]), np.float32)
    x = network.add_input(info.with_shape(shape))
    if fuses := residual and info.dtype == "float32":
        x = network.add(ann.AdditionDescriptor(), x, network.add_input(x.info))
    network.add_output(network.add(ann.LayerNormalizationDescriptor(), x, gamma, beta))
    kernels = check_against_reference(network)
    assert not fuses or kernels == ["standardize_any"]


@given(shapes(), types(), st.booleans())
def test_rms_normalization(shape, info, has_gamma):
    network, gammas = ann.Network(), [np.linspace(-1, 2, (shape or (1,))[-1], dtype=np.float32)] * has_gamma
    x = network.add_input(info.with_shape(shape or (1,)))
    network.add_output(network.add(ann.RmsNormalizationDescriptor(0.01, has_gamma), x, *gammas))
    assert "rms_normalize_any" in check_against_reference(network)


@given(shapes(4), types(), layouts)
def test_instance_and_l2_normalization(shape, info, layout):
    check_against_reference(
        one_layer(ann.InstanceNormalizationDescriptor(0.7, 0.2, 1e-4, layout), info.with_shape(shape))
    )
    check_against_reference(one_layer(ann.L2NormalizationDescriptor(1e-9, layout), info.with_shape(shape)))


@given(
    types(), layouts, st.sampled_from([1, 3, 16, 70, 300]), st.sampled_from([1, 5, 64]), st.sampled_from([0.75, 0.4])
)
def test_local_response_normalization(info, layout, channels, size, beta):
    descriptor = ann.NormalizationDescriptor("across", "local_brightness", size, 0.1, beta, 1.5, layout)
    check_against_reference(one_layer(descriptor, info.with_shape(ann.DataLayout(layout).pack(2, (2, 3), channels))))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("operation", ["sum", "max", "min"])
@pytest.mark.parametrize("axes", [(2,), (0,), (0, 1, 2)])
def test_integers_are_reduced_exactly(dtype, operation, axes):
    values = np.random.default_rng(0).integers(-(2**25), 2**25, (3, 2, 7), dtype) << 25 * (dtype == "int64") | 1
    network = one_layer(ann.ReduceDescriptor(axes, False, operation), ann.TensorInfo(values.shape, dtype))
    assert "reduce_integers_any" in check_against_reference(network, [values])


@pytest.mark.parametrize("channels", [7, 16, 72])
def test_the_mean_of_a_float16_image_does_not_overflow(channels):
    x = np.random.default_rng(0).uniform(2e4, 6e4, (1, 13, 11, channels)).astype(np.float16)
    network = one_layer(ann.MeanDescriptor((1, 2)), ann.TensorInfo(x.shape, x.dtype))
    check_against_reference(network, [x], tolerance=1e-3)
