"""Element-wise operators against ONNX Runtime, with drawn shapes, types and attributes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.onnx import Fed, check, codes, floats
from tests.support.tensors import shapes

ANYWHERE = "Abs Ceil Cos Erf Exp Floor HardSwish Mish Neg Relu Round Sigmoid Sign Sin Softplus Softsign Tanh"
few = settings(max_examples=max(settings().max_examples // 5, 1))  # for each of many operators
slopes = st.sampled_from([0.125, 0.5, 1.5])


@st.composite
def broadcasting(draw, count):
    shape = draw(shapes())
    parts = [[draw(st.sampled_from([size, size, 1])) for size in shape] for _ in range(count)]
    return [part[draw(st.integers(0, 1)) :] for part in parts]


def numbers(dtype, shape, seed):
    return floats(*shape, seed=seed) if dtype == "float32" else codes(dtype, *shape, seed=seed, limit=4)


@pytest.mark.parametrize("operator", [*ANYWHERE.split(), "Log", "Reciprocal", "Sqrt"])
@few
@given(shapes())
def test_functions(operator, shape):
    x = floats(*shape) * 3
    check(operator, Fed(x if operator in ANYWHERE.split() else np.abs(x) + 0.01))


@pytest.mark.parametrize("operator", ["Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu"])
@few
@given(shapes(), slopes)
def test_functions_with_a_slope(operator, shape, alpha):
    check(operator, Fed(floats(*shape) * 3), alpha=alpha)


@pytest.mark.parametrize(
    "operator", ["Add", "Sub", "Mul", "Div", "Max", "Min", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
)
@few
@given(broadcasting(2), st.sampled_from(["float32", "int32", "int64"]), st.booleans())
def test_pairs(operator, pair, dtype, is_fed):
    a, b = (numbers(dtype, shape, seed) for seed, shape in enumerate(pair))
    b = np.where(b == 0, 3, b).astype(dtype)
    check(operator, Fed(a), Fed(b) if is_fed else b)


@given(shapes(), st.sampled_from([-2, -0.5, 0.5, 1.7, 2, 3]))
def test_power(shape, exponent):
    check("Pow", Fed(np.abs(floats(*shape)) + 0.1), np.float32(exponent))


@given(broadcasting(3), st.sampled_from(["float32", "int32", "int64"]))
def test_where(triple, dtype):
    check("Where", Fed(floats(*triple[0]) > 0), *(Fed(numbers(dtype, triple[seed], seed)) for seed in (1, 2)))


@given(
    shapes(),
    st.sampled_from(["float32", "int32", "int64"]),
    st.sampled_from(["?", "i1", "u1", "i2", "i4", "i8", "f2", "f4"]),
)
def test_cast(shape, source, target):
    onnx = pytest.importorskip("onnx")
    x = np.abs(floats(*shape) * 20).clip(0, 127).astype(source)
    check("Cast", Fed(x), to=onnx.helper.np_dtype_to_tensor_dtype(np.dtype(target)))
