"""Arithmetic, logic, activations and casts."""

from __future__ import annotations

import functools
import math
from typing import Final, Literal, TypeAlias

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.graph import TensorInfo
from armnn_py.layers.conversion import CastDescriptor, DequantizeDescriptor
from armnn_py.layers.elementwise import (
    ActivationFunction,
    BinaryOperation,
    ComparisonOperation,
    LogicalBinaryDescriptor,
    LogicalBinaryOperation,
    PreluDescriptor,
    UnaryOperation,
)
from armnn_py.layers.shapes import require

Approximation: TypeAlias = Literal["none", "tanh"]
Float8Rounding: TypeAlias = Literal["up", "down", "nearest"]

_NAMED_ALIKE: Final = (
    *("Abs", "Ceil", "Floor", "Round", "Sign", "Neg", "Reciprocal", "Exp", "Log", "Log1p", "Expm1", "Sqrt", "Erf"),
    *("Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"),
)
_UNARY: Final = {
    **{name: UnaryOperation(name.lower()) for name in _NAMED_ALIKE},
    "Not": UnaryOperation.LOGICAL_NOT,
    "BitwiseNot": UnaryOperation.BITWISE_NOT,
}
_BINARY: Final = {
    "Add": BinaryOperation.ADD,
    "Sub": BinaryOperation.SUB,
    "Mul": BinaryOperation.MUL,
    "Div": BinaryOperation.DIV,
    "BitwiseAnd": BinaryOperation.BITWISE_AND,
    "BitwiseOr": BinaryOperation.BITWISE_OR,
    "BitwiseXor": BinaryOperation.BITWISE_XOR,
}
_VARIADIC: Final = {"Max": BinaryOperation.MAXIMUM, "Min": BinaryOperation.MINIMUM}
_COMPARISONS: Final = {
    "Equal": ComparisonOperation.EQUAL,
    "Greater": ComparisonOperation.GREATER,
    "GreaterOrEqual": ComparisonOperation.GREATER_OR_EQUAL,
    "Less": ComparisonOperation.LESS,
    "LessOrEqual": ComparisonOperation.LESS_OR_EQUAL,
    "Xor": ComparisonOperation.NOT_EQUAL,
}
_LOGICAL: Final = {"And": LogicalBinaryOperation.LOGICAL_AND, "Or": LogicalBinaryOperation.LOGICAL_OR}
_ACTIVATIONS: Final = {
    "Sigmoid": (ActivationFunction.SIGMOID, 0.0),
    "Tanh": (ActivationFunction.TANH, 1.0),
    "Softplus": (ActivationFunction.SOFT_RELU, 0.0),
    "HardSwish": (ActivationFunction.HARD_SWISH, 0.0),
}


@operator(*_UNARY)
def unary(op: Builder, x: Slot) -> Slot:
    return op.unary(_UNARY[op.operator], x)


@operator(*_BINARY)
def binary(op: Builder, a: Slot, b: Slot) -> Slot:
    return op.binary(_BINARY[op.operator], a, b)


@operator(*_VARIADIC)
def variadic(op: Builder, first: Slot, *others: Slot) -> Slot:
    return functools.reduce(functools.partial(op.binary, _VARIADIC[op.operator]), others, first)


@operator("Sum", "Mean")
def total(op: Builder, first: Slot, *others: Slot) -> Slot:
    terms, is_mean = [first, *others], op.operator == "Mean"
    if first.info.dtype == np.float16 and len(terms) > (1 if is_mean else 2):  # a partial sum may overflow
        terms = [op.cast(term, np.float32) for term in terms]
    result = functools.reduce(op.plus, terms)
    return op.cast(op.over(result, len(terms)) if is_mean else result, first.info.dtype)


@operator("Pow")
def power(op: Builder, base: Slot, exponent: Slot) -> Slot:
    dtype = working = base.info.dtype
    if exponent.info.dtype.kind == "f" and dtype.kind != "f":
        working = np.dtype(np.float64)
    elif dtype == np.float16 and exponent.info.dtype != dtype:  # float16 would round the exponent
        working = np.dtype(np.float32)
    return op.cast(op.binary(BinaryOperation.POWER, op.cast(base, working), op.cast(exponent, working)), dtype)


