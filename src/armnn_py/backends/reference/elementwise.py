"""Activations, arithmetic, comparisons and logic."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armnn_py.backends.reference.movement import unless_requantized_per_axis
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import as_float, convert, real
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    ElementwiseUnaryDescriptor,
    FloorDescriptor,
    LogicalBinaryDescriptor,
    LogicalBinaryOperation,
    PreluDescriptor,
    SelectDescriptor,
    UnaryOperation,
)


def _each(function: Callable[[float], float], x: Array) -> Array:
    """Applies a function that numpy lacks."""
    return np.fromiter(map(function, np.ravel(x).astype(np.float64).data), np.float64, x.size).reshape(x.shape)


def sigmoid(x: Array) -> Array:
    small = np.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1) / (1 + small), x.dtype)


def _clip(x: Array, low: float, high: float) -> Array:
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        bounds = [min(max(bound, limits.min), limits.max) for bound in (low, high)]
        if all(bound % 1 == 0 for bound in bounds):
            return np.asarray(np.minimum(np.maximum(x, x.dtype.type(bounds[0])), x.dtype.type(bounds[1])))
    return np.asarray(np.minimum(np.maximum(as_float(x), float(low)), float(high)))


_EXACT_ACTIVATIONS: dict[ActivationFunction, Callable[[Array, float, float], Any]] = {
    ActivationFunction.RELU: lambda x, a, b: _clip(x, 0, math.inf),
    ActivationFunction.BOUNDED_RELU: lambda x, a, b: _clip(x, b, a),
    ActivationFunction.ABS: lambda x, a, b: np.abs(x),
    ActivationFunction.SQUARE: lambda x, a, b: x * x,
}
_FLOAT_ACTIVATIONS: dict[ActivationFunction, Callable[[Array, float, float], Any]] = {
    ActivationFunction.SIGMOID: lambda x, a, b: sigmoid(x),
    ActivationFunction.TANH: lambda x, a, b: a * np.tanh(b * x),
    ActivationFunction.LINEAR: lambda x, a, b: a * x + b,
    ActivationFunction.SOFT_RELU: lambda x, a, b: np.logaddexp(x, 0),
    ActivationFunction.LEAKY_RELU: lambda x, a, b: np.where(x < 0, a * x, x),
    ActivationFunction.SQRT: lambda x, a, b: np.sqrt(x),
    ActivationFunction.ELU: lambda x, a, b: np.where(x < 0, a * np.expm1(x), x),
    ActivationFunction.HARD_SWISH: lambda x, a, b: x * (np.clip(x + 3, 0, 6) / 6),
    # Below -40 the second factor is zero, and minus infinity must give the limit and not NaN.
    ActivationFunction.GELU: lambda x, a, b: np.maximum(x, -40) * _each(math.erfc, x * -math.sqrt(0.5)) / 2,
    # (1 + tanh(z)) / 2 is sigmoid(2z), which does not cancel far below zero.
    ActivationFunction.GELU_TANH: lambda x, a, b: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x * x * x)),
    ActivationFunction.HARD_SIGMOID: lambda x, a, b: np.clip(a * x + b, 0, 1),
    ActivationFunction.SWISH: lambda x, a, b: x * sigmoid(x),
    ActivationFunction.SOFT_SIGN: lambda x, a, b: x / (1 + np.abs(x)),
    ActivationFunction.THRESHOLDED_RELU: lambda x, a, b: np.where(x > a, x, 0),
}


@implements(ActivationDescriptor, reads=real)
def activation(node: Node[ActivationDescriptor], x: Array) -> Array:
    return activate(node.descriptor, x)


def activate(descriptor: ActivationDescriptor, x: Array) -> Array:
    function, a, b = descriptor.function, descriptor.a, descriptor.b
    if function in _EXACT_ACTIVATIONS:
        return np.asarray(_EXACT_ACTIVATIONS[function](x, a, b))
    return np.asarray(_FLOAT_ACTIVATIONS[function](as_float(x), float(a), float(b)))


_ROUNDINGS = {UnaryOperation.CEIL: np.ceil, UnaryOperation.FLOOR: np.floor, UnaryOperation.ROUND: np.rint}
_EXACT_UNARY: dict[UnaryOperation, Callable[[Array], Any]] = {
    UnaryOperation.ABS: np.abs,
    UnaryOperation.NEG: np.negative,
    UnaryOperation.SIGN: np.sign,
    UnaryOperation.LOGICAL_NOT: np.logical_not,
    UnaryOperation.BITWISE_NOT: np.invert,
}
_FLOAT_UNARY: dict[UnaryOperation, Callable[[Array], Any]] = {
    UnaryOperation.EXP: np.exp,
    UnaryOperation.LOG: np.log,
    UnaryOperation.LOG1P: np.log1p,
    UnaryOperation.EXPM1: np.expm1,
    UnaryOperation.SQRT: np.sqrt,
    UnaryOperation.RSQRT: lambda x: 1 / np.sqrt(x),
    UnaryOperation.RECIPROCAL: lambda x: 1 / x,
    UnaryOperation.ERF: lambda x: _each(math.erf, x),
    UnaryOperation.SIN: np.sin,
    UnaryOperation.COS: np.cos,
    UnaryOperation.TAN: np.tan,
    UnaryOperation.ASIN: np.arcsin,
    UnaryOperation.ACOS: np.arccos,
    UnaryOperation.ATAN: np.arctan,
    UnaryOperation.SINH: np.sinh,
    UnaryOperation.COSH: np.cosh,
    UnaryOperation.ASINH: np.arcsinh,
    UnaryOperation.ACOSH: np.arccosh,
    UnaryOperation.ATANH: np.arctanh,
}
_BITWISE: dict[BinaryOperation, Callable[[Array, Array], Any]] = {
    BinaryOperation.BITWISE_AND: np.bitwise_and,
    BinaryOperation.BITWISE_OR: np.bitwise_or,
    BinaryOperation.BITWISE_XOR: np.bitwise_xor,
    BinaryOperation.SHIFT_LEFT: np.left_shift,
    BinaryOperation.SHIFT_RIGHT: np.right_shift,
}
_NEEDS_INTEGERS = {UnaryOperation.BITWISE_NOT, *_BITWISE}
_NEEDS_REALS = {
    *_ROUNDINGS,
    UnaryOperation.ERF,
    UnaryOperation.SIGN,
    BinaryOperation.MAXIMUM,
    BinaryOperation.MINIMUM,
    BinaryOperation.FLOOR_DIV,
    BinaryOperation.FLOOR_MOD,
    BinaryOperation.TRUNCATE_MOD,
    BinaryOperation.ATAN2,
}


def _operation_refusal(node: Node[ElementwiseUnaryDescriptor | ArithmeticBase]) -> str | None:
    operation = node.descriptor.operation
    for info in node.inputs:
        if operation in _NEEDS_INTEGERS and (info.quantization or info.dtype.kind not in "biu"):
            return f"{operation.name} needs plain integers or booleans"
        if operation in _NEEDS_REALS and info.dtype.kind == "c":
            return f"{operation.name} is not defined for complex numbers"
    return None


@implements(ElementwiseUnaryDescriptor, FloorDescriptor, reads=real, takes_complex=True, refusal=_operation_refusal)
def unary(node: Node[ElementwiseUnaryDescriptor | FloorDescriptor], x: Array) -> Any:
    operation = node.descriptor.operation
    if operation is UnaryOperation.BITWISE_NOT and node.inputs[0].dtype == bool:
        return np.logical_not(x)
    if operation in _ROUNDINGS:
        return _ROUNDINGS[operation](x) if x.dtype.kind == "f" else x
    return _EXACT_UNARY[operation](x) if operation in _EXACT_UNARY else _FLOAT_UNARY[operation](as_float(x))


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind in "fc" else (a - np.fmod(a, b)) // b


def _floor_divide(a: Array, b: Array) -> Any:
    # For floats numpy floors the exact quotient; other runtimes floor the rounded one.
    return np.floor(a / b) if a.dtype.kind == "f" else a // b


def _power(a: Array, b: Array) -> Any:
    if a.dtype == np.float32:  # numpy's float32 power may miss a result that a float can hold
        return np.float_power(a, b)
    if a.dtype.kind != "i":
        return np.power(a, b)
    # Under a negative exponent only 1 and -1 do not truncate to 0.
    return np.where((b < 0) & (np.abs(a) != 1), a.dtype.type(0), np.power(a, np.where(b < 0, b & 1, b)))


_DIVISIONS: dict[BinaryOperation, Callable[[Array, Array], Any]] = {
    BinaryOperation.DIV: _divide,
    BinaryOperation.FLOOR_DIV: _floor_divide,
    BinaryOperation.FLOOR_MOD: np.mod,
    BinaryOperation.TRUNCATE_MOD: np.fmod,
}
_BINARY: dict[BinaryOperation, Callable[[Array, Array], Any]] = {
    BinaryOperation.ADD: np.add,
    BinaryOperation.SUB: np.subtract,
    BinaryOperation.MUL: np.multiply,
    BinaryOperation.MAXIMUM: np.maximum,
    BinaryOperation.MINIMUM: np.minimum,
    BinaryOperation.SQ_DIFF: lambda a, b: np.square(a - b),
    BinaryOperation.POWER: _power,
    BinaryOperation.ATAN2: lambda a, b: np.arctan2(as_float(a), as_float(b)),
    **_DIVISIONS,
    **_BITWISE,
}


@implements(ArithmeticBase, reads=real, takes_complex=True, refusal=_operation_refusal)
def arithmetic(node: Node[ArithmeticBase], a: Array, b: Array) -> Any:
    operation, dtype = node.descriptor.operation, np.promote_types(a.dtype, b.dtype)
    if operation in _DIVISIONS and dtype.kind in "iu" and a.size and not b.all():
        raise InvalidArgumentError("an integer is divided by zero")
    return _BINARY[operation](a.astype(dtype, copy=False), b.astype(dtype, copy=False))


@implements(PreluDescriptor, reads=real)
def prelu(node: Node[PreluDescriptor], x: Array, alpha: Array) -> Array:
    return np.where(x < 0, alpha * x, x)


_COMPARISONS = {
    ComparisonOperation.EQUAL: np.equal,
    ComparisonOperation.NOT_EQUAL: np.not_equal,
    ComparisonOperation.GREATER: np.greater,
    ComparisonOperation.GREATER_OR_EQUAL: np.greater_equal,
    ComparisonOperation.LESS: np.less,
    ComparisonOperation.LESS_OR_EQUAL: np.less_equal,
}


def _comparison_refusal(node: Node[ComparisonDescriptor]) -> str | None:
    orders = node.descriptor.operation not in (ComparisonOperation.EQUAL, ComparisonOperation.NOT_EQUAL)
    return "complex numbers have no order" if orders and node.inputs[0].dtype.kind == "c" else None


@implements(ComparisonDescriptor, reads=real, takes_complex=True, refusal=_comparison_refusal)
def comparison(node: Node[ComparisonDescriptor], a: Array, b: Array) -> Any:
    return _COMPARISONS[node.descriptor.operation](a, b)


@implements(LogicalBinaryDescriptor, reads=real)
def logical_binary(node: Node[LogicalBinaryDescriptor], a: Array, b: Array) -> Any:
    is_and = node.descriptor.operation is LogicalBinaryOperation.LOGICAL_AND
    return np.logical_and(a, b) if is_and else np.logical_or(a, b)


@implements(SelectDescriptor, refusal=unless_requantized_per_axis)
def select(node: Node[SelectDescriptor], condition: Array, chosen: Array, other: Array) -> Array:
    chosen, other = convert(chosen, node.inputs[1], node.output), convert(other, node.inputs[2], node.output)
    return np.where(condition, chosen, other)
