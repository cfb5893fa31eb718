"""Every family of float kernels against docs/numbers.md, with zeros, NaN, infinity and outliers in its inputs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py import layers
from armnn_py.graph import Network, TensorInfo
from tests.support.accelerated import check_against_reference, run_reference
from tests.support.convolutions import Builder, channel_counts, geometries, seeds
from tests.support.planting import assert_same_bits, assert_within_own_terms, planted, plants
from tests.support.promises import check_own_terms, network_of, results_everywhere
from tests.support.tensors import one_layer

floats = st.sampled_from(["float32", "float32", "float16"])


def check_filter(descriptor, x_shape, weight_shape, columns, dtype, plant, seed):
    rng = np.random.default_rng(seed)
    x, weights, bias = (rng.standard_normal(shape).astype(dtype) for shape in (x_shape, weight_shape, columns))
    return check_own_terms(descriptor, [planted(x, plant, rng)], [weights / 4, bias * (seed % 2)])


@given(floats, geometries(), channel_counts, channel_counts, st.integers(1, 2), plants, seeds)
def test_convolution(dtype, geometry, depth, columns, groups, plant, seed):
    image, size, fields = geometry
    descriptor = layers.Convolution2dDescriptor(bias_enabled=True, data_layout="NHWC", groups=groups, **fields)
    columns *= groups
    check_filter(descriptor, (1, *image, groups * depth), (columns, *size, depth), columns, dtype, plant, seed)


@given(floats, geometries(), st.sampled_from([2, 4, 8, 16]), st.integers(2, 9), plants, seeds)
def test_narrow_groups(dtype, geometry, depth, groups, plant, seed):
    image, size, fields = geometry
    descriptor = layers.Convolution2dDescriptor(bias_enabled=True, data_layout="NHWC", groups=groups, **fields)
    columns = groups * depth
    check_filter(descriptor, (1, *image, columns), (columns, *size, depth), columns, dtype, plant, seed)


@given(floats, geometries(3), st.tuples(*[st.integers(1, 3)] * 3), st.integers(2, 19), plants, seeds)
def test_depthwise_volume(dtype, geometry, along_depth, channels, plant, seed):
    (image, size, fields), (taps, stride, dilation) = geometry, along_depth
    fields |= {"stride_z": stride, "dilation_z": dilation, "pad_front": seed % 3, "pad_back": seed % 2}
    descriptor = layers.Convolution3dDescriptor(bias_enabled=True, groups=channels, **fields)
    check_filter(descriptor, (2, 7, *image, channels), (taps, *size, 1, channels), channels, dtype, plant, seed)


@given(floats, st.integers(72, 99), st.integers(1, 3), st.integers(4, 9), st.integers(1, 2), plants, seeds)
def test_few_filters(dtype, width, columns, taps, stride, plant, seed):
    descriptor = layers.Convolution2dDescriptor(stride_x=stride, bias_enabled=True, data_layout="NHWC")
    check_filter(descriptor, (2, 3, width, 3), (columns, 2, taps, 3), columns, dtype, plant, seed)


@given(floats, geometries(), channel_counts, plants, seeds)
def test_depthwise(dtype, geometry, channels, plant, seed):
    image, size, fields = geometry
    descriptor = layers.DepthwiseConvolution2dDescriptor(bias_enabled=True, data_layout="NHWC", **fields)
    check_filter(descriptor, (1, *image, channels), (1, *size, channels), channels, dtype, plant, seed)


@pytest.mark.parametrize("is_depthwise", [False, True])
@given(floats, st.integers(1, 5), st.sampled_from([2, 2, 3, 4, 12]), st.sampled_from([1, 2, 3, 20]), plants, seeds)
def test_transposed_convolution(is_depthwise, dtype, size, stride, columns, plant, seed):
    """A stride beyond the size leaves outputs that no input reaches."""
    groups, depth = (columns, 1) if is_depthwise else (1, 3)
    fields = {"stride_x": stride, "stride_y": 2, "output_padding": (0, -size % stride), "groups": groups}
    descriptor = layers.TransposeConvolution2dDescriptor(bias_enabled=True, data_layout="NHWC", **fields)
    check_filter(descriptor, (1, 3, 5, groups * depth), (columns, size, size, depth), columns, dtype, plant, seed)


@given(floats, st.integers(1, 70), st.integers(1, 130), st.integers(1, 140), plants, seeds)
def test_fully_connected(dtype, rows, depth, columns, plant, seed):
    descriptor = layers.FullyConnectedDescriptor(bias_enabled=True)
    check_filter(descriptor, (rows, depth), (depth, columns), columns, dtype, plant, seed)


@given(st.tuples(*[st.integers(1, 40)] * 3), plants, seeds)
def test_matrix_product(sizes, plant, seed):
    (rows, depth, columns), rng = sizes, np.random.default_rng(seed)
    operands = [rng.standard_normal(shape, np.float32) for shape in ((2, rows, depth), (2, depth, columns))]
    operands[seed % 2] = planted(operands[seed % 2], plant, rng)
    check_own_terms(layers.BatchMatMulDescriptor(), operands)


LONG = 60_000
_FILTER = {"data_layout": "NHWC"}
LONG_SUMS = {
    "rows": (layers.FullyConnectedDescriptor(), (101, LONG // 3), (LONG // 3, 19), 0.7),
    "one row": (layers.FullyConnectedDescriptor(), (1, LONG), (LONG, 70), 0.7),
    "one row by narrow weights": (layers.FullyConnectedDescriptor(), (1, 4 * LONG), (4 * LONG, 16), 1),
    "short taps": (layers.Convolution2dDescriptor(**_FILTER), (1, 41, 42, 32), (3, 40, 40, 32), 0.7),
    "long taps": (layers.Convolution2dDescriptor(**_FILTER), (1, 4, 4, LONG // 9), (3, 3, 3, LONG // 9), 0.7),
    "wide depthwise": (layers.DepthwiseConvolution2dDescriptor(**_FILTER), (1, 1, 30_006, 2), (1, 1, 30_000, 2), 1),
    "square depthwise": (layers.DepthwiseConvolution2dDescriptor(**_FILTER), (1, 170, 175, 2), (1, 170, 170, 2), 1),
    "computed row": (layers.BatchMatMulDescriptor(), (1, LONG), (LONG, 9), 1),
    "computed columns": (layers.BatchMatMulDescriptor(transpose_y=True), (1, 8 * LONG), (2, 8 * LONG), 1),
    "computed rows": (layers.BatchMatMulDescriptor(), (5, LONG), (LONG, 9), 1),
}


@pytest.mark.parametrize("name", LONG_SUMS)
def test_long_sums_whose_terms_all_round_the_same_way(name):
    descriptor, x_shape, weight_shape, weight = LONG_SUMS[name]
    operands = [np.full(x_shape, 0.1, np.float32), np.full(weight_shape, weight, np.float32)]
    inputs, constants = (operands, []) if name.startswith("computed") else (operands[:1], operands[1:])
    network = network_of(descriptor, inputs, constants)
    for result in (*results_everywhere(network, inputs)[0], *run_reference(network, inputs)):
        np.testing.assert_allclose(result, 0.1 * weight * operands[1].size / result.shape[-1], rtol=1e-4)


@given(st.sampled_from([1, 2, 100]), st.integers(1500, 3300), st.sampled_from([1, 9, 70]), st.integers(1, 3), seeds)
def test_a_long_sum_takes_its_bias_residual_and_clamp_once(rows, depth, columns, taps, seed):
    b = Builder("float32", seed)
    y = b.convolution(b.input(1, taps, rows, depth // taps), columns, (taps, 1))
    check_against_reference(b.finish(b.activation(b.add(y, b.input(*y.shape)), "relu6")))


@given(st.integers(2, 30), st.integers(1, 70), st.integers(1, 200), seeds)
def test_equal_rows_give_equal_bits_wherever_they_stand(rows, depth, columns, seed):
    """Detectors rank anchors by such scores, and the masked ones must stay tied."""
    rng = np.random.default_rng(seed)
    row, weights = (rng.standard_normal(shape, np.float32) for shape in ((1, depth), (depth, columns)))
    alone, together = (
        results_everywhere(network_of(layers.FullyConnectedDescriptor(), [x], [weights]), [x])[0]
        for x in (row, row.repeat(rows, 0))
    )
    for one, many in zip(alone, together, strict=True):
        assert_same_bits(many, one.repeat(rows, 0))


@given(floats, st.lists(st.sampled_from([1, 2, 5, 9, 37]), min_size=1, max_size=3), st.integers(1, 6), plants, seeds)
def test_resample(dtype, shape, taps, plant, seed):
    rng = np.random.default_rng(seed)
    axis, x = seed % len(shape), planted(rng.standard_normal(shape).astype(dtype), plant, rng)
    indices, weights = rng.integers(0, shape[axis], (11, taps)), rng.choice(np.float32([0, 0.3, 1]), (11, taps))
    weights[:, -1] = 0.7
    network = network_of(layers.ResampleDescriptor(axis), [x], [indices, weights])
    wide = network_of(layers.ResampleDescriptor(axis), [x.astype(float)], [indices, weights])
    exact, magnitudes = (run_reference(wide, [each])[0] for each in (x.astype(float), np.abs(x, dtype=float)))
    for result in results_everywhere(network, [x])[0]:
        assert_within_own_terms(result, exact, magnitudes, 1e-6 if dtype == "float32" else 1e-3)
    for result in results_everywhere(network, [np.full_like(x, 189)])[0]:
        assert (result == 189).all()


def pooling(kind):
    return layers.Pooling2dDescriptor(kind, 1, 1, 1, 0, 3, 2, 2, 1, data_layout="NHWC")


LINEAR = [
    pooling("average"),
    layers.ResizeDescriptor(18, 14, "bilinear", "NHWC"),
    layers.ResizeDescriptor(17, 13, "bilinear", "NHWC", align_corners=True),
    layers.ResizeDescriptor(3, 20, "bilinear", "NHWC", half_pixel_centers=True),
    layers.ResizeDescriptor(11, 14, "nearest_neighbor", "NHWC"),
    layers.MeanDescriptor((1, 2), True),
    layers.ReduceDescriptor((3,), True, "sum"),
]


@given(floats, st.sampled_from(LINEAR), channel_counts, plants, seeds)
def test_sums_without_weights(dtype, descriptor, channels, plant, seed):
    rng = np.random.default_rng(seed)
    check_own_terms(descriptor, [planted(rng.standard_normal((2, 7, 9, channels)).astype(dtype), plant, rng)])


OTHERS = [
    pooling("max"),
    layers.ReduceDescriptor((1,), True, "max"),
    layers.ReduceDescriptor((3,), True, "min"),
    layers.SoftmaxDescriptor(axis=3),
    layers.SoftmaxDescriptor(axis=1),
    layers.LogSoftmaxDescriptor(axis=3),
    layers.L2NormalizationDescriptor(data_layout="NHWC"),
    layers.InstanceNormalizationDescriptor(data_layout="NHWC"),
    layers.NormalizationDescriptor(norm_size=3, alpha=0.1, beta=0.75, k=1, data_layout="NHWC"),
    layers.ActivationDescriptor("sigmoid"),
    layers.ActivationDescriptor("hard_swish"),
]


def check_what_is_not_reached(network, clean, plant, rng, **options):
    """Outputs that a NaN in each changed place leaves alone on CpuRef keep their bits. A NaN reaches all the others."""
    changed = planted(clean, plant, rng)
    reached = np.isnan(run_reference(network, [np.where(changed == clean, clean, np.nan).astype(clean.dtype)])[0])
    for before, after in zip(*(results_everywhere(network, [x], **options)[0] for x in (clean, changed)), strict=True):
        assert_same_bits(after[~reached], before[~reached])
        assert plant != "nan" or np.isnan(after[reached]).all()


@pytest.mark.parametrize("descriptor", OTHERS, ids=lambda each: each.layer_type)
@pytest.mark.parametrize(("plant", "channels"), [("nan", 19), ("infinity", 3), ("no data", 8), ("zeros", 40)])
def test_other_layers_read_only_their_own_inputs(descriptor, plant, channels):
    rng = np.random.default_rng(channels)
    clean = rng.standard_normal((2, 7, 9, channels), np.float32)
    check_what_is_not_reached(network_of(descriptor, [clean]), clean, plant, rng)


def layer_norm(x, rng):
    return network_of(layers.LayerNormalizationDescriptor(), [x], rng.standard_normal((2, x.shape[-1]), np.float32))


def self_attention(x, rng):
    network = Network()
    tokens = network.add_input(TensorInfo(x.shape))
    network.add_output(network.add(layers.AttentionDescriptor(scale=0.2), tokens, tokens, tokens))
    return network


def lstm(x, rng):
    _, batch, columns = x.shape
    weights, state = (rng.standard_normal(shape, np.float32) / 4 for shape in ((columns, 10), (batch, 10)))
    network = Network()
    gates = network.add_input(TensorInfo(x.shape))
    network.add_output(network.add(layers.RecurrentDescriptor("lstm"), gates, weights, state, state)[0])
    return network


@pytest.mark.parametrize("make", [layer_norm, self_attention, lstm])
@pytest.mark.parametrize("plant", ["nan", "infinity", "outlier", "no data"])
def test_sequences_stay_apart(make, plant):
    rng = np.random.default_rng(len(plant))
    clean = rng.standard_normal((6, 11, 40), np.float32)
    check_what_is_not_reached(make(clean, rng), clean, plant, rng)


@pytest.mark.parametrize("plant", ["nan", "outlier"])
def test_frames_of_a_fourier_transform_stay_apart(plant):
    rng = np.random.default_rng(0)
    clean = rng.standard_normal((21, 1, 50), np.float32)
    network, changed = network_of(layers.RealFft2dDescriptor(1, 64), [clean]), planted(clean, plant, rng)
    same = (changed == clean).all((1, 2))
    for before, after in zip(*(results_everywhere(network, [x])[0] for x in (clean, changed)), strict=True):
        np.testing.assert_array_equal(after[same], before[same])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bilinear_outputs_that_fall_on_a_pixel_are_that_pixel(bad):
    x = np.arange(25, dtype=np.float32).reshape(1, 5, 5, 1)
    x[0, 2, 2] = x[0, 4, 4] = bad
    network = network_of(layers.ResizeDescriptor(9, 9, "bilinear", "NHWC", align_corners=True), [x])
    for result in (*results_everywhere(network, [x])[0], *run_reference(network, [x])):
        np.testing.assert_array_equal(result[:, ::2, ::2], x)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_grid_sample_reads_no_pixel_that_it_gives_no_weight(bad):
    image = np.full((1, 3, 5, 5), bad, np.float32)
    image[..., 2, 2] = 7
    grid = np.float32([[[[0, 0], [-3, -3], [0, 3], [1.5, 0], [1, 1]]]])
    descriptor = layers.GridSampleDescriptor("linear", "zeros", True)
    network = one_layer(descriptor, TensorInfo(image.shape), TensorInfo(grid.shape))
    for result in (*results_everywhere(network, [image, grid])[0], *run_reference(network, [image, grid])):
        np.testing.assert_array_equal(result[0, :, 0], [[7, 0, 0, 0, bad]] * 3)


def test_grid_sample_of_a_flat_image_is_flat():
    image = np.arange(256, dtype=np.float32).reshape(1, -1, 1, 1) * np.ones((7, 9), np.float32)
    grid = np.random.default_rng(0).standard_normal((1, 9, 9, 2), np.float32)
    network = one_layer(
        layers.GridSampleDescriptor("linear", "border"), TensorInfo(image.shape), TensorInfo(grid.shape)
    )
    for result in (*results_everywhere(network, [image, grid])[0], *run_reference(network, [image, grid])):
        assert (result == image[..., :1, :1]).all()


@pytest.mark.parametrize(("height", "width", "channels"), [(1, 50_000, 3), (50_000, 1, 3), (1600, 1, 150)])
def test_the_average_of_a_long_window(height, width, channels):
    x = np.full((1, height + 1, width + 1, channels), 0.1, np.float32)
    network = network_of(
        layers.Pooling2dDescriptor("average", 0, 0, 0, 0, width, height, 1, 1, data_layout="NHWC"), [x]
    )
    for result in results_everywhere(network, [x])[0]:
        np.testing.assert_allclose(result, 0.1, rtol=1e-4)


@pytest.mark.parametrize("size", [3, 7, 11])
def test_the_average_of_equal_integers_is_that_integer(size):
    x = np.broadcast_to(np.arange(1, 256, dtype=np.float32), (1, 13, 13, 255)).copy()
    descriptor = layers.Pooling2dDescriptor("average", 1, 1, 1, 1, size, size, 1, 1, "floor", "exclude", "NHWC")
    for result in results_everywhere(network_of(descriptor, [x]), [x])[0]:
        assert (result == x[0, 0, 0]).all()


@given(floats, st.integers(3, 24), st.tuples(*[channel_counts] * 3), st.booleans(), plants, seeds)
def test_a_fused_chain_keeps_its_windows_and_its_bits(dtype, height, channels, fast_math, plant, seed):
    b = Builder(dtype, seed)
    expanded = b.activation(b.convolution(b.input(1, height, 9, channels[0]), channels[1]), "relu")
    network = b.finish(b.convolution(b.depthwise(expanded, padding="same_upper"), channels[2]))
    clean = b.rng.standard_normal((1, height, 9, channels[0])).astype(dtype)
    check_what_is_not_reached(network, clean, plant, b.rng, FastMathEnabled=fast_math)
