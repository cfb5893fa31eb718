"""Element-wise functions, as formulas of simpler ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.decompositions.building import Term, add, as_output, instead, is_real, reshape
from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import ActivationFunction, BinaryOperation, UnaryOperation
from armnn_py.layers.elementwise import ElementwiseBase

_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)


def floor(x: Term) -> Term:
    return x.apply(layers.FloorDescriptor())


def _gelu_tanh(d: Any, x: Term) -> Term:
    return x * (x * x.activation("square").linear(0.044715 * _GELU_SLOPE, _GELU_SLOPE)).activation("sigmoid")


def soft_relu(d: Any, x: Term) -> Term:
    return x.activation("relu") + (-x.activation("abs")).unary("exp").linear(1, 1).unary("log")


# Formulas for real tensors, from the descriptor and the inputs.
Formulas = Mapping[Any, Callable[..., Term]]
FORMULAS: Formulas = {
    ActivationFunction.SWISH: lambda d, x: x * x.activation("sigmoid"),
    ActivationFunction.HARD_SIGMOID: lambda d, x: x.linear(d.a, d.b).activation("bounded_relu", 1, 0),
    ActivationFunction.SOFT_SIGN: lambda d, x: x / x.activation("abs").linear(1, 1),
    ActivationFunction.GELU_TANH: _gelu_tanh,
    UnaryOperation.FLOOR: lambda d, x: floor(x),
    UnaryOperation.RECIPROCAL: lambda d, x: x.constant(1) / x,
    BinaryOperation.FLOOR_DIV: lambda d, x, y: floor(x / y),
}


def by_formula(formulas: Formulas) -> Rule:
    by_member = {(type(member), member): formula for member, formula in formulas.items()}  # enums share values

    @rule(ElementwiseBase)
    def apply_formula(network: Network, layer: Layer[ElementwiseBase]) -> Replacement:
        fields = layer.descriptor.fields()
        member = fields.get("function", fields.get("operation"))
        if (formula := by_member.get((type(member), member))) is None or not all(map(is_real, layer.inputs)):
            return None
        result = formula(layer.descriptor, *(Term(network, slot) for slot in layer.inputs))
        return as_output(network, result.slot, layer)

    return apply_formula


@rule(layers.ElementwiseBinaryDescriptor)
def floor_integer_division(network: Network, layer: Layer[layers.ElementwiseBinaryDescriptor]) -> Replacement:
    """The truncated quotient is one too high where the remainder's sign is the opposite of the divisor's."""
    (x, y), operation = layer.inputs, layer.descriptor.operation
    if (
        operation not in (BinaryOperation.FLOOR_DIV, BinaryOperation.FLOOR_MOD)
        or is_real(x)
        or x.info.dtype.kind != "i"
    ):
        return None
    subtract, multiply, one = layers.SubtractionDescriptor(), layers.MultiplicationDescriptor(), x.info.dtype.type(1)
    quotient = add(network, layers.DivisionDescriptor(), x, y)
    remainder = add(network, subtract, x, add(network, multiply, quotient, y))
    sign = add(network, layers.MinimumDescriptor(), add(network, layers.MaximumDescriptor(), y, -one), one)
    less = layers.ComparisonDescriptor(layers.ComparisonOperation.LESS)
    is_high = add(network, less, add(network, multiply, remainder, sign), one - one)
    quotient = add(network, subtract, quotient, add(network, layers.CastDescriptor(), is_high, like=x.info))
    if operation is BinaryOperation.FLOOR_DIV:
        return quotient
    return add(network, subtract, x, add(network, multiply, quotient, y))


@rule(layers.OneHotDescriptor)
def one_hot_as_select(network: Network, layer: Layer[layers.OneHotDescriptor]) -> Replacement:
    descriptor, (indices, *values) = layer.descriptor, layer.inputs
    axis, shape = descriptor.axis % (indices.info.rank + 1), indices.shape
    column = reshape(network, indices, (*shape[:axis], 1, *shape[axis:]))
    places = np.arange(descriptor.depth, dtype=indices.info.dtype).reshape((-1,) + (1,) * (len(shape) - axis))
    marks = add(network, layers.ComparisonDescriptor(), column, places)
    if descriptor.wrap_negative:
        from_end = add(network, layers.ComparisonDescriptor(), column, places - descriptor.depth)
        marks = add(network, layers.LogicalBinaryDescriptor(layers.LogicalBinaryOperation.LOGICAL_OR), marks, from_end)
    return instead(network, layer, layers.SelectDescriptor(), marks, *(reshape(network, slot, ()) for slot in values))
