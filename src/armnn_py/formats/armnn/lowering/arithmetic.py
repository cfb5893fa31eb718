"""Lowers element-wise layers and changes of type."""

from __future__ import annotations

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.decompositions.arithmetic import (
    FORMULAS,
    Formulas,
    by_formula,
    floor,
    floor_integer_division,
    one_hot_as_select,
    soft_relu,
)
from armnn_py.formats.decompositions.building import Term, add, instead, reshape, with_rank
from armnn_py.graph import Descriptor, Layer, Network, Quantization
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers import ActivationFunction, BinaryOperation, UnaryOperation
from armnn_py.layers.elementwise import ArithmeticBase, ElementwiseBase


def _cosine(x: Term) -> Term:
    return x.linear(0.5).unary("sin").activation("square").linear(-2, 1)


_NEWEST_FORMULAS: Formulas = {
    ActivationFunction.SOFT_RELU: soft_relu,  # which Arm NN reads as Sigmoid
    UnaryOperation.COS: lambda d, x: _cosine(x),
    UnaryOperation.TAN: lambda d, x: x.unary("sin") / _cosine(x),
}
_FORMULAS_20_08: Formulas = {
    UnaryOperation.SQRT: lambda d, x: x.activation("sqrt"),
    UnaryOperation.NEG: lambda d, x: -x,
    UnaryOperation.CEIL: lambda d, x: -floor(-x),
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


RULES = (by_formula(FORMULAS), cast_that_cannot_overflow)
TARGET_RULES = {
    Target.NEWEST: (
        by_formula(_NEWEST_FORMULAS),
        floor_integer_division,
        conversion_as_cast,
        select_as_gather,
        one_hot_as_select,
    ),
    Target.V20_08: (
        by_formula(_FORMULAS_20_08),
        older_binary_layer,
        equalize_ranks,
        fold_dequantize,
        cast_by_other_layers,
    ),
}
