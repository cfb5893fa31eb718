import struct

import numpy as np
import pytest
from flatbuffers import flexbuffers

import armnn_py as ann
from armnn_py import Quantization
from tests.support.tflite import SAME, VALID, add_parameters
from tests.support.tflite_case import FLOAT, FLOAT_OR_8_BIT, QUANTISABLE, Case, differential


def window(case, **more):
    strides = {"stride_w": case.integer(1, 3), "stride_h": case.integer(1, 3)}
    return {"padding": case.choice(SAME, VALID), "activation": case.integer(0, 3), **strides, **more}


def dilated_window(case):
    return window(case, dilation_w=case.integer(1, 2), dilation_h=case.integer(1, 2))


def image(case, channels):
    return case.data([case.integer(1, 2), case.integer(7, 11), case.integer(7, 11), channels])


def parameters(case, x, shape, axis=0):
    weights = case.random.normal(0, np.sqrt(shape[axis] / np.prod(shape)), shape)
    bias = case.random.normal(0, 1, shape[axis])
    return add_parameters(case, weights, bias, case.dtype, case.quantizations[x], axis, per_channel=case.flag())


@differential(QUANTISABLE)
def test_convolution(case):
    groups, depth = case.choice(1, 1, 2, 3), case.integer(1, 9)
    x, shape = image(case, groups * depth), [groups * case.integer(1, 9), case.integer(1, 4), case.integer(1, 4), depth]
    case.operator("CONV_2D", [x, *parameters(case, x, shape)], case.result(), **dilated_window(case))


@differential(QUANTISABLE)
def test_depthwise_convolution(case):
    channels, multiplier = case.integer(1, 19), case.choice(1, 1, 2, 3)
    x, shape = image(case, channels), [1, case.integer(1, 4), case.integer(1, 4), channels * multiplier]
    inputs = [x, *parameters(case, x, shape, axis=3)]
    case.operator("DEPTHWISE_CONV_2D", inputs, case.result(), depth_multiplier=multiplier, **dilated_window(case))


