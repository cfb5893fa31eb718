from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py.backends.accelerated import CpuAcc, available_instruction_sets
from armnn_py.backends.accelerated.convolution import choice, narrow
from armnn_py.backends.accelerated.convolution.winograd_guard import FEWEST_CHANNELS
from armnn_py.graph import Network, Quantization, TensorInfo
from armnn_py.layers import (
    ConcatDescriptor,
    Convolution2dDescriptor,
    DepthwiseConvolution2dDescriptor,
    FullyConnectedDescriptor,
    ReshapeDescriptor,
    SliceDescriptor,
)
from tests.support.accelerated import check_against_reference, compile_network, random_values
from tests.support.convolutions import Builder, channel_counts, dtypes, geometries, seeds

activations = st.sampled_from([None, "relu", "relu6", "hard_swish", "sigmoid", "prelu"])
batches = st.integers(1, 2)

# One step of difference in a layer may become several in the next, so chains are also compared with their own parts.
CHAIN_STEPS = 8


def kernel_names(kernels):
    return [name.rsplit("_", 1)[0] for name in kernels if not name.startswith("flip")]


@given(dtypes, batches, geometries(), channel_counts, channel_counts, seeds)
def test_convolution(dtype, batch, geometry, channels, columns, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    check_against_reference(b.finish(b.convolution(b.input(batch, *image, channels), columns, size, **fields)))


@given(dtypes, st.integers(72, 99), st.integers(1, 8), st.integers(4, 9), st.integers(1, 2), st.booleans(), seeds)
def test_few_filters_make_several_pixels_at_once(dtype, width, columns, taps, stride, has_residual, seed):
    b = Builder(dtype, seed)
    y = b.convolution(b.input(2, 3, width, 5), columns, (2, taps), stride_x=stride, padding="same_upper")
    network = b.finish(b.add(y, b.input(*y.shape)) if has_residual else y)
    with mock.patch.object(narrow, "joined", wraps=narrow.joined) as joined:
        check_against_reference(network, steps=CHAIN_STEPS if has_residual else 1)
    assert joined.called or columns > 2


@given(dtypes, geometries(3), st.integers(2, 3), st.integers(1, 9), st.integers(1, 9), seeds)
def test_grouped_convolution(dtype, geometry, groups, depth, columns, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    x = b.input(1, *image, groups * depth)
    check_against_reference(b.finish(b.convolution(x, groups * columns, size, groups, **fields)))


@given(dtypes, geometries(), st.sampled_from([2, 3, 4, 8, 16, 24]), st.integers(2, 11), st.booleans(), seeds)
def test_many_narrow_groups_are_one_step(dtype, geometry, depth, groups, halves, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    y = b.convolution(b.input(2, *image, groups * depth), groups * (depth >> halves), size, groups, **fields)
    network = b.finish(b.add(y, b.input(*y.shape)) if seed % 2 else y)
    assert len(kernel_names(check_against_reference(network, steps=CHAIN_STEPS if seed % 2 else 1))) == 1


def test_8_bit_groups_give_the_same_bytes_by_winograd_and_directly():
    b = Builder("int8", narrow=True)
    check_against_reference(b.finish(b.convolution(b.input(1, 16, 16, 72), 72, (3, 3), 3, padding="same_upper")))


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(("stride", "width"), [(1, 13), (2, 29)])
def test_a_resnext_block_is_one_step(dtype, stride, width):
    b = Builder(dtype)
    y = b.activation(b.convolution(b.input(1, 25, width, 8), 44), "relu")
    y = b.activation(b.convolution(y, 44, (3, 3), 11, stride_x=stride, stride_y=stride, padding="same_upper"), "relu")
    assert kernel_names(check_against_reference(b.finish(b.convolution(y, 8)), steps=CHAIN_STEPS)) == ["separable"]


@given(dtypes, st.integers(1, 3), st.integers(1, 11), st.integers(2, 40), activations, seeds)
def test_depthwise_volume(dtype, taps, width, channels, activation, seed):
    b = Builder(dtype, seed)
    x = b.input(2, 3, 4, width, channels)
    y = b.add(x, b.activation(b.depthwise_volume(x, (taps, 3, 3), padding="same_upper"), activation))
    assert kernel_names(check_against_reference(b.finish(y), steps=CHAIN_STEPS)) == ["separable"]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_depthwise_volume_and_its_projection_are_one_step(dtype):
    b = Builder(dtype)
    y = b.activation(b.depthwise_volume(b.input(2, 5, 6, 9, 21), (3, 3, 3), padding="same_upper"), "relu")
    y = b.convolution(b.network.add(ReshapeDescriptor((10, 6, 9, 21)), y), 8)
    assert kernel_names(check_against_reference(b.finish(y), steps=CHAIN_STEPS)) == ["separable"]


@given(dtypes, batches, geometries(), channel_counts, st.sampled_from([1, 1, 1, 2]), seeds)
def test_depthwise(dtype, batch, geometry, channels, multiplier, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    check_against_reference(b.finish(b.depthwise(b.input(batch, *image, channels), size, multiplier, **fields)))


@given(dtypes, geometries(4), st.integers(1, 2), st.integers(1, 5), st.integers(1, 9), st.integers(0, 2), seeds)
def test_transposed_convolution(dtype, geometry, groups, depth, columns, extra, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    x = b.input(1, image[0] + 8, image[1] + 8, groups * depth)
    y = b.convolution(x, groups * columns, size, groups, transposed=True, output_padding=(extra, 0), **fields)
    check_against_reference(b.finish(y))


@given(dtypes, st.integers(1, 70), st.integers(1, 130), st.integers(1, 140), st.booleans(), seeds)
def test_fully_connected(dtype, rows, depth, columns, transposed, seed):
    b = Builder(dtype, seed)
    check_against_reference(b.finish(b.fully_connected(b.input(rows, depth), columns, depth, transposed)))


@given(dtypes, st.integers(1, 3), channel_counts, activations, activations, seeds)
def test_the_epilogue_is_one_step(dtype, size, columns, before, after, seed):
    b = Builder(dtype, seed)
    x, residual = b.input(1, 7, 9, 5), b.input(1, 7, 9, columns)
    y = b.activation(b.convolution(x, columns, (size, size), padding="same_upper"), before)
    y = b.activation(b.add(residual, y), after and "relu")
    assert kernel_names(check_against_reference(b.finish(y), steps=CHAIN_STEPS)) == ["convolution"]


def inverted_residual(dtype, seed, geometry, channels, activation, *, keep_all):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    expanded = b.activation(b.convolution(b.input(2, *image, channels[0]), channels[1]), activation)
    filtered = b.activation(b.depthwise(expanded, size, **fields), activation)
    projected = b.convolution(filtered, channels[2])
    y = b.add(projected, b.input(*projected.shape))
    return b.finish(y, *([expanded, filtered, projected] if keep_all else []))


@given(dtypes, geometries(), st.tuples(channel_counts, channel_counts, channel_counts), activations, seeds)
def test_expand_depthwise_project(dtype, geometry, channels, activation, seed):
    network = inverted_residual(dtype, seed, geometry, channels, activation, keep_all=False)
    check_against_reference(network, steps=CHAIN_STEPS)


@given(st.sampled_from(["int8", "uint8"]), geometries(), st.tuples(*[channel_counts] * 3), activations, seeds)
def test_fusion_changes_no_byte(dtype, geometry, channels, activation, seed):
    fused, apart = (
        inverted_residual(dtype, seed, geometry, channels, activation, keep_all=each) for each in (False, True)
    )
    inputs = [random_values(layer.output.info, np.random.default_rng(seed)) for layer in fused.inputs]
    np.testing.assert_array_equal(compile_network(fused)(inputs)[0], compile_network(apart)(inputs)[0])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("stride", [1, 2])
def test_a_chain_of_many_bands_is_one_step(dtype, stride):
    geometry = ((45, 70), (3, 3), {"stride_x": stride, "stride_y": stride, "padding": "same_upper"})
    network = inverted_residual(dtype, 0, geometry, (4, 40, 8), "relu6", keep_all=False)
    assert kernel_names(check_against_reference(network, steps=CHAIN_STEPS)) == ["separable"]


@given(dtypes, geometries(3), st.booleans(), seeds)
def test_inputs_and_outputs_may_be_parts_of_wider_tensors(dtype, geometry, depthwise, seed):
    (image, size, fields), b = geometry, Builder(dtype, seed)
    x = b.network.add(SliceDescriptor((0, 0, 0, 3), (-1, -1, -1, 12)), b.input(1, *image, 19))
    y = b.depthwise(x, size, **fields) if depthwise else b.convolution(x, 11, size, **fields)
    other = b.network.add_input(y.info)
    check_against_reference(b.finish(b.network.add(ConcatDescriptor(3), other, y)))


@pytest.mark.parametrize(("value", "weight"), [(-128, -128), (127, -128), (127, 127), (-128, 127)])
def test_extreme_bytes_do_not_saturate(value, weight):
    network = Network()
    x = network.add_input(TensorInfo((7, 64), "int8", Quantization(1.0)))
    weights = network.add_constant(np.full((64, 24), weight, np.int8), Quantization(1.0))
    result = TensorInfo(None, "int8", Quantization(64 * 128 * 128 / 100))
    network.add_output(network.add(FullyConnectedDescriptor(), x, weights, output_info=result))
    check_against_reference(network, [np.full((7, 64), value, np.int8)], steps=0)


def test_a_bias_beyond_32_bits_saturates():
    network = Network()
    x = network.add_input(TensorInfo((5, 40), "uint8", Quantization(2.0, 120)))
    weights = network.add_constant(np.arange(80, dtype=np.uint8).reshape(40, 2) * 3, Quantization(0.5, 120))
    bias = network.add_constant(np.int32([90, -90]), Quantization(1e9))
    network.add_output(network.add(FullyConnectedDescriptor(bias_enabled=True), x, weights, bias))
    check_against_reference(network, steps=0)


def test_sums_that_could_overflow_are_left_to_cpuref():
    b = Builder("uint8")
    assert "overflow" in CpuAcc().refusal(b.fully_connected(b.input(1, 70_000), 1, 70_000).layer)


@given(
    dtypes,
    batches,
    st.integers(1, 30),
    st.integers(1, 30),
    channel_counts,
    channel_counts,
    st.booleans(),
    st.sampled_from([2, 4]),
    seeds,
)
def test_winograd(dtype, batch, height, width, channels, columns, padded, size, seed):
    b = Builder(dtype, seed)
    x = b.input(batch, height + 2, width + 2, channels)
    y = b.convolution(x, columns, (3, 3), padding="same_upper" if padded else "explicit")
    network = b.finish(b.activation(b.add(y, b.input(*y.shape)), "relu"))
    with mock.patch.object(choice, "winograd_size", return_value=2 if dtype == "float16" else size):
        kernels = check_against_reference(network, steps=CHAIN_STEPS, FastMathEnabled=channels < FEWEST_CHANNELS)
        assert kernel_names(kernels) == ["winograd"]
        inputs = [random_values(layer.output.info, b.rng) for layer in network.inputs]
        transformed = compile_network(network, FastMathEnabled=True)(inputs)[0]
    if b.dtype.itemsize == 1:
        np.testing.assert_array_equal(transformed, compile_network(network, WinogradEnabled=False)(inputs)[0])


@pytest.mark.parametrize("channels", [64, 128, 2000])
def test_winograd_is_used_only_where_the_largest_sum_survives_it(channels):
    network = Network()
    x = network.add_input(TensorInfo((1, 16, 16, channels), "int8", Quantization(1.0, 127)))
    weights = network.add_constant(np.full((32, 3, 3, channels), 127, np.int8), Quantization(1.0))
    result = TensorInfo(None, "int8", Quantization(9 * channels * 255 * 127 / 100))
    network.add_output(network.add(Convolution2dDescriptor(data_layout="NHWC"), x, weights, output_info=result))
    check_against_reference(network, [np.full(x.shape, -128, np.int8)], steps=0)


@pytest.mark.parametrize(("enabled", "kernel"), [(True, "winograd"), (False, "convolution")])
def test_winograd_can_be_turned_off(enabled, kernel):
    b = Builder("float32")
    network = b.finish(b.convolution(b.input(1, 28, 28, 64), 64, (3, 3), padding="same_upper"))
    assert kernel_names(check_against_reference(network, WinogradEnabled=enabled)) == [kernel]


@given(geometries(3), st.sampled_from(["convolution", "depthwise", "transposed", "fully connected"]), seeds)
def test_int16_activations(geometry, kind, seed):
    (image, size, fields), b = geometry, Builder("int16", seed)
    x = b.input(1, image[0] + 8, image[1] + 8, 6)
    if kind == "depthwise":
        y = b.depthwise(x, size, **fields)
    elif kind == "fully connected":
        y = b.fully_connected(x, 7, 6)
    else:
        y = b.convolution(x, 5, size, transposed=kind == "transposed", **fields)
    check_against_reference(b.finish(b.activation(y, "relu")))


@given(geometries(3), st.tuples(*[st.sampled_from([3, 4, 12, 40])] * 3), seeds)
def test_fast_math_stays_close(geometry, channels, seed):
    network = inverted_residual("float32", seed, geometry, channels, "relu6", keep_all=seed % 2)
    check_against_reference(network, tolerance=0.02, FastMathEnabled=True)


@pytest.mark.parametrize("enabled", [False, True])
def test_bfloat16_needs_fast_math_and_the_instruction(enabled):
    b = Builder("float32")
    kernels = check_against_reference(
        b.finish(b.convolution(b.input(1, 5, 5, 12), 20)), tolerance=0.02 if enabled else None, FastMathEnabled=enabled
    )
    assert kernels == ["convolution_bf16" if enabled and "i8mm" in available_instruction_sets() else "convolution_f32"]


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
@pytest.mark.parametrize("depthwise", [False, True])
@pytest.mark.parametrize("gain", [1e-7, 1e-3, 50])
def test_huge_biases_and_scales(dtype, depthwise, gain):
    """Each breaks a bound that a short cut in requantisation relies on."""
    rng, network = np.random.default_rng(0), Network()
    x = network.add_input(TensorInfo((1, 9, 11, 80), dtype, Quantization(1.0, 3)))
    shape = (1, 3, 3, 80) if depthwise else (80, 1, 1, 80)
    weights = network.add_constant(rng.integers(-127, 128, shape, np.int8), Quantization(1.0))
    bias = network.add_constant(np.int32(rng.uniform(-1, 1, 80) * min(100 / gain, 2**31 - 1)), Quantization(1.0))
    kind = DepthwiseConvolution2dDescriptor if depthwise else Convolution2dDescriptor
    result = TensorInfo(None, dtype, Quantization(1 / gain, 101))
    network.add_output(network.add(kind(bias_enabled=True, data_layout="NHWC"), x, weights, bias, output_info=result))
    check_against_reference(network)


@given(
    st.sampled_from(["int8", "uint8"]), st.integers(1, 12), st.integers(1, 150), st.integers(0, 3), st.booleans(), seeds
)
def test_3x3_depthwise_on_bytes(dtype, width, channels, dilation, narrow, seed):
    b = Builder(dtype, seed, narrow=narrow)
    fields = {"dilation_x": dilation, "dilation_y": dilation} if dilation else {"stride_x": 2, "stride_y": 2}
    x = b.input(1, 5, width, channels)
    y = b.depthwise(
        b.activation(b.convolution(x, channels), "hard_swish") if seed % 2 else x, padding="same_upper", **fields
    )
    check_against_reference(b.finish(b.activation(y, "relu6" if seed % 3 else None)), steps=CHAIN_STEPS)


@pytest.mark.parametrize("dtype", ["float32", "int8", "uint8"])
@pytest.mark.parametrize(("size", "stride", "pad"), [(2, 2, 0), (4, 2, 1), (8, 4, 2), (3, 3, 0)])
def test_a_narrow_transposed_convolution_takes_a_step_for_each_row_phase(dtype, size, stride, pad):
    b = Builder(dtype)
    fields = {f"pad_{side}": pad for side in ("top", "bottom", "left", "right")}
    y = b.convolution(b.input(2, 5, 7, 6), 1, (size, size), transposed=True, stride_x=stride, stride_y=stride, **fields)
    network = b.finish(b.activation(b.add(y, b.input(*y.shape)), "relu"))
    assert len(kernel_names(check_against_reference(network, steps=CHAIN_STEPS))) == stride


@given(dtypes, channel_counts, channel_counts, st.integers(1, 9), st.integers(1, 3), st.integers(1, 3), st.booleans())
def test_a_long_row_is_cut_into_bands(dtype, channels, columns, size, stride, dilation, is_padded):
    builder = Builder(dtype)
    fields = {"stride_x": stride, "dilation_x": dilation} | ({"padding": "same_upper"} if is_padded else {})
    y = builder.convolution(builder.input(2, 1, 1300, channels), columns, (1, size), **fields)
    check_against_reference(builder.finish(builder.add(y, builder.input(*y.shape))))


def test_the_working_memory_of_a_long_row_does_not_grow_with_it():
    builder = Builder("float32")
    network = builder.finish(builder.convolution(builder.input(1, 1, 100_000, 32), 32, (1, 7), padding="same_upper"))
    assert compile_network(network).arena_bytes < 1 << 20
