"""Operators large enough for the kernels that small ones never reach, against ONNX Runtime."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.onnx import Fed, check, codes, floats

few = settings(max_examples=max(settings().max_examples // 8, 1))
sides, channels = st.integers(24, 33), st.integers(32, 50)


@few
@given(sides, sides, channels, channels, st.integers(0, 1))
def test_convolution_that_suits_winograd(height, width, depth, filters, pad):
    check("Conv", Fed(floats(1, depth, height, width)), floats(filters, depth, 3, 3), floats(filters), pads=[pad] * 4)


@few
@given(sides, channels, channels, st.integers(-20, 20))
def test_8_bit_convolution_that_suits_winograd(side, depth, filters, zero_point):
    x = Fed(codes(np.int8, 1, depth, side, side)), np.float32(0.05), np.int8(zero_point)
    weights = codes(np.int8, filters, depth, 3, 3, limit=7), np.float32(0.1), np.int8(0)
    check("QLinearConv", *x, *weights, np.float32(1), np.int8(-zero_point), pads=[1] * 4, steps=1)


@few
@given(st.integers(128, 140), st.sampled_from([512, 768]), st.sampled_from([512, 640]))
def test_large_product(rows, depth, columns):
    check("MatMul", Fed(floats(rows, depth)), floats(depth, columns))
