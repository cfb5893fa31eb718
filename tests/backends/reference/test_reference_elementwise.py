import math

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import TensorInfo
from tests.support.layers import floats, quantized, quantized_type, refusal, run_layer


def logistic(x):
    return 1 / (1 + math.exp(-x))


ACTIVATIONS = {
    "sigmoid": logistic,
    "tanh": lambda x: 1.5 * math.tanh(0.25 * x),
    "linear": lambda x: 1.5 * x + 0.25,
    "relu": lambda x: max(x, 0),
    "bounded_relu": lambda x: min(1.5, max(0.25, x)),
    "soft_relu": lambda x: math.log1p(math.exp(x)),
    "leaky_relu": lambda x: x if x > 0 else 1.5 * x,
    "abs": abs,
    "sqrt": lambda x: math.sqrt(x) if x >= 0 else math.nan,
    "square": lambda x: x * x,
    "elu": lambda x: x if x > 0 else 1.5 * math.expm1(x),
    "hard_swish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "gelu_tanh": lambda x: x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
    "hard_sigmoid": lambda x: min(1, max(0, 1.5 * x + 0.25)),
    "swish": lambda x: x * logistic(x),
    "soft_sign": lambda x: x / (1 + abs(x)),
    "thresholded_relu": lambda x: x if x > 1.5 else 0,
}


@pytest.mark.parametrize("function", L.ActivationFunction)
def test_activations_follow_their_formulas_from_tiny_to_huge(function):
    values = [-200, -4, -0.5, -1e-6, 0, 1e-6, 0.375, 2, 200]
    result = run_layer(L.ActivationDescriptor(function, 1.5, 0.25), floats(values))
    np.testing.assert_allclose(result, [ACTIVATIONS[function](x) for x in values], rtol=1e-5, atol=1e-30)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("div", [3, -3, -3, 3]),
        ("floor_div", [3, -4, -4, 3]),
        ("floor_mod", [1, 1, -1, -1]),
        ("truncate_mod", [1, -1, 1, -1]),
        ("sq_diff", [25, 81, 81, 25]),
        ("power", [49, 49, 0, 0]),
    ],
)
def test_integer_arithmetic_in_each_quadrant(operation, expected):
    a, b = np.int32([7, -7, 7, -7]), np.int32([2, 2, -2, -2])
    assert run_layer(L.ElementwiseBinaryDescriptor(operation), a, b).tolist() == expected


def test_large_integers_stay_exact():
    large = 2**62 + 1
    assert run_layer(L.AdditionDescriptor(), np.int64(large), np.int64(2)) == large + 2
    assert run_layer(L.DivisionDescriptor(), np.uint64(2**64 - 1), np.uint64(3)) == (2**64 - 1) // 3
    assert run_layer(L.ComparisonDescriptor("greater"), np.int64(large), np.int64(large - 1))
    assert run_layer(L.FloorDescriptor(), np.int64(large)) == large
    clip = L.ActivationDescriptor("bounded_relu", large, -math.inf)
    assert run_layer(clip, np.int64([large - 2, large + 2, -large])).tolist() == [large - 2, large, -large]


@pytest.mark.parametrize("operation", ["div", "floor_div", "floor_mod", "truncate_mod"])
def test_dividing_an_integer_by_zero_names_the_layer(operation):
    with pytest.raises(InvalidArgumentError, match=r"'under test'.*divided by zero"):
        run_layer(L.ElementwiseBinaryDescriptor(operation), np.int32([1, 2]), np.int32([1, 0]))


def test_quantised_operands_have_their_own_scales_and_the_sum_saturates():
    a, b = quantized([12, 13, 255], "u1", 0.5, 10), quantized([-1], "i1", 2, -2)
    assert run_layer(L.AdditionDescriptor(), a, b, output=quantized_type("i1", 1, 5)).tolist() == [8, 9, 127]
    assert run_layer(L.ComparisonDescriptor("less"), a, b).tolist() == [True, True, False]


def test_float16_is_computed_in_float32_and_rounded_once():
    assert run_layer(L.ActivationDescriptor("linear", 4, -240000), np.float16([60000])).tolist() == [0]


def test_booleans_invert_and_combine():
    a, b = np.array([[True], [False]]), np.array([True, False])
    assert run_layer(L.ElementwiseUnaryDescriptor("bitwise_not"), b).tolist() == [False, True]
    assert run_layer(L.LogicalBinaryDescriptor("logical_or"), a, b).tolist() == [[True, True], [True, False]]
    assert run_layer(L.SelectDescriptor(), a, np.int8([1, 2]), np.int8(9)).tolist() == [[1, 2], [9, 9]]


def test_prelu_broadcasts_its_slopes():
    assert run_layer(L.PreluDescriptor(), floats([[-2, -2], [3, -4]]), floats([0.5, -1])).tolist() == [[-1, 2], [3, 4]]


def test_the_magnitude_of_a_complex_number_can_be_declared_real():
    assert run_layer(L.ElementwiseUnaryDescriptor("abs"), np.complex64([3 + 4j]), output=TensorInfo(None)) == [5]


def test_undefined_combinations_are_refused():
    assert "plain integers" in refusal(L.ElementwiseBinaryDescriptor("shift_left"), floats(1), floats(1))
    assert "complex" in refusal(L.MaximumDescriptor(), np.complex64(1), np.complex64(1))
    assert "quantisation" in refusal(L.QuantizeDescriptor(), floats(1))


@pytest.mark.parametrize(("rounding", "expected"), [("half_away_from_zero", [2, 4, -2]), ("half_to_even", [1, 3, -1])])
def test_quantize_rounds_halves_as_told(rounding, expected):
    result = run_layer(L.QuantizeDescriptor(rounding), floats([1, 5, -5]), output=quantized_type("i1", 2, 1))
    assert result.tolist() == expected


@pytest.mark.parametrize(
    ("values", "saturate", "dtype", "expected"),
    [
        (floats([1.5, -1.5, 300, np.nan]), True, "i1", [2, -2, 127, 0]),
        (floats([1.5, -1.5, 300]), False, "i1", [1, -1, 44]),
        (floats([1.9, -1.9, 1e20, -1e20]), True, "i4", [1, -1, 2**31 - 1, -(2**31)]),
        (np.int32([-1, 256]), True, "u1", [0, 255]),
        (np.int32([-1, 256]), False, "u1", [255, 0]),
        (np.int64([2**30 + 1]), True, "i4", [2**30 + 1]),
        (floats([0, 0.25]), True, "?", [False, True]),
        (quantized([7], "u1", 0.5, 3), True, "f4", [7]),
    ],
)
def test_cast(values, saturate, dtype, expected):
    assert run_layer(L.CastDescriptor(saturate), values, output=TensorInfo(None, dtype)).tolist() == expected


def test_fake_quantization_gives_codes():
    assert run_layer(L.FakeQuantizationDescriptor(-10, 10), floats([-10, -5, 0, 5, 11])).tolist() == [
        0,
        63,
        127,
        191,
        255,
    ]