@operator("Mod")
def modulo(op: Builder, a: Slot, b: Slot, *, fmod: Literal[0, 1] = 0) -> Slot:
    return op.binary(BinaryOperation.TRUNCATE_MOD if fmod else BinaryOperation.FLOOR_MOD, a, b)


@operator("BitShift")
def bit_shift(op: Builder, x: Slot, count: Slot, *, direction: Literal["LEFT", "RIGHT"]) -> Slot:
    return op.binary(BinaryOperation[f"SHIFT_{direction}"], x, count)


@operator(*_COMPARISONS)
def comparison(op: Builder, a: Slot, b: Slot) -> Slot:
    return op.compare(_COMPARISONS[op.operator], a, b)


@operator(*_LOGICAL)
def logical(op: Builder, a: Slot, b: Slot) -> Slot:
    return op.add(LogicalBinaryDescriptor(_LOGICAL[op.operator]), a, b)


@operator("IsNaN")
def is_nan(op: Builder, x: Slot) -> Slot:
    return op.compare(ComparisonOperation.NOT_EQUAL, x, x)


@operator("IsInf")
def is_inf(op: Builder, x: Slot, *, detect_negative: bool = True, detect_positive: bool = True) -> Slot:
    if detect_negative and detect_positive:
        return op.equal(op.unary(UnaryOperation.ABS, x), math.inf)
    if detect_negative or detect_positive:
        return op.equal(x, math.inf if detect_positive else -math.inf)
    return op.less(x, -math.inf)


@operator("Where")
def where(op: Builder, condition: Slot, a: Slot, b: Slot) -> Slot:
    return op.where(condition, a, b)


# `saturate` and `round_mode` only concern 8-bit floats, which are refused as types.


@operator("Cast", since=6)
def cast(op: Builder, x: Slot, *, to: int, saturate: bool = True, round_mode: Float8Rounding = "up") -> Slot:
    return op.cast(x, element_type(to))


@operator("CastLike")
def cast_like(op: Builder, x: Slot, like: Slot, *, saturate: bool = True, round_mode: Float8Rounding = "up") -> Slot:
    return op.cast(x, like.info.dtype)


@operator("Identity", keeps_quantization=True)
def identity(op: Builder, x: Slot) -> Slot:
    return x


def _dropout_outline(op: Builder) -> list[TensorInfo]:
    return [op.first.info, op.first.info.with_type(bool) if op.version >= 10 else op.first.info]


@operator("Dropout", since=7, outline=_dropout_outline)
def dropout(
    op: Builder, x: Slot, ratio: float = 0.5, training_mode: bool = False, *, seed: int = 0
) -> list[Slot | None]:
    if training_mode and ratio:
        raise UnsupportedError("training_mode")
    return [x, op.filled(op.sizes(x), 1, _dropout_outline(op)[1].dtype) if op.wants(1) else None]


# Activations


@operator(*_ACTIVATIONS)
def activation(op: Builder, x: Slot) -> Slot:
    function, parameter = _ACTIVATIONS[op.operator]
    return op.activation(function, x, parameter, parameter)


@operator("Relu")
def relu(op: Builder, x: Slot) -> Slot:
    return op.activation(ActivationFunction.RELU, x) if x.info.dtype.kind == "f" else op.maximum(x, 0)


@operator("Clip")
def clip_by_attributes(op: Builder, x: Slot, *, min: float = -3.4028235e38, max: float = 3.4028235e38) -> Slot:
    return op.activation(ActivationFunction.BOUNDED_RELU, x, max, min)


@operator("Clip", since=11)
def clip(op: Builder, x: Slot, low: Slot | None = None, high: Slot | None = None) -> Slot:
    bounds = _bound(low) if low else -math.inf, _bound(high) if high else math.inf
    if x.info.dtype in (np.float16, np.float32) and bounds[0] is not None and bounds[1] is not None:
        if bounds == (0, math.inf):
            return relu(op, x)
        return op.activation(ActivationFunction.BOUNDED_RELU, x, bounds[1], bounds[0])
    x = op.maximum(x, low) if low else x
    return op.minimum(x, high) if high else x


