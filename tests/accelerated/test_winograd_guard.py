"""Winograd's kernel in floats: which filters it takes, and that its outputs depend on their own windows alone."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py.backends.accelerated.convolution import winograd
from armnn_py.backends.accelerated.convolution.winograd_guard import looks_learned
from armnn_py.layers import Convolution2dDescriptor
from tests.support.accelerated import compile_network
from tests.support.convolutions import Builder, seeds
from tests.support.planting import PLANTS, planted, plants
from tests.support.promises import check_own_terms, in_float64, network_of, results_everywhere

PADDED = Convolution2dDescriptor(1, 1, 1, 1, data_layout="NHWC")


def preferring(size):
    """Makes one size of tile the cheapest kernel. Whether it may be used is still decided as usual."""
    return mock.patch.object(winograd, "_by_cost", return_value=[size, None])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("dtype", "size"), [("float32", 2), ("float32", 4), ("float16", 2)])
@given(st.tuples(*[st.integers(3, 17)] * 2), st.sampled_from([8, 13, 32, 70]), st.integers(0, 3), plants, seeds)
def test_outputs_keep_to_their_own_terms(dtype, size, image, channels, pad, plant, seed):
    rng = np.random.default_rng(seed)
    x = np.maximum(rng.standard_normal((1 + seed % 2, *image, channels)), -9 * (seed % 3)).astype(dtype)
    weights = (rng.standard_normal((rng.integers(1, 80), 3, 3, channels)) / 8).astype(dtype)
    descriptor = Convolution2dDescriptor(pad, pad, pad, pad, data_layout="NHWC")
    with preferring(size):
        assert check_own_terms(descriptor, [planted(x, plant, rng)], [weights]) == {"winograd"}


@pytest.mark.parametrize("plant", PLANTS)
def test_the_larger_tile_in_float16(plant):
    rng = np.random.default_rng(0)
    x, weights = np.float16(np.maximum(normal(1, 9, 7, 96), 0)), np.float16(normal(40, 3, 3, 96, seed=1) / 20)
    with preferring(4):
        assert check_own_terms(PADDED, [planted(x, plant, rng)], [weights]) == {"winograd"}


def test_short_chains_keep_the_larger_tile_as_exact_as_plain_float16_sums():
    x, weights = np.float16(np.maximum(normal(1, 4, 8, 512), 0)), np.float16(normal(16, 3, 3, 512, seed=1) / 48)
    exact = in_float64(PADDED, [x], [weights])
    with preferring(4):
        (result,) = compile_network(network_of(PADDED, [x], [weights]))([x])
    assert (result - exact).std() < 0.007 * exact.std()  # what the direct kernel has, on a CPU that sums in float16


def uneven_inputs(kind, rng):
    x = rng.standard_normal((1, 14, 14, 32))
    match kind:
        case "impulses":
            x *= rng.random(x.shape) < 0.01
        case "heavy tails":
            x *= np.exp(4 * rng.standard_normal(x.shape))
        case "uneven pixels":
            x *= 10 ** rng.uniform(-3, 3, (14, 14, 1))
        case "uneven channels":
            x = planted(x, "zeros", rng) * 10 ** rng.uniform(-4, 4, 32)
        case "fading":
            x *= 10.0 ** (-2 * np.arange(14) - 5)[:, None]
            x[:, 5:9] = 0
    return x.astype(np.float32)


def uneven_weights(kind, rng):
    weights = rng.standard_normal((24, 3, 3, 32))
    match kind:
        case "by filter and channel":
            weights *= 10 ** rng.uniform(-6, 6, (24, 1, 1, 1)) * 10 ** rng.uniform(-2, 2, 32)
        case "by weight":
            weights *= 10 ** rng.uniform(-4, 4, weights.shape)
        case "one large":
            weights[3, 1, 1, 0] = 1e4
        case "deaf to some channels":
            weights[5, ..., 1:8:2] = weights[..., 9] = weights[7] = 0
        case "pruned":
            weights *= rng.random(weights.shape) > 0.15
        case "no corners":
            weights[11, ::2, ::2] = 0
    return weights.astype(np.float32)


@pytest.mark.parametrize("inputs", ["impulses", "heavy tails", "uneven pixels", "uneven channels", "fading"])
@pytest.mark.parametrize(
    "weights",
    ["even", "by filter and channel", "by weight", "one large", "deaf to some channels", "pruned", "no corners"],
)
def test_uneven_inputs_and_weights(inputs, weights):
    rng = np.random.default_rng(0)
    x, filters = uneven_inputs(inputs, rng), uneven_weights(weights, rng)
    with preferring(2 if inputs == "impulses" else 4):
        check_own_terms(PADDED, [x * np.float32(1e6)], [filters])


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("below_the_largest", [2, 16, 64])
def test_the_transforms_make_no_overflow(dtype, size, below_the_largest):
    x = (np.sign(normal(1, 8, 8, 16)) * np.finfo(dtype).max / below_the_largest).astype(dtype)
    with preferring(size):
        assert check_own_terms(PADDED, [x], [(normal(8, 3, 3, 16) / 256).astype(dtype)]) == {"winograd"}


@given(st.sampled_from(["float32", "float16"]), st.sampled_from([5, 16, 70]), st.sampled_from(["zeros", "nan"]), seeds)
def test_mended_outputs_get_the_bias_the_residual_and_the_clamp(dtype, columns, plant, seed):
    b = Builder(dtype, seed)
    y = b.convolution(b.input(1, 9, 11, 16), columns, (3, 3), padding="same_upper")
    network = b.finish(b.activation(b.add(y, b.input(*y.shape)), "relu"))
    x, residual = (b.rng.standard_normal(layer.output.shape).astype(dtype) for layer in network.inputs)
    x[:, :5] = 0
    inputs = [planted(x, plant, b.rng), residual]
    with preferring(2):
        results, kernels = results_everywhere(network, inputs)
    assert kernels == {"winograd"}
    for result, direct in zip(results, results_everywhere(network, inputs, WinogradEnabled=False)[0], strict=True):
        np.testing.assert_array_equal(result[:, :4], direct[:, :4])
        np.testing.assert_allclose(result, direct, atol=1e-4 if dtype == "float32" else 3e-2)


def set_by_hand(kind):
    rng, ones = np.random.default_rng(0), np.ones((3, 3, 16))
    return {
        "box": ones,
        "sobel": np.outer([1, 2, 1], [-1, 0, 1])[..., None] * ones,
        "laplacian": np.array([[1, 1, 1], [1, -8, 1], [1, 1, 1]])[..., None] * ones,
        "selection": np.arange(144).reshape(3, 3, 16) == 77,
        "integers": rng.integers(-99, 100, ones.shape),
        "sixteenths": rng.integers(-99, 100, ones.shape) / 16,
    }[kind]


@pytest.mark.parametrize("kind", ["box", "sobel", "laplacian", "selection", "integers", "sixteenths"])
def test_one_filter_set_by_hand_among_learned_ones_is_exact(kind):
    x, weights = np.rint(50 * normal(1, 12, 12, 16)), normal(16, 3, 3, 16)
    weights[9] = set_by_hand(kind)
    with preferring(4):
        results, _ = results_everywhere(network_of(PADDED, [x], [weights]), [x])
    for result in results:
        np.testing.assert_array_equal(result[..., 9], in_float64(PADDED, [x], [weights])[..., 9])


@pytest.mark.parametrize(("fast_math", "kernel"), [(False, "convolution"), (True, "winograd")])
def test_only_fast_math_transforms_a_box_filter(fast_math, kernel):
    network = network_of(PADDED, [normal(1, 28, 28, 64)], [np.ones((64, 3, 3, 64), np.float32)])
    with preferring(4):
        assert compile_network(network, FastMathEnabled=fast_math).steps[0].kernel.startswith(kernel)


@pytest.mark.parametrize("storage", ["float16", "bfloat16", "int8"])
def test_learned_weights_stay_learned_in_a_narrow_type(storage):
    weights = normal(512, 3, 3, 16)
    rounded = {
        "float16": weights.astype(np.float16),
        "bfloat16": (weights.view(np.uint32) & 0xFFFF0000).view(np.float32),
        "int8": np.rint(weights * 25) * np.float32(0.003),
    }
    assert looks_learned(rounded[storage])


def test_ordinary_activations_are_not_made_twice():
    """Without the guard the bits are the transforms' own, as they must be wherever it has mended nothing."""
    x, weights = np.maximum(normal(1, 30, 30, 32), 0), normal(32, 3, 3, 32, seed=1)
    weights[3] = weights[..., 5] = 0  # pruned
    weights[4] *= 1e-36  # decayed
    x[:, :9] = 0
    network = network_of(PADDED, [x], [weights])
    with preferring(4):
        guarded, plain = (compile_network(network, FastMathEnabled=each)([x])[0] for each in (False, True))
    np.testing.assert_array_equal(guarded[:, 8:], plain[:, 8:])
    assert not guarded[:, :8].any()


@pytest.mark.parametrize("channels", [8, 16, 64])
def test_outliers_of_every_size_up_to_those_that_the_guard_sees(channels):
    """The largest that it lets through make the worst errors, and heavy-tailed weights make them worse."""
    rng = np.random.default_rng(channels)
    x, weights = normal(1, 35, 35, channels), rng.laplace(size=(32, 3, 3, channels)).astype(np.float32)
    x[0, 2::5, 3::5, 0] = np.geomspace(10, 3000, 49).reshape(7, 7)
    with preferring(4):
        assert check_own_terms(PADDED, [x], [weights]) == {"winograd"}
