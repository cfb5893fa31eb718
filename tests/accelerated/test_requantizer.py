"""Each short cut in 8-bit convolutions must give the very bytes of the plain formula."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.graph import Network, Quantization, TensorInfo
from armnn_py.layers import Convolution2dDescriptor, DepthwiseConvolution2dDescriptor
from tests.support.accelerated import compile_network, guarded
from tests.support.convolutions import seeds

# Powers of two make halves, and the large ones make results that 16 bits do not hold.
multipliers = st.sampled_from([2.0**-9, 2.0**-4, 0.5, 0.000713, 0.0191, 0.37, 29.3])
zero_points = st.sampled_from([-128, -128, -127, 0, 5])
weight_zero_points = st.sampled_from([None, None, 0, 1, 97, 128, 200, 255])
channel_counts = st.sampled_from([8, 16, 24, 61, 64, 72, 130])


def check(kind, image_shape, weight_shape, stride, multiplier, zero_point, weight_zero_point, seed):
    rng = np.random.default_rng(seed)
    is_depthwise = kind is DepthwiseConvolution2dDescriptor
    columns = weight_shape[3 if is_depthwise else 0]
    image = rng.integers(-128, 128, image_shape, np.int8)
    if weight_zero_point is None:
        weights, weight_zero_point = rng.integers(-127 - seed % 2, 128, weight_shape, np.int8), 0
    else:  # as in trained filters, few lie far from the zero point
        weights = rng.normal(weight_zero_point, 45, weight_shape).clip(0, 255).astype(np.uint8)
    bias = np.int32(rng.normal(0, 30 / multiplier, columns))

    network = Network()
    x = network.add_input(TensorInfo(image_shape, "int8", Quantization(multiplier, -7)))
    constants = (
        network.add_constant(weights, Quantization(1.0, weight_zero_point)),
        network.add_constant(bias, Quantization(multiplier)),
    )
    descriptor = kind(bias_enabled=True, data_layout="NHWC", stride_x=stride, stride_y=stride)
    result = TensorInfo(None, "int8", Quantization(1.0, zero_point))
    network.add_output(network.add(descriptor, x, *constants, output_info=result))

    windows = sliding_window_view(np.int64(image) + 7, weight_shape[1:3], (1, 2))[:, ::stride, ::stride]
    formula = "nyxchw,ohwc->nyxc" if is_depthwise else "nyxchw,ohwc->nyxo"
    sums = np.einsum(formula, windows, np.int64(weights) - weight_zero_point) + bias
    expected = (np.rint(np.float32(sums) * np.float32(multiplier)) + zero_point).clip(-128, 127).astype(np.int8)
    for isa in available_instruction_sets():
        got = guarded(np.zeros_like(expected))
        compile_network(network, isa)([guarded(image)], [got])
        np.testing.assert_array_equal(got, expected, isa)


@settings(max_examples=30)
@given(
    st.sampled_from([3, 3, 5]),
    st.integers(1, 2),
    st.tuples(st.integers(5, 14), st.integers(5, 14), channel_counts),
    multipliers,
    zero_points,
    weight_zero_points,
    seeds,
)
@example(3, 1, (4, 250, 24), 2.0**-9, -128, None, 0)
@example(3, 2, (99, 13, 72), 2.0**-9, -128, 97, 0)
def test_depthwise(size, stride, shape, multiplier, zero_point, weight_zero_point, seed):
    shapes = (1, *shape), (1, size, size, shape[2])
    check(DepthwiseConvolution2dDescriptor, *shapes, stride, multiplier, zero_point, weight_zero_point, seed)


@settings(max_examples=30)
@given(
    st.sampled_from([(1, 1), (1, 3), (1, 7), (3, 10)]),
    st.sampled_from([4, 24, 40, 300]),
    channel_counts,
    multipliers,
    zero_points,
    weight_zero_points,
    seeds,
)
@example((1, 7), 24, 64, 2.0**-9, -128, None, 0)
@example((1, 1), 40, 260, 2.0**-9, 5, 97, 0)
def test_product(sizes, depth, columns, multiplier, zero_point, weight_zero_point, seed):
    window, side = sizes
    shapes = (1, side, side, depth), (columns, window, window, depth)
    check(Convolution2dDescriptor, *shapes, 1, multiplier, zero_point, weight_zero_point, seed)
