"""Functions of each element, and changes of type."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import run_reference
from tests.support.gpu import DTYPES, GPU, check, check_exactly, workload_of
from tests.support.tensors import like, one_layer, shapes, types

pytestmark = pytest.mark.usefixtures("device")

SPECIAL = [0.0, -0.0, 0.5, -0.5, 1, -1, 2, 2.5, -3, 3, 1e-6, -1e-6, 20, -20, 1e4, -1e4, np.inf, -np.inf, np.nan]
VALUES = np.float32([*SPECIAL, *np.random.default_rng(0).standard_normal(12)])


def on_floats(operations):
    return [each for each in operations if not each.startswith(("logical", "bitwise", "shift"))]


def check_each_value(descriptor, *inputs):
    network = one_layer(descriptor, *[ann.TensorInfo(x.shape) for x in inputs])
    (got,), (want,) = workload_of(network)(list(inputs)), run_reference(network, inputs)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-37)


@pytest.mark.parametrize("function", ann.ActivationFunction)
def test_each_activation(function):
    check_each_value(ann.ActivationDescriptor(function, 0.75, 0.25), VALUES)


@pytest.mark.parametrize("operation", on_floats(ann.UnaryOperation))
def test_each_unary_operation(operation):
    check_each_value(ann.ElementwiseUnaryDescriptor(operation), VALUES)


@pytest.mark.parametrize("operation", [*on_floats(ann.BinaryOperation), "prelu"])
def test_each_binary_operation(operation):
    descriptor = ann.PreluDescriptor() if operation == "prelu" else ann.ElementwiseBinaryDescriptor(operation)
    check_each_value(descriptor, VALUES[:, None], VALUES)


def test_roots_and_quotients_of_integers_are_exact():
    x = np.arange(1, 4097, dtype=np.float32)
    info = ann.TensorInfo(x.shape)
    np.testing.assert_array_equal(workload_of(one_layer(ann.ActivationDescriptor("sqrt"), info))([x * x])[0], x)
    quotient = workload_of(one_layer(ann.DivisionDescriptor(), info, info))
    np.testing.assert_array_equal(quotient([x * x[::-1], x[::-1]])[0], x)


def test_a_denormal_constant_keeps_its_meaning():
    network = one_layer(ann.MaximumDescriptor(), ann.TensorInfo((2,)), np.float32([1e-40]))
    check_exactly(network, [np.float32([0, 1])])


@pytest.mark.parametrize("dtype", DTYPES)
@given(st.data(), shapes(max_rank=6))
def test_broadcasting(dtype, data, shape):
    operands = []
    for _ in range(2):
        kept = [data.draw(st.sampled_from([size, size, 1])) for size in shape]
        operands.append(data.draw(types([dtype])).with_shape(kept[data.draw(st.integers(0, len(kept))) :]))
    check(one_layer(ann.AdditionDescriptor(), *operands, output=data.draw(like(operands[0]))))


@pytest.mark.parametrize("dtype", DTYPES)
@given(st.data(), shapes())
def test_an_activation_of_any_size(dtype, data, shape):
    info = data.draw(types([dtype])).with_shape(shape)
    check(one_layer(ann.ActivationDescriptor("bounded_relu", 1.0, -0.5), info, output=data.draw(like(info))))


@pytest.mark.parametrize(("source", "target"), [("float32", "int8"), ("float16", "uint8"), ("uint8", "int8")])
@given(st.data(), shapes())
def test_quantize(source, target, data, shape):
    info, output = data.draw(types([source])).with_shape(shape), data.draw(types([target]))
    check_exactly(one_layer(ann.QuantizeDescriptor(), info, output=output))


@pytest.mark.parametrize("rounding", ann.Rounding)
def test_quantize_rounds_ties_as_it_is_told_and_saturates(rounding):
    x = np.float32([*np.arange(-300, 300) * 1.5, *SPECIAL, 3e38])
    output = ann.TensorInfo(None, "int8", ann.Quantization(3.0, -5))
    check_exactly(one_layer(ann.QuantizeDescriptor(rounding), ann.TensorInfo(x.shape), output=output), [x])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "float16"])
@given(st.data(), shapes())
def test_dequantize_and_cast(dtype, data, shape):
    info = data.draw(types([dtype])).with_shape(shape)
    for descriptor in (ann.DequantizeDescriptor(), ann.CastDescriptor()):
        check_exactly(one_layer(descriptor, info, output=ann.TensorInfo(None)))


def test_narrowing_to_float16_rounds_to_even():
    x = np.float32([*VALUES, 2049, 2051, 65519, 65520, 6e-8])
    check_exactly(one_layer(ann.ConvertFp32ToFp16Descriptor(), ann.TensorInfo(x.shape)), [x])


def test_operations_on_bits_are_declined():
    info = ann.TensorInfo((2,), "uint8", ann.Quantization(1.0))
    unary = [one_layer(ann.ElementwiseUnaryDescriptor(each), info) for each in ("logical_not", "bitwise_not")]
    binary = [one_layer(ann.ElementwiseBinaryDescriptor(each), info, info) for each in ("bitwise_or", "shift_left")]
    for network in itertools.chain(unary, binary):
        assert "no kernel for" in GPU.refusal(network.outputs[0].inputs[0].layer)
