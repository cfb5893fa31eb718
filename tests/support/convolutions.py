"""Builds networks of convolutions with random weights, scaled so that outputs use their whole range."""

import numpy as np
from hypothesis import strategies as st

from armnn_py.graph import Network, Quantization, TensorInfo
from armnn_py.layers import (
    ActivationDescriptor,
    AdditionDescriptor,
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    DepthwiseConvolution2dDescriptor,
    FullyConnectedDescriptor,
    PreluDescriptor,
    TransposeConvolution2dDescriptor,
)

dtypes = st.sampled_from(["float32", "float16", "int8", "uint8"])
channel_counts = st.one_of(st.integers(1, 9), st.sampled_from([16, 17, 24, 32, 40, 67]))
seeds = st.integers(0, 2**16)


class Builder:
    def __init__(self, dtype, seed=0, narrow=False):
        """`narrow` leaves -128 out of int8 weights, as converters do."""
        self.narrow = narrow
        self.network, self.dtype, self.rng = Network(), np.dtype(dtype), np.random.default_rng(seed)

    def info(self, shape=None):
        if self.dtype.kind == "f":
            return TensorInfo(shape, self.dtype)
        if self.dtype == np.int16:
            return TensorInfo(shape, self.dtype, Quantization(self.rng.uniform(1, 2) / 16000))
        zero_point = int(self.rng.integers(-60, 60)) + 128 * (self.dtype == np.uint8)
        return TensorInfo(shape, self.dtype, Quantization(self.rng.uniform(0.015, 0.03), zero_point))

    def input(self, *shape):
        return self.network.add_input(self.info(shape))

    def _parameters(self, x, shape, axis):
        """Weights and bias. uint8 weights have a zero point and int8 ones a scale per channel; both span all bytes."""
        columns, add = shape[axis], self.network.add_constant
        spread, bias = (columns / np.prod(shape)) ** 0.5, self.rng.uniform(-0.5, 0.5, columns)
        if self.dtype.kind == "f":
            return add((self.rng.standard_normal(shape) * spread).astype(self.dtype)), add(bias.astype(self.dtype))
        stored = self.rng.integers(0, 256, shape, np.uint8)
        if self.dtype == np.uint8:
            quantization = Quantization(spread / 74, int(self.rng.integers(100, 156)))
        else:
            stored = np.maximum(stored.view(np.int8), -128 + self.narrow)
            quantization = Quantization(self.rng.uniform(0.5, 1.5, columns) * spread / 74, 0, axis)
        sums = Quantization(quantization.scales * x.info.quantization.scale, 0, 0)
        return add(stored, quantization), add(np.rint(bias / sums.scales).astype(np.int32), sums)

    def _add(self, descriptor, x, shape, axis=0):
        return self.network.add(descriptor, x, *self._parameters(x, shape, axis), output_info=self.info())

    def convolution(self, x, columns, size=(1, 1), groups=1, transposed=False, **fields):
        kind = TransposeConvolution2dDescriptor if transposed else Convolution2dDescriptor
        descriptor = kind(bias_enabled=True, data_layout="NHWC", groups=groups, **fields)
        return self._add(descriptor, x, (columns, *size, x.shape[3] // groups))

    def depthwise(self, x, size=(3, 3), multiplier=1, **fields):
        descriptor = DepthwiseConvolution2dDescriptor(bias_enabled=True, data_layout="NHWC", **fields)
        return self._add(descriptor, x, (1, *size, x.shape[3] * multiplier), 3)

    def depthwise_volume(self, x, size, **fields):
        descriptor = Convolution3dDescriptor(bias_enabled=True, groups=x.shape[4], **fields)
        return self._add(descriptor, x, (*size, 1, x.shape[4]), 4)

    def fully_connected(self, x, columns, depth, transposed=True, **fields):
        descriptor = FullyConnectedDescriptor(bias_enabled=True, transpose_weight_matrix=transposed, **fields)
        return self._add(descriptor, x, (columns, depth) if transposed else (depth, columns), int(not transposed))

    def activation(self, x, function):
        if function is None:
            return x
        if function == "prelu":
            return self.prelu(x)
        if function == "relu6":
            return self.network.add(ActivationDescriptor("bounded_relu", 1.5, 0.0), x)
        return self.network.add(
            ActivationDescriptor(function), x, output_info=x.info if function == "relu" else self.info()
        )

    def prelu(self, x, shape=None):
        """With a slope for each channel, unless they have another `shape`."""
        info = self.info(x.shape[-1:] if shape is None else shape)
        slopes = self.rng.uniform(-1, 1, info.shape)
        stored = info.quantize(slopes) if info.quantization else slopes.astype(self.dtype)
        constant = self.network.add_constant(np.asarray(stored), info.quantization)
        return self.network.add(PreluDescriptor(), x, constant, output_info=self.info())

    def add(self, a, b):
        return self.network.add(AdditionDescriptor(), a, b, output_info=self.info())

    def finish(self, *outputs):
        for output in outputs:
            self.network.add_output(output)
        return self.network


@st.composite
def geometries(draw, largest=5):
    """An image's height and width, a window's size, and the descriptor fields that make the two fit."""
    square = draw(st.booleans())
    size, stride, dilation = (
        (each := draw(choices), each if square else draw(choices))
        for choices in (st.integers(1, largest), st.sampled_from([1, 1, 2, 2, 3]), st.sampled_from([1, 1, 1, 2]))
    )
    fields = {"stride_y": stride[0], "stride_x": stride[1], "dilation_y": dilation[0], "dilation_x": dilation[1]}
    image = [draw(st.integers(1, 21)) for _ in size]
    if draw(st.booleans()):
        return image, size, {**fields, "padding": "same_upper"}
    pads = {f"pad_{side}": draw(st.sampled_from([0, 0, 1, 4])) for side in ("top", "bottom", "left", "right")}
    return [each + (k - 1) * d for each, k, d in zip(image, size, dilation, strict=True)], size, {**fields, **pads}
