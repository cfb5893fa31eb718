"""Activations that exporters spell out as x times a gate: swish, hard swish, GELU, and the hard sigmoid itself.

Exporters order the constants in every possible way, so the rules compare algebra, not graphs.
"""

from __future__ import annotations

import math
from itertools import zip_longest
from typing import NamedTuple, TypeAlias

from armnn_py.graph import AnyLayer, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ElementwiseUnaryDescriptor,
    MultiplicationDescriptor,
    UnaryOperation,
    clamp_bounds,
)
from armnn_py.optimizer.passes.matching import (
    either_order,
    is_float,
    operands,
    producer,
    rebuild,
    rule,
    scalar,
    source,
)

Polynomial: TypeAlias = tuple[float, ...]
"""Coefficients, the constant one first."""

_MAX_DEPTH = 6
# Files round constants such as 1/6 and the square root of 2 to five or more decimals.
_TOLERANCE = 2.5e-5
_TANH_SLOPE = math.sqrt(2 / math.pi)
# Slope and offset. The last is what remains where a bias has taken in the offset.
_HARD_SIGMOIDS = (1 / 6, 0.5), (0.2, 0.5), (0.25, 0.5), (1 / 6, 0.0)


class _Gate(NamedTuple):
    """`scale * curve(argument) + offset`."""

    curve: str
    argument: Polynomial
    scale: float
    offset: float


_GATES = {
    ActivationFunction.SWISH: _Gate("sigmoid", (0, 1), 1, 0),
    ActivationFunction.HARD_SWISH: _Gate("unit clamp", (0.5, 1 / 6), 1, 0),
    ActivationFunction.GELU: _Gate("erf", (0, math.sqrt(0.5)), 0.5, 0.5),
    ActivationFunction.GELU_TANH: _Gate("tanh", (0, _TANH_SLOPE, 0, 0.044715 * _TANH_SLOPE), 0.5, 0.5),
}


