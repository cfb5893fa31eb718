import numpy as np

from armnn_py import Quantization
from tests.support.tflite_case import FLOAT, FLOAT_OR_8_BIT, QUANTISABLE, differential


def pair(case, low=-3, high=3, *, alike=False):
    """Two inputs whose shapes broadcast."""
    shape = case.shape()
    shapes = [[case.choice(1, size, size) for size in shape[case.choice(0, 0, 1, 4) :]] for _ in range(2)]
    first = case.data(shapes[0], low, high)
    return [first, case.data(shapes[1], low, high, like=first if alike else None)]


@differential(FLOAT, "CEIL", "COS", "ELU", "FLOOR", "NEG", "ROUND", "SIGN", "SIN", "SQUARE", "ZEROS_LIKE")
def test_float_function(case, name):
    case.operator(name, [case.data(case.shape())])


@differential(FLOAT_OR_8_BIT, "RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH", "LEAKY_RELU", "GELU")
def test_activation(case, name):
    options = {"LEAKY_RELU": {"alpha": case.random.uniform(0, 1)}, "GELU": {"approximate": case.flag()}}
    case.operator(name, [case.data(case.shape(), -5, 7)], case.result(-5, 7), **options.get(name, {}))


@differential(QUANTISABLE, "LOGISTIC", "TANH")
def test_bounded_activation(case, name):
    fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}[name]
    scales = {"int8": fixed, "uint8": (fixed[0], fixed[1] + 128), "int16": (1 / 32768, 0)}.get(case.dtype)
    case.steps *= 8 if case.dtype == "int16" else 1  # LiteRT interpolates in a table
    case.operator(name, [case.data(case.shape())], [case.tensor((), case.dtype, scales and Quantization(*scales))])


@differential(("float32", "int8"), "ABS", "EXP", "LOG", "RSQRT", "SQRT")
def test_function_of_positive_values(case, name):
    case.operator(name, [case.data(case.shape(), -2 if name in ("ABS", "EXP") else 0.3, 2)], case.result(-2, 8))


@differential((*FLOAT_OR_8_BIT, "int32"), "ADD", "SUB", "MUL")
def test_arithmetic(case, name):
    case.operator(name, pair(case), case.result(-6, 6), activation=case.integer(0, 3))


@differential(("float32", "int32"), "DIV", "FLOOR_DIV", "FLOOR_MOD")
def test_division(case, name):
    shape = case.shape()
    divisor = case.random.uniform(1, 9, shape[1:]) * case.random.choice([-1, 1], shape[1:])
    case.operator(name, [case.data(shape, -50, 50), case.given(np.asarray(divisor).astype(case.dtype))])


@differential((*FLOAT_OR_8_BIT, "int32"), "MAXIMUM", "MINIMUM")
def test_extreme(case, name):
    case.operator(name, pair(case, alike=True))


@differential(("float32", "int8"), "SQUARED_DIFFERENCE", "PRELU")
def test_other_binary(case, name):
    x = case.data(shape := case.shape())
    case.operator(name, [x, case.data(shape[case.integer(0, len(shape) - 1) :], -1, 1)], case.result(-3, 12))


@differential(("float32", "int32"))
def test_power(case):
    case.operator("POW", pair(case, 1, 4))


@differential(FLOAT, "ATAN2", "ADD_N")
def test_same_shapes(case, name):
    shape = case.shape()
    case.operator(name, [case.data(shape) for _ in range(2 if name == "ATAN2" else case.integer(2, 5))])


@differential(("int32",), "BITWISE_XOR", "RIGHT_SHIFT")
def test_bits(case, name):
    case.operator(name, [case.data(shape := case.shape(), -999, 999), case.data(shape, 0, 9)])


@differential(("float32", "int8", "int32"), "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
def test_comparison(case, name):
    case.steps = 0
    case.operator(name, pair(case, alike=True), case.result(dtype="bool"))


@differential(("bool",), "LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT")
def test_logic(case, name):
    case.operator(name, [case.data(case.shape())] if name == "LOGICAL_NOT" else pair(case))


@differential(("float32", "int8", "int32"), "SELECT", "SELECT_V2")
def test_select(case, name):
    x = case.data(shape := [*case.shape(0, 3), 2])  # for a single element LiteRT keeps the file's shape
    condition = case.data(case.choice(shape, shape[:1] if name == "SELECT" else shape[-1:]), dtype="bool")
    case.operator(name, [condition, x, case.data(shape, like=x)], case.like(x))


@differential(("int8", "uint8", "int16"))
def test_quantize(case):
    source = case.choice("float32", "int8", "uint8" if case.dtype != "int16" else "int16")
    case.operator("QUANTIZE", [case.data(case.shape(), -4, 4, source)], case.result())


@differential(("int8", "uint8", "int16", "float16"))
def test_dequantize(case):
    case.operator("DEQUANTIZE", [case.data(case.shape())], case.result(dtype="float32"))


@differential(("float32", "int32", "int64", "uint8", "bool"))
def test_cast(case):
    case.steps, target = 0, case.choice("float32", "int32", "int64", "uint8", "int16", "bool")
    case.operator("CAST", [case.data(case.shape(), 0, 99)], [case.tensor(dtype=target)])


@differential(("float32", "float16", "float64"), "int8", "uint8", "int16", "uint16", "int32", "uint32")
def test_cast_from_float_saturates(case, target):
    values = np.array([-np.inf, -6e4, -200.7, -1.5, 2.7, 127.9, 256.2, 4e4, np.inf], case.dtype)
    case.operator("CAST", [case.given(values)], [case.tensor(dtype=target)])