@differential(QUANTISABLE)
def test_transpose_convolution(case):
    options, size, shape = window(case), [case.integer(5, 12), case.integer(5, 12)], case.shape(4, 4, largest=4)
    sides = zip(size, shape[1:3], (options["stride_h"], options["stride_w"]), strict=True)
    small = [-(-(side - (taps - 1) * (options["padding"] == VALID)) // stride) for side, taps, stride in sides]
    x = case.data([2, *small, shape[3]])
    weights, bias = parameters(case, x, shape)
    inputs = [case.operand([2, *size, shape[0]]), weights, x, bias][: case.integer(3, 4)]
    case.operator("TRANSPOSE_CONV", inputs, case.result(), version=4, **options)


@differential(FLOAT)
def test_mediapipe_transpose_convolution(case):
    case.kernels, (height, width, depth, filters) = "AUTO", case.shape(4, 4)
    x, output = case.data([1, height, width, depth]), case.tensor([1, 2 * height, 2 * width, filters])
    inputs = [x, *parameters(case, x, [filters, 2, 2, depth])]
    case.operator("Convolution2DTransposeBias", inputs, [output], custom=struct.pack("<3i", 1, 2, 2))


@differential(FLOAT)
def test_convolution_3d(case):
    shape = case.shape(5, 5, largest=3)
    x, options = case.data([1, 5, 6, 7, shape[3]]), dilated_window(case)
    options |= {"stride_d": case.integer(1, 2), "dilation_d": case.integer(1, 2)}
    case.operator("CONV_3D", [x, *parameters(case, x, shape, axis=4)], **options)


@differential(FLOAT)
def test_transpose_convolution_3d(case):
    options = dilated_window(case) | {"stride_d": case.integer(1, 3), "dilation_d": case.integer(1, 2)}
    size, shape = [case.integer(5, 9) for _ in "dhw"], case.shape(5, 5, largest=3)
    small = [
        -(
            -(side - (taps - 1) * options[f"dilation_{axis}"] * (options["padding"] == VALID))
            // options[f"stride_{axis}"]
        )
        for side, taps, axis in zip(size, shape, "dhw", strict=False)
    ]
    x = case.data([2, *small, shape[4]])
    weights, bias = parameters(case, x, shape, axis=3)
    inputs = [case.operand([2, *size, shape[3]]), weights, x, bias][: case.integer(3, 4)]
    case.operator("CONV_3D_TRANSPOSE", inputs, case.result(), **options)


def pool(case, name):
    options = window(case, filter_w=case.integer(1, 5), filter_h=case.integer(1, 5))
    case.operator(name, [image(case, case.integer(1, 20))], **options)


test_pooling = differential(QUANTISABLE, "MAX_POOL_2D", "AVERAGE_POOL_2D")(pool)
test_l2_pooling = differential(FLOAT, "L2_POOL_2D")(pool)


@differential(QUANTISABLE)
def test_fully_connected(case):
    x = case.data([*case.shape(1, 3), depth := case.integer(1, 40)])
    weights, bias = parameters(case, x, [case.integer(1, 20), depth])
    options = {"activation": case.integer(0, 3), "keep_num_dims": case.flag()}
    case.operator("FULLY_CONNECTED", [x, weights, case.choice(bias, -1)], case.result(), **options)


@differential(("uint8",))
def test_fully_connected_into_16_bits(case):
    x = case.data([case.integer(1, 9), depth := case.integer(1, 40)])
    inputs = [x, *parameters(case, x, [case.integer(1, 20), depth])]
    case.operator("FULLY_CONNECTED", inputs, case.result(dtype="int16"), activation=case.integer(0, 3))


@pytest.mark.parametrize("backends", [["CpuRef"], ["CpuAcc"]])
def test_fully_connected_from_int8_into_16_bits(backends):
    """LiteRT 2.4 gives only zeros or saturated values for this."""
    case, scales = Case("int8", 0), np.float32([0.002, 0.001, 0.003])
    x, weights = (case.random.integers(-127, 128, shape, np.int8) for shape in ((5, 30), (3, 30)))
    inputs = [case.given(x, Quantization(0.02, -7)), case.constant(weights, Quantization(scales, 0, 0))]
    inputs.append(case.constant(np.int32([900, -50, 0]), Quantization(0.02 * scales, 0, 0)))
    output = case.operator("FULLY_CONNECTED", inputs, [case.tensor(dtype="int16", quantization=Quantization(4e-4))])
    expected = ((x + 7.0) @ weights.T + [900, -50, 0]) * 0.02 * scales / 4e-4
    np.testing.assert_allclose(ann.load(case.finish(output), backends=backends).run(x)[0], expected, atol=0.6)


@differential(("int8", "uint8"))
def test_hybrid_weights(case):
    """LiteRT quantises the input as it runs, where we compute in floats. Old files typed signed weights as uint8."""
    rows, (columns, depth) = case.integer(1, 3), case.choice((6, 30), (case.integer(90, 140), case.integer(200, 300)))
    stored = case.random.integers(-127, 128, (columns, depth)).astype(np.int8).view(case.dtype)
    case.dtype, case.tolerance = "float32", 2e-2
    weights, bias = case.constant(stored, Quantization(0.01)), case.constant(np.ones(columns, np.float32))
    case.operator("FULLY_CONNECTED", [case.data([rows, depth]), weights, bias])


@differential(FLOAT_OR_8_BIT[:2])
def test_batch_matmul(case):
    (rows, depth, columns), batch, adj_x, adj_y = case.shape(3, 3, 9), case.shape(0, 2), case.flag(), case.flag()
    x = case.data(batch + [rows, depth][:: -1 if adj_x else 1], -1, 1)
    shape = [case.choice(1, size) for size in batch[case.integer(0, 2) :]] + [depth, columns][:: -1 if adj_y else 1]
    y = parameters(case, x, shape)[0] if case.dtype == "float32" and case.flag() else case.data(shape, -1, 1)
    case.operator("BATCH_MATMUL", [x, y], case.result(), adj_x=adj_x, adj_y=adj_y)


@pytest.mark.parametrize(("name", "combine"), [("MaxPool3D", np.max), ("AveragePool3D", np.mean)])
def test_pooling_3d(name, combine):
    case, window = Case("float32", 0), [1, 2, 3, 4, 1]
    options = {"data_format": "NDHWC", "ksize": window, "strides": window, "padding": "VALID"}
    model = case.finish(case.operator(name, [case.data([1, 4, 6, 8, 2])], custom=bytes(flexbuffers.Dumps(options))))
    expected = combine(case.arrays[0].reshape(1, 2, 2, 2, 3, 2, 4, 2), (2, 4, 6))
    np.testing.assert_allclose(ann.load(model).run(case.arrays)[0], expected, atol=1e-6)
