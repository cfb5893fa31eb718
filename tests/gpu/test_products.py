"""Convolutions and matrix products, with the layers that are fused to them."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.gpu.lowering import product
from armnn_py.gpu.presence import chosen_device
from tests.support.accelerated import run_reference
from tests.support.convolutions import Builder, channel_counts, geometries, seeds
from tests.support.gpu import DTYPES, check, check_exactly, random_inputs, workload_of
from tests.support.planting import assert_within_own_terms, planted, plants
from tests.support.promises import in_float64, network_of
from tests.support.tensors import one_layer

pytestmark = pytest.mark.usefixtures("device")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
batches = st.integers(1, 2)


def check_both_tiles(network, inputs=None):
    """Tiles of four pixels and of one, whatever the size of the device."""
    for items in (0, 2**30):
        with mock.patch.object(product, "_ITEMS_TO_FILL_A_CORE", items):
            kernels = check(network, inputs)
    return kernels


@each_dtype
@given(geometries(), batches, channel_counts, channel_counts, st.integers(1, 3), seeds)
def test_convolution(dtype, geometry, batch, depth, filters, groups, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    x = build.input(batch, *image, depth * groups)
    assert check_both_tiles(build.finish(build.convolution(x, filters * groups, size, groups, **fields))) == ["product"]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@given(geometries(), channel_counts, channel_counts, seeds)
def test_the_narrow_tiles_of_a_gpu_on_any_device(dtype, geometry, depth, filters, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    x = build.input(1, *image, depth)
    with mock.patch.object(chosen_device(), "float_lanes", 4):
        check_both_tiles(
            build.finish(build.convolution(x, filters, size, **fields), build.depthwise(x, size, **fields))
        )


@each_dtype
@given(geometries(), batches, channel_counts, st.integers(1, 9), st.integers(1, 2), st.integers(0, 2), seeds)
def test_transposed_convolution(dtype, geometry, batch, depth, filters, groups, extra, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    x = build.input(batch, image[0] + 8, image[1] + 8, depth * groups)
    y = build.convolution(x, filters * groups, size, groups, True, output_padding=(extra, 0), **fields)
    check_both_tiles(build.finish(y))


@each_dtype
@given(geometries(), batches, channel_counts, st.integers(1, 3), seeds)
def test_depthwise_convolution(dtype, geometry, batch, channels, multiplier, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    check(build.finish(build.depthwise(build.input(batch, *image, channels), size, multiplier, **fields)))


@each_dtype
@given(st.integers(1, 9), channel_counts | st.just(1100), channel_counts, st.booleans(), st.booleans(), seeds)
def test_fully_connected(dtype, rows, depth, columns, transposed, keep_dims, seed):
    build = Builder(dtype, seed)
    y = build.fully_connected(build.input(2, rows, depth), columns, depth, transposed, keep_dims=keep_dims)
    check_both_tiles(build.finish(y))


@each_dtype
@given(
    st.lists(st.sampled_from([(), (1,), (3,), (2, 1), (2, 3)]), min_size=2, max_size=2),
    st.tuples(st.integers(1, 9), channel_counts, channel_counts),
    st.tuples(st.booleans(), st.booleans(), st.booleans()),
    seeds,
)
def test_batch_mat_mul(dtype, stacks, sizes, choices, seed):
    (rows, depth, columns), (transpose_x, transpose_y, is_constant), build = sizes, choices, Builder(dtype, seed)
    left = build.info((*stacks[0], *(rows, depth)[:: -1 if transpose_x else 1]))
    right = build.info((*stacks[1], *(depth, columns)[:: -1 if transpose_y else 1]))
    network, output = ann.Network(), left.with_shape(None)
    if output.quantization:
        output = ann.TensorInfo(None, dtype, ann.Quantization(0.2 * depth**0.5, output.quantization.zero_point))
    x, value = network.add_input(left), right.quantize(build.rng.standard_normal(right.shape))
    y = network.add_constant(value, right.quantization) if is_constant else network.add_input(right)
    network.add_output(network.add(ann.BatchMatMulDescriptor(transpose_x, transpose_y), x, y, output_info=output))
    check_both_tiles(network)


@pytest.mark.parametrize(
    ("descriptor", "shapes"),
    [
        (ann.Convolution2dDescriptor(data_layout="NHWC", groups=2), [(1, 5, 5, 6), (10, 2, 3, 3)]),
        (ann.DepthwiseConvolution2dDescriptor(data_layout="NHWC"), [(1, 5, 5, 6), (1, 2, 3, 6)]),
        (ann.FullyConnectedDescriptor(), [(3, 7), (7, 5)]),
    ],
)
def test_computed_weights(descriptor, shapes):
    check(one_layer(descriptor, *map(ann.TensorInfo, shapes)))


def test_weights_with_a_zero_point_for_each_filter_and_a_plain_bias():
    rng, network = np.random.default_rng(0), ann.Network()
    x = network.add_input(ann.TensorInfo((5, 19), "uint8", ann.Quantization(0.02, 100)))
    scales = ann.Quantization(rng.uniform(1e-3, 2e-3, 6), rng.integers(0, 256, 6), axis=1)
    weights = network.add_constant(rng.integers(0, 256, (19, 6), np.uint8), scales)
    bias = network.add_constant(rng.integers(-30000, 30000, 6, np.int32))
    network.add_output(
        network.add(ann.FullyConnectedDescriptor(True), x, weights, bias, output_info=x.info.with_shape(None))
    )
    check(network)


def fused_block(build, head, first, last):
    x = build.input(2, 5, 7, 19)
    heads = {
        "product": lambda: build.convolution(x, 19, (3, 3), padding="same_upper"),
        "depthwise": lambda: build.depthwise(x, padding="same_upper"),
        "binary": lambda: build.add(x, build.input(19)),
    }
    made = [heads[head]()]
    made.append(build.activation(made[-1], first))
    made.append(build.add(x, made[-1]))
    made.append(build.activation(made[-1], last))
    return list(dict.fromkeys(made))


@each_dtype
@pytest.mark.parametrize("head", ["product", "depthwise", "binary"])
@pytest.mark.parametrize(("first", "last"), [(None, None), ("relu6", None), (None, "relu"), ("relu", "relu6")])
def test_activations_and_residuals_are_fused(dtype, head, first, last):
    build = Builder(dtype)
    assert check(build.finish(fused_block(build, head, first, last)[-1]), steps=2) == [head]


def test_fusing_changes_no_8_bit_result():
    fused, apart = Builder("int8"), Builder("int8")
    whole = workload_of(fused.finish(fused_block(fused, "depthwise", "hard_swish", "relu")[-1]))
    parts = workload_of(apart.finish(*fused_block(apart, "depthwise", "hard_swish", "relu")))
    assert (len(whole.steps), len(parts.steps)) == (1, 4)
    inputs = random_inputs(fused.network)
    np.testing.assert_array_equal(whole(inputs)[0], parts(inputs)[-1])


def test_the_sum_of_two_convolutions_and_of_one_with_itself():
    build = Builder("float32")
    x = build.input(1, 4, 4, 8)
    y = build.convolution(build.add(build.convolution(x, 8), build.convolution(x, 8)), 8)
    assert check(build.finish(build.add(y, y))) == ["product", "product", "product", "binary"]


@given(geometries(), channel_counts, st.sampled_from(["dense", "transposed", "depthwise"]), plants, seeds)
def test_an_output_depends_only_on_its_own_terms(geometry, channels, kind, plant, seed):
    (image, size, fields), rng = geometry, np.random.default_rng(seed)
    descriptor = {
        "dense": ann.Convolution2dDescriptor,
        "transposed": ann.TransposeConvolution2dDescriptor,
        "depthwise": ann.DepthwiseConvolution2dDescriptor,
    }[kind](bias_enabled=True, data_layout="NHWC", **fields)
    inputs = [planted(rng.standard_normal((2, image[0] + 8, image[1] + 8, channels), np.float32), plant, rng)]
    weights = rng.standard_normal((1 if kind == "depthwise" else channels, *size, channels), np.float32)
    constants = [weights, rng.standard_normal(channels, np.float32)]
    exact, magnitudes = (in_float64(descriptor, inputs, constants, change) for change in (np.positive, np.abs))
    assert_within_own_terms(workload_of(network_of(descriptor, inputs, constants))(inputs)[0], exact, magnitudes)


def test_a_filter_set_by_hand_is_exact():
    sobel = np.float32([[1, 0, -1], [2, 0, -2], [1, 0, -1]]).reshape(1, 3, 3, 1).repeat(5, 3)
    image = np.random.default_rng(0).integers(0, 256, (1, 9, 9, 5)).astype(np.float32)
    for kind in (ann.Convolution2dDescriptor, ann.DepthwiseConvolution2dDescriptor):
        check_exactly(network_of(kind(data_layout="NHWC", padding="same_upper"), [image], [sobel]), [image])


@pytest.mark.parametrize(("dtype", "depth", "tolerance"), [("float32", 500_000, 1e-4), ("float16", 20_000, 1e-2)])
def test_a_long_sum_does_not_drift(dtype, depth, tolerance):
    x, weights = np.full((1, depth), 0.3, dtype), np.full((depth, 1), 0.7, dtype)
    (result,) = workload_of(network_of(ann.FullyConnectedDescriptor(), [x], [weights]))([x])
    assert float(result[0, 0]) == pytest.approx(depth * float(x[0, 0]) * float(weights[0, 0]), rel=tolerance)


def test_a_large_8_bit_sum_cancels_exactly_against_its_bias():
    network, unit, depth = ann.Network(), ann.Quantization(1.0), 10_001
    x = network.add_input(ann.TensorInfo((1, depth), "uint8", unit))
    weights = network.add_constant(np.full((depth, 1), 255, np.uint8), unit)
    bias = network.add_constant(np.int32([7 - depth * 255 * 255]))
    network.add_output(network.add(ann.FullyConnectedDescriptor(True), x, weights, bias))
    inputs = [np.full((1, depth), 255, np.uint8)]
    assert workload_of(network)(inputs)[0].item() == run_reference(network, inputs)[0].item() == 7
