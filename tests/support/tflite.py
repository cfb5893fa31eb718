"""TFLite files for tests, built with our own writer. Nothing here needs LiteRT."""

import numpy as np

from armnn_py.formats.tflite.schema import SAME, VALID
from armnn_py.graph import Quantization, TensorInfo
from scripts.tflite_builder import ModelBuilder

NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)


def quantization_for(dtype, low, high):
    """Spreads [low, high] over an 8-bit type, or symmetrically over int16. None for other types."""
    if dtype == "int16":
        return Quantization(max(-low, high) / 32767)
    if dtype not in ("int8", "uint8"):
        return None
    scale = (high - low) / 255
    return Quantization(scale, np.iinfo(dtype).min + round(-low / scale))


def add_parameters(builder, weights, bias, dtype, input_quantization, channel_axis=0, per_channel=True):
    """Adds real weights and a bias as the converter stores them for activations of `dtype`."""
    if dtype == "float32":
        return [builder.constant(np.float32(weights)), builder.constant(np.float32(bias))]
    if dtype == "uint8":
        quantization = quantization_for(dtype, min(weights.min(), 0), max(weights.max(), 0))
    else:
        others = tuple(axis for axis in range(weights.ndim) if axis != channel_axis or not per_channel)
        quantization = Quantization(np.abs(weights).max(others) / 127, 0, channel_axis)
    bias_quantization = Quantization(quantization.scales * input_quantization.scales, 0, 0)
    types = ("uint8" if dtype == "uint8" else "int8", "int64" if dtype == "int16" else "int32")
    return [
        builder.constant(TensorInfo(None, stored, scales).quantize(values), scales)
        for values, stored, scales in zip((weights, bias), types, (quantization, bias_quantization), strict=True)
    ]


def mobilenet(dtype="float32", *, size=32, classes=10, batch=1, seed=0):
    """A small classifier of MobileNet v2's form, with seeded weights, for [batch, size, size, 3] in [-1, 1].

    `dtype` is float32, int8 (per channel) or uint8. `batch` and `size` may be -1. The input is "image", the
    output "scores", and the signature "serving_default" has the same names.
    """
    builder, random = ModelBuilder(), np.random.default_rng(seed)
    ranges = {}

    def tensor(low, high, **fields):
        index = builder.tensor(dtype=dtype, quantization=quantization_for(dtype, low, high), **fields)
        ranges[index] = quantization_for(dtype, low, high)
        return index

    def weighted(name, x, shape, activation, gain=1.2, **options):
        axis = 3 if name == "DEPTHWISE_CONV_2D" else 0
        weights = random.normal(0, gain * np.sqrt(shape[axis] / np.prod(shape)), shape)
        bias = random.normal(0.1, 0.1, shape[axis])
        parameters = add_parameters(builder, weights, bias, dtype, ranges[x], axis, per_channel=len(shape) == 4)
        output = tensor(0, 6) if activation else tensor(-6, 6)
        return builder.operator(name, [x, *parameters], [output], activation=activation, **options)

    def window(stride):
        return {"padding": SAME, "stride_w": stride, "stride_h": stride}

    image = tensor(-1, 1, shape=(batch, size, size, 3), name="image")
    builder.graph["inputs"].append(image)
    x, channels = weighted("CONV_2D", image, (8, 3, 3, 3), RELU6, **window(2)), 8
    for wide, narrow, stride in ((24, 8, 1), (24, 16, 2), (40, 16, 1)):
        y = weighted("CONV_2D", x, (wide, 1, 1, channels), RELU6, **window(1))
        y = weighted("DEPTHWISE_CONV_2D", y, (1, 3, 3, wide), RELU6, depth_multiplier=1, **window(stride))
        y = weighted("CONV_2D", y, (narrow, 1, 1, wide), NONE, gain=0.8, **window(1))
        x, channels = builder.operator("ADD", [x, y], [tensor(-7, 7)]) if stride == 1 else y, narrow
    x = weighted("CONV_2D", x, (32, 1, 1, channels), RELU6, padding=VALID, stride_w=1, stride_h=1)
    x = builder.operator("MEAN", [x, builder.constant([1, 2])], [tensor(0, 4)])
    x = weighted("FULLY_CONNECTED", x, (classes, 32), NONE)
    scores = builder.operator("SOFTMAX", [x], [tensor(0, 255 / 256, shape=(batch, classes), name="scores")], beta=1.0)
    builder.signature("serving_default", {"image": image}, {"scores": scores})
    return builder.finish(scores)


def random_input(info, seed=0):
    """Seeded values for an input with `.shape` and `.dtype`: [-1, 1] for floats, else the type's range."""
    random, shape = np.random.default_rng(seed), [abs(size) for size in info.shape]
    if np.dtype(info.dtype).kind == "f":
        return random.uniform(-1, 1, shape).astype(info.dtype)
    return random.integers(np.iinfo(info.dtype).min, np.iinfo(info.dtype).max, shape, info.dtype, endpoint=True)