@rule(ArithmeticBase)
def fuse_gated_activation(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    coefficient, factors = _product(layer)
    for x, gated in either_order(factors if len(factors) == 2 else None):
        gate = _gate(gated, x) if x.info == layer.output.info else None
        if gate is None:
            continue
        found = (gate.scale * coefficient, gate.offset * coefficient, *gate.argument)
        for function, wanted in _GATES.items():
            if gate.curve == wanted.curve and _is_close(found, (wanted.scale, wanted.offset, *wanted.argument)):
                return rebuild(network, layer, ActivationDescriptor(function), x)
    return None


@rule(ArithmeticBase)
def fuse_hard_sigmoid(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """relu6(x + 3) / 6 and its like, alone or as a factor of something else."""
    coefficient, factors = _product(layer)
    if coefficient == 1 or not 0 < len(factors) <= 2:
        return None
    if max(each.info.rank for each in factors) < layer.output.info.rank:
        return None
    for index, factor in enumerate(factors):
        clamp = producer(factor, ActivationDescriptor, sole=True)
        bounds = clamp and clamp_bounds(clamp.descriptor)
        if clamp and bounds and bounds[0] == 0 and _is_close((bounds[1] * coefficient,), (1,)):
            scale, offset, x = _affine(source(clamp))
            if (ramp := _hard_sigmoid(scale / bounds[1], offset / bounds[1])) is None:
                continue
            if len(factors) == 1:
                return rebuild(network, layer, ramp, x)
            return rebuild(network, layer, MultiplicationDescriptor(), factors[1 - index], network.add(ramp, x))
    return None


@rule(ActivationDescriptor)
def fuse_ramp(network: Network, layer: Layer[ActivationDescriptor]) -> Replacement:
    """clip(a * x + b, 0, 1) is a hard sigmoid too."""
    if clamp_bounds(layer.descriptor) != (0, 1) or not is_float(layer.output):
        return None
    scale, offset, x = _affine(source(layer))
    ramp = _hard_sigmoid(scale, offset)
    return rebuild(network, layer, ramp, x) if ramp else None


def _hard_sigmoid(slope: float, offset: float) -> ActivationDescriptor | None:
    """Makes only the usual hard sigmoids. Another ramp, multiplied out, may miss 0 and 1 at its ends."""
    usual = next((each for each in _HARD_SIGMOIDS if _is_close((slope, offset), each)), None)
    return ActivationDescriptor(ActivationFunction.HARD_SIGMOID, *usual) if usual else None


def _is_close(found: Polynomial, wanted: Polynomial) -> bool:
    return all(math.isclose(a, b, rel_tol=_TOLERANCE) for a, b in zip_longest(found, wanted, fillvalue=0))


def _step(layer: AnyLayer) -> tuple[float, float, OutputSlot] | None:
    """The layer as `scale * x + offset`, with finite scalars and in one float type and shape."""
    descriptor, found = layer.descriptor, None
    if isinstance(descriptor, ActivationDescriptor) and descriptor.function is ActivationFunction.LINEAR:
        found = descriptor.a, descriptor.b, source(layer)
    elif isinstance(descriptor, ArithmeticBase):
        for x, operand in either_order(layer.inputs):
            if (number := scalar(operand)) is None:
                continue
            match descriptor.operation, x is source(layer):
                case BinaryOperation.ADD, _:
                    found = 1, number, x
                case BinaryOperation.MUL, _:
                    found = number, 0, x
                case BinaryOperation.SUB, x_is_first:
                    found = (1, -number, x) if x_is_first else (-1, number, x)
                case BinaryOperation.DIV, True if number:
                    found = 1 / number, 0, x
    if found is None or found[2].info != layer.output.info or not _is_narrow_float(layer.output):
        return None
    return found if math.isfinite(found[0] + found[1]) else None


def _is_narrow_float(slot: OutputSlot) -> bool:
    return is_float(slot) and slot.info.dtype.itemsize <= 4


def _affine(slot: OutputSlot) -> tuple[float, float, OutputSlot]:
    """The tensor as `scale * x + offset`, for the earliest x that nothing else reads in between."""
    scale, offset = 1.0, 0.0
    for _ in range(_MAX_DEPTH):
        if len(slot.consumers) != 1 or (step := _step(slot.layer)) is None:
            break
        scale, offset, slot = scale * step[0], offset + scale * step[1], step[2]
    return scale, offset, slot


def _product(layer: Layer[ArithmeticBase]) -> tuple[float, list[OutputSlot]]:
    """The layer's result as a number times tensors. There are none if it is no product, or a long one."""
    if layer.descriptor.operation not in (BinaryOperation.MUL, BinaryOperation.DIV):
        return 1, []
    coefficient, factors, pending = 1.0, [], [layer.output]
    for _ in range(_MAX_DEPTH):
        slot = pending.pop()
        is_inner = slot is layer.output or len(slot.consumers) == 1
        if not _is_narrow_float(slot):
            break
        if is_inner and (step := _step(slot.layer)) and step[1] == 0:
            coefficient *= step[0]
            pending.append(step[2])
        elif is_inner and (pair := operands(slot, BinaryOperation.MUL, sole=False)):
            pending += pair
        else:
            factors.append(slot)
        if not pending:
            return (1, []) if layer.output in factors else (coefficient, factors)
    return 1, []


def _gate(slot: OutputSlot, x: OutputSlot) -> _Gate | None:
    scale, offset, slot = _affine(slot)
    descriptor = slot.layer.descriptor
    if not isinstance(descriptor, ActivationDescriptor | ElementwiseUnaryDescriptor) or len(slot.consumers) != 1:
        return None
    if slot.info != x.info or (argument := _polynomial(source(slot.layer), x, _MAX_DEPTH)) is None:
        return None
    if isinstance(descriptor, ElementwiseUnaryDescriptor):
        return _Gate("erf", argument, scale, offset) if descriptor.operation is UnaryOperation.ERF else None
    if (bounds := clamp_bounds(descriptor)) and bounds[0] == 0 and 0 < bounds[1] < math.inf:
        return _Gate("unit clamp", _times(argument, (1 / bounds[1],)), scale * bounds[1], offset)
    match descriptor.function:
        case ActivationFunction.SIGMOID:
            return _Gate("sigmoid", argument, scale, offset)
        case ActivationFunction.TANH:
            return _Gate("tanh", _times(argument, (descriptor.b,)), scale * descriptor.a, offset)
        case ActivationFunction.HARD_SIGMOID:
            return _Gate("unit clamp", _plus(_times(argument, (descriptor.a,)), (descriptor.b,)), scale, offset)
    return None


def _polynomial(slot: OutputSlot, x: OutputSlot, depth: int) -> Polynomial | None:
    """The tensor as a polynomial in x, if it is one."""
    if slot is x:
        return 0, 1
    layer, descriptor = slot.layer, slot.layer.descriptor
    if depth == 0 or slot.info != x.info or not layer.input_slots:
        return None
    if step := _step(layer):
        inner = _polynomial(step[2], x, depth - 1)
        return inner and _plus(_times(inner, step[:1]), step[1:2])
    if isinstance(descriptor, ActivationDescriptor) and descriptor.function is ActivationFunction.SQUARE:
        inner = _polynomial(source(layer), x, depth - 1)
        return inner and _times(inner, inner)
    if not isinstance(descriptor, ArithmeticBase) or (first := _polynomial(source(layer), x, depth - 1)) is None:
        return None
    if descriptor.operation is BinaryOperation.POWER:
        return _times(first, _times(first, first)) if scalar(layer.inputs[1]) == 3 else None
    combine = {BinaryOperation.ADD: _plus, BinaryOperation.MUL: _times}.get(descriptor.operation)
    second = combine and _polynomial(layer.inputs[1], x, depth - 1)
    return combine(first, second) if combine and second else None


def _plus(first: Polynomial, second: Polynomial) -> Polynomial:
    return tuple(a + b for a, b in zip_longest(first, second, fillvalue=0))


def _times(first: Polynomial, second: Polynomial) -> Polynomial:
    result = [0.0] * (len(first) + len(second) - 1)
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            result[i + j] += a * b
    return tuple(result)


RULES = (fuse_gated_activation, fuse_hard_sigmoid, fuse_ramp)
