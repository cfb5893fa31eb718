"""Lowers element-wise layers and changes of type."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.lowering.building import Term, add, as_output, instead, is_real, reshape, with_rank
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import Descriptor, Layer, Network, Quantization
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import ActivationFunction, BinaryOperation, UnaryOperation
from armnn_py.layers.elementwise import ArithmeticBase, ElementwiseBase

_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)


def _floor(x: Term) -> Term:
    return x.apply(layers.FloorDescriptor())


def _gelu_tanh(d: Any, x: Term) -> Term:
    return x * (x * x.activation("square").linear(0.044715 * _GELU_SLOPE, _GELU_SLOPE)).activation("sigmoid")


def _soft_relu(d: Any, x: Term) -> Term:
    """Arm NN reads its own SoftReLu as Sigmoid."""
    return x.activation("relu") + (-x.activation("abs")).unary("exp").linear(1, 1).unary("log")


def _cosine(x: Term) -> Term:
    return x.linear(0.5).unary("sin").activation("square").linear(-2, 1)


# Formulas for real tensors, from the descriptor and the inputs.
_Formulas = Mapping[Any, Callable[..., Term]]
_FORMULAS: _Formulas = {
    ActivationFunction.SWISH: lambda d, x: x * x.activation("sigmoid"),
    ActivationFunction.HARD_SIGMOID: lambda d, x: x.linear(d.a, d.b).activation("bounded_relu", 1, 0),
    ActivationFunction.GELU_TANH: _gelu_tanh,
    UnaryOperation.FLOOR: lambda d, x: _floor(x),
    UnaryOperation.RECIPROCAL: lambda d, x: x.constant(1) / x,
    BinaryOperation.FLOOR_DIV: lambda d, x, y: _floor(x / y),
}
_NEWEST_FORMULAS: _Formulas = {
    ActivationFunction.SOFT_RELU: _soft_relu,
    UnaryOperation.COS: lambda d, x: _cosine(x),
    UnaryOperation.TAN: lambda d, x: x.unary("sin") / _cosine(x),
}
_FORMULAS_20_08: _Formulas = {
    UnaryOperation.SQRT: lambda d, x: x.activation("sqrt"),
    UnaryOperation.NEG: lambda d, x: -x,
    UnaryOperation.CEIL: lambda d, x: -_floor(-x),
    BinaryOperation.SQ_DIFF: lambda d, x, y: (x - y).activation("square"),
}
_OLDER_LAYERS: dict[BinaryOperation, type[Descriptor]] = {
    kind.operation: kind
    for kind in (
        layers.AdditionDescriptor,
        layers.SubtractionDescriptor,
        layers.MultiplicationDescriptor,
        layers.DivisionDescriptor,
        layers.MaximumDescriptor,
        layers.MinimumDescriptor,
    )
}


def _by_formula(formulas: _Formulas) -> Rule:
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


@rule(layers.CastDescriptor)
def cast_that_cannot_overflow(network: Network, layer: Layer[layers.CastDescriptor]) -> Replacement:
    source, target = layer.inputs[0].info.dtype, layer.output.info.dtype
    is_same = target.kind in "fb" or target.itemsize >= 4 or np.can_cast(source, target)
    return instead(network, layer, layers.CastDescriptor()) if is_same and not layer.descriptor.saturate else None


@rule(ElementwiseBase)
def conversion_as_cast(network: Network, layer: Layer[ElementwiseBase]) -> Replacement:
    kinds = layers.ConvertFp16ToFp32Descriptor, layers.ConvertFp32ToFp16Descriptor
    return instead(network, layer, layers.CastDescriptor()) if isinstance(layer.descriptor, kinds) else None


@rule(layers.SelectDescriptor)
def select_as_gather(network: Network, layer: Layer[layers.SelectDescriptor]) -> Replacement:
    """Indexes into both operands laid end to end, so that an infinity in the other one does no harm."""
    condition, chosen, other = layer.inputs
    flat = [reshape(network, slot, (slot.info.size,)) for slot in (other, chosen)]
    both = add(network, layers.ConcatDescriptor(0), *flat, like=layer.output.info)
    other_places = np.arange(other.info.size, dtype=np.int32).reshape(other.shape)
    chosen_places = np.arange(other.info.size, both.info.size, dtype=np.int32).reshape(chosen.shape)
    ones = add(network, layers.CastDescriptor(), condition, like=condition.info.with_type(np.int32))
    jumps = add(network, layers.MultiplicationDescriptor(), ones, chosen_places - other_places)
    places = add(network, layers.AdditionDescriptor(), jumps, other_places)
    return instead(network, layer, layers.GatherDescriptor(), both, places)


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


@rule(layers.ElementwiseBinaryDescriptor)
def older_binary_layer(network: Network, layer: Layer[layers.ElementwiseBinaryDescriptor]) -> Replacement:
    kind = _OLDER_LAYERS.get(layer.descriptor.operation)
    return None if kind is None else instead(network, layer, kind())


@rule(ElementwiseBase)
def equalize_ranks(network: Network, layer: Layer[ElementwiseBase]) -> Replacement:
    if not isinstance(layer.descriptor, ArithmeticBase | layers.ComparisonDescriptor | layers.PreluDescriptor):
        return None
    if len(ranks := {slot.info.rank for slot in layer.inputs}) == 1:
        return None
    return instead(network, layer, layer.descriptor, *(with_rank(network, slot, max(ranks)) for slot in layer.inputs))


@rule(layers.DequantizeDescriptor)
def fold_dequantize(network: Network, layer: Layer[layers.DequantizeDescriptor]) -> Replacement:
    """Arm NN 20.08 can neither widen float16 nor undo per-axis scales."""
    source, quantization = layer.inputs[0], layer.inputs[0].info.quantization
    if source.value is None or (quantization is not None and quantization.axis is None):
        return None
    return network.add_constant(source.info.dequantize(source.value).astype(layer.output.info.dtype), copy=False)


@rule(layers.CastDescriptor)
def cast_by_other_layers(network: Network, layer: Layer[layers.CastDescriptor]) -> Replacement:
    x, wanted, relabel = layer.inputs[0], layer.output.info, layers.ReshapeDescriptor(layer.output.shape)
    if x.info.dtype == wanted.dtype:
        return instead(network, layer, relabel)
    if x.info.quantization is None or x.info.dtype.itemsize > 2 or wanted.dtype != np.float32:
        return None
    codes = add(network, relabel, x, like=x.info.with_type(x.info.dtype, Quantization(1.0)))
    return instead(network, layer, layers.DequantizeDescriptor(), codes)


RULES = (_by_formula(_FORMULAS), cast_that_cannot_overflow)
TARGET_RULES = {
    Target.NEWEST: (
        _by_formula(_NEWEST_FORMULAS),
        floor_integer_division,
        conversion_as_cast,
        select_as_gather,
        one_hot_as_select,
    ),
    Target.V20_08: (
        _by_formula(_FORMULAS_20_08),
        older_binary_layer,
        equalize_ranks,
        fold_dequantize,
        cast_by_other_layers,
    ),
}
