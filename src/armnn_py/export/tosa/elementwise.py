"""Functions of each element: by a table or in integers where 8-bit tensors allow it, and otherwise in float32."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.errors import UnsupportedError
from armnn_py.export.tosa.tables import looked_up, table_input
from armnn_py.export.tosa.values import (
    Operand,
    converted,
    from_integers,
    from_real,
    from_steps,
    integers,
    is_8_bit,
    is_integer,
    real,
    scale,
    steps,
)
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers import ActivationFunction, BinaryOperation, ComparisonOperation, UnaryOperation
from armnn_py.layers.elementwise import ArithmeticBase

_FINE_STEPS = 2**19  # in the coarser operand's step, so that a sum loses nothing and still fits 32 bits


def _op(op: Op) -> Callable[..., Tensor]:
    return partial(tosa.elementwise, op)


def _linear(x: Tensor, factor: float, term: float = 0) -> Tensor:
    x = x if factor == 1 else tosa.multiply(x, factor)
    return tosa.add(x, term) if term else x


def _bounded(x: Tensor, low: float, high: float) -> Tensor:
    return tosa.clamp(x, min(low, high), high)


def _leaky(x: Tensor, slope: Tensor | float) -> Tensor:
    return tosa.select(tosa.is_negative(x), tosa.multiply(x, slope), x)


def _square(x: Tensor) -> Tensor:
    return tosa.multiply(x, x)


def _root(x: Tensor) -> Tensor:
    """POW leaves a negative base undefined, where RSQRT gives NaN."""
    return tosa.elementwise(Op.RECIPROCAL, tosa.elementwise(Op.RSQRT, x))


def _rounded(x: Tensor) -> Tensor:
    """A cast rounds halves to even. Floats too large for it are whole already."""
    is_small = tosa.elementwise(Op.GREATER, 2**23, tosa.elementwise(Op.ABS, x))
    return tosa.select(is_small, tosa.cast(tosa.cast(tosa.select(is_small, x, 0), np.int32), np.float32), x)


def _sign(x: Tensor) -> Tensor:
    return tosa.select(tosa.is_negative(x), -1, tosa.select(tosa.elementwise(Op.GREATER, x, 0), 1, x))


def _power(x: Tensor, exponent: Tensor) -> Tensor:
    if exponent.value is None:
        if x.value is None or (x.value <= 0).any():
            raise UnsupportedError("with a computed exponent, and a base that may be negative")
        return tosa.elementwise(Op.POW, x, exponent)
    if exponent.value.size == 1 and exponent.value.item() == 2:
        return tosa.with_rank(_square(x), max(x.rank, exponent.rank))
    result, is_odd = tosa.elementwise(Op.POW, tosa.elementwise(Op.ABS, x), exponent), exponent.value % 2 == 1
    signs = np.where(exponent.value % 1 == 0, np.where(is_odd, -1, 1), np.nan)
    return tosa.select(tosa.is_negative(x), tosa.multiply(result, signs), result)


# From the descriptor and float32 inputs. `lowering` has formulas for more.
_ACTIVATIONS: dict[ActivationFunction, Callable[[Any, Tensor], Tensor]] = {
    ActivationFunction.RELU: lambda d, x: tosa.clamp(x, 0, math.inf),
    ActivationFunction.BOUNDED_RELU: lambda d, x: _bounded(x, d.b, d.a),
    ActivationFunction.LEAKY_RELU: lambda d, x: _leaky(x, d.a),
    ActivationFunction.THRESHOLDED_RELU: lambda d, x: tosa.select(tosa.elementwise(Op.GREATER, x, d.a), x, 0),
    ActivationFunction.LINEAR: lambda d, x: _linear(x, d.a, d.b),
    ActivationFunction.SIGMOID: lambda d, x: tosa.elementwise(Op.SIGMOID, x),
    ActivationFunction.TANH: lambda d, x: _linear(tosa.elementwise(Op.TANH, _linear(x, d.b)), d.a),
    ActivationFunction.ABS: lambda d, x: tosa.elementwise(Op.ABS, x),
    ActivationFunction.SQRT: lambda d, x: _root(x),
    ActivationFunction.SQUARE: lambda d, x: _square(x),
}
_ON_INTEGERS: dict[Any, Callable[..., Tensor]] = {
    UnaryOperation.ABS: _op(Op.ABS),
    UnaryOperation.NEG: lambda x: tosa.multiply(x, -1),
    UnaryOperation.SIGN: _sign,
    BinaryOperation.ADD: tosa.add,
    BinaryOperation.SUB: tosa.subtract,
    BinaryOperation.MUL: tosa.multiply,
    BinaryOperation.DIV: _op(Op.INTDIV),
    BinaryOperation.MAXIMUM: _op(Op.MAXIMUM),
    BinaryOperation.MINIMUM: _op(Op.MINIMUM),
    BinaryOperation.SQ_DIFF: lambda x, y: _square(tosa.subtract(x, y)),
}
_ON_FLOATS: dict[Any, Callable[..., Tensor]] = {
    **_ON_INTEGERS,
    **{UnaryOperation[op.name]: _op(op) for op in (Op.EXP, Op.LOG, Op.RSQRT, Op.RECIPROCAL, Op.ERF, Op.SIN, Op.COS)},
    UnaryOperation.CEIL: _op(Op.CEIL),
    UnaryOperation.FLOOR: _op(Op.FLOOR),
    UnaryOperation.ROUND: _rounded,
    UnaryOperation.SQRT: _root,
    BinaryOperation.DIV: lambda x, y: tosa.multiply(x, _reciprocal(y)),
    BinaryOperation.POWER: _power,
}
_AT_A_COMMON_SCALE = (BinaryOperation.ADD, BinaryOperation.SUB, BinaryOperation.MAXIMUM, BinaryOperation.MINIMUM)
_COMPARISONS: dict[ComparisonOperation, Callable[[Tensor, Tensor], Tensor]] = {
    ComparisonOperation.EQUAL: _op(Op.EQUAL),
    ComparisonOperation.NOT_EQUAL: lambda x, y: tosa.elementwise(Op.LOGICAL_NOT, tosa.elementwise(Op.EQUAL, x, y)),
    ComparisonOperation.GREATER: _op(Op.GREATER),
    ComparisonOperation.GREATER_OR_EQUAL: _op(Op.GREATER_EQUAL),
    ComparisonOperation.LESS: lambda x, y: tosa.elementwise(Op.GREATER, y, x),
    ComparisonOperation.LESS_OR_EQUAL: lambda x, y: tosa.elementwise(Op.GREATER_EQUAL, y, x),
}


def _reciprocal(x: Tensor) -> Tensor:
    return tosa.elementwise(Op.RECIPROCAL, x) if x.value is None else tosa.constant(1 / x.value)


def _by_table(layer: AnyLayer, *operands: Operand) -> Tensor | None:
    source = table_input(layer)
    return looked_up(layer, source, operands[layer.inputs.index(source)].tensor) if source else None


def _computed(layer: Layer[Any], *operands: Operand) -> Tensor:
    """For a layer that has an `operation`."""
    on_integers = is_integer(operands[0].info)
    function = (_ON_INTEGERS if on_integers else _ON_FLOATS).get(layer.descriptor.operation)
    if function is None:
        raise UnsupportedError(f"of {operands[0].info.dtype}")
    if on_integers:
        return from_integers(function(*map(integers, operands)), layer.output.info)
    return from_real(function(*map(real, operands)), layer.output.info)


def unary(layer: Layer[Any], x: Operand) -> Tensor:
    descriptor = layer.descriptor
    if result := _by_table(layer, x):
        return result
    if not isinstance(descriptor, layers.ActivationDescriptor):
        negates = descriptor.operation is UnaryOperation.LOGICAL_NOT and x.info.dtype == bool
        return tosa.elementwise(Op.LOGICAL_NOT, x.tensor) if negates else _computed(layer, x)
    if is_integer(x.info) or descriptor.function not in _ACTIVATIONS:
        raise UnsupportedError(f"of {x.info.dtype}")
    return from_real(_ACTIVATIONS[descriptor.function](descriptor, real(x)), layer.output.info)


def arithmetic(layer: Layer[ArithmeticBase], x: Operand, y: Operand) -> Tensor:
    operation, output = layer.descriptor.operation, layer.output.info
    if result := _by_table(layer, x, y):
        return result
    if is_8_bit(x.info, y.info, output) and operation is BinaryOperation.MUL:
        return from_steps(tosa.multiply(steps(x), steps(y)), scale(x.info) * scale(y.info), output)
    if is_8_bit(x.info, y.info, output) and operation in _AT_A_COMMON_SCALE:
        step = max(scale(x.info), scale(y.info)) / _FINE_STEPS
        return from_steps(_ON_INTEGERS[operation](steps(x, step), steps(y, step)), step, output)
    return _computed(layer, x, y)


def prelu(layer: AnyLayer, x: Operand, slope: Operand) -> Tensor:
    output = layer.output.info
    if result := _by_table(layer, x, slope):
        return result
    if is_integer(x.info):
        return from_integers(_leaky(integers(x), integers(slope)), output)
    if not is_8_bit(x.info, slope.info, output):
        return from_real(_leaky(real(x), real(slope)), output)
    below_zero = from_steps(tosa.multiply(steps(x), steps(slope)), scale(x.info) * scale(slope.info), output)
    return tosa.select(tosa.is_negative(steps(x)), below_zero, converted(x, output))


def comparison(layer: Layer[layers.ComparisonDescriptor], x: Operand, y: Operand) -> Tensor:
    read = integers if is_integer(x.info) else real
    return from_integers(_COMPARISONS[layer.descriptor.operation](read(x), read(y)), layer.output.info)


def logical(layer: Layer[layers.LogicalBinaryDescriptor], x: Operand, y: Operand) -> Tensor:
    if {x.info.dtype.kind, y.info.dtype.kind, layer.output.info.dtype.kind} != {"b"}:
        raise UnsupportedError("of other types than bool")
    return tosa.elementwise(Op[layer.descriptor.operation.name], x.tensor, y.tensor)


def select(layer: AnyLayer, condition: Operand, chosen: Operand, other: Operand) -> Tensor:
    if condition.info.dtype != bool:
        raise UnsupportedError("on a condition that is not bool")
    return tosa.select(condition.tensor, converted(chosen, layer.output.info), converted(other, layer.output.info))