def _bound(slot: Slot) -> float | None:
    """A constant number, which exporters may pass through a Cast or a DequantizeLinear."""
    is_converted = isinstance(slot.layer.descriptor, CastDescriptor | DequantizeDescriptor)
    source = slot.layer.inputs[0] if is_converted else slot
    if source.value is None or source.value.size != 1:
        return None
    is_dequantized = isinstance(slot.layer.descriptor, DequantizeDescriptor)
    return float((source.info.dequantize(source.value) if is_dequantized else source.value).item())


@operator("LeakyRelu")
def leaky_relu(op: Builder, x: Slot, *, alpha: float = 0.01) -> Slot:
    return op.activation(ActivationFunction.LEAKY_RELU, x, alpha)


@operator("PRelu", since=7)
def prelu(op: Builder, x: Slot, slope: Slot) -> Slot:
    return op.add(PreluDescriptor(), x, slope)


@operator("Elu")
def elu(op: Builder, x: Slot, *, alpha: float = 1.0) -> Slot:
    return op.activation(ActivationFunction.ELU, x, alpha)


@operator("Selu", since=6)
def selu(op: Builder, x: Slot, *, alpha: float = 1.6732632, gamma: float = 1.050701) -> Slot:
    return op.times(elu(op, x, alpha=alpha), gamma)


@operator("Celu")
def celu(op: Builder, x: Slot, *, alpha: float = 1.0) -> Slot:
    require(alpha, "alpha must not be zero")
    if alpha < 0:
        raise UnsupportedError("a negative alpha")
    return op.scaled(elu(op, x if alpha == 1 else op.over(x, alpha)), alpha)


@operator("HardSigmoid")
def hard_sigmoid(op: Builder, x: Slot, *, alpha: float = 0.2, beta: float = 0.5) -> Slot:
    return op.activation(ActivationFunction.HARD_SIGMOID, x, alpha, beta)


@operator("ThresholdedRelu")
def thresholded_relu(op: Builder, x: Slot, *, alpha: float = 1.0) -> Slot:
    return op.where(op.less(alpha, x), x, 0)


@operator("Shrink")
def shrink(op: Builder, x: Slot, *, bias: float = 0.0, lambd: float = 0.5) -> Slot:
    real = x if x.info.dtype.kind == "f" else op.cast(x, np.float64)
    above = op.where(op.less(lambd, real), op.minus(real, bias), 0)
    return op.cast(op.where(op.less(real, -lambd), op.plus(real, bias), above), x.info.dtype)


@operator("Softsign")
def softsign(op: Builder, x: Slot) -> Slot:
    return op.over(x, op.plus(op.unary(UnaryOperation.ABS, x), 1))


@operator("Mish")
def mish(op: Builder, x: Slot) -> Slot:
    return op.times(x, op.activation(ActivationFunction.TANH, op.activation(ActivationFunction.SOFT_RELU, x), 1, 1))


@operator("Swish")
def swish(op: Builder, x: Slot, *, alpha: float = 1.0) -> Slot:
    if alpha == 1:
        return op.activation(ActivationFunction.SWISH, x)
    return op.times(x, op.activation(ActivationFunction.SIGMOID, op.times(x, alpha)))


@operator("com.microsoft.QuickGelu")
def quick_gelu(op: Builder, x: Slot, *, alpha: float = 1.702) -> Slot:
    return swish(op, x, alpha=alpha)


@operator("Gelu", "com.microsoft.Gelu")
def gelu(op: Builder, x: Slot, *, approximate: Approximation = "none") -> Slot:
    return op.activation(ActivationFunction.GELU if approximate == "none" else ActivationFunction.GELU_TANH, x)


@operator("com.microsoft.BiasGelu")
def bias_gelu(op: Builder, x: Slot, bias: Slot) -> Slot:
    return gelu(op, op.plus(x, bias))


@operator("com.microsoft.FastGelu")
def fast_gelu(op: Builder, x: Slot, bias: Slot | None = None) -> Slot:
    return gelu(op, op.plus(x, bias) if bias else x, approximate="tanh")


@operator("SwiGLU")
def swiglu(op: Builder, gate: Slot, value: Slot, *, alpha: float = 1.0) -> Slot:
    return op.times(swish(op, gate, alpha=alpha), value)


@operator("GeGLU")
def geglu(op: Builder, gate: Slot, value: Slot, *, approximate: Approximation = "none") -> Slot:
    return op.times(gelu(op, gate, approximate=approximate), value)
