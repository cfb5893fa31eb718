"""Activations, arithmetic, comparisons and logic."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted, holds_reals
from armnn_py.backends.accelerated.elementwise.exact import INTEGER_OPERATIONS, exact_step, is_plain
from armnn_py.backends.accelerated.elementwise.runs import (
    absorb_clamp,
    activation_arguments,
    function_arguments,
    operation_arguments,
    power_arguments,
    stored_as,
)
from armnn_py.backends.accelerated.elementwise.tables import lower_as_table
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.agenda import other_operand
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.copying import map_elements
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of, shared_precision
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Layer, OutputSlot, TensorInfo
from armnn_py.layers.convolution import Convolution2dDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ArithmeticBase,
    ComparisonDescriptor,
    ElementwiseUnaryDescriptor,
    FloorDescriptor,
    LogicalBinaryDescriptor,
    PreluDescriptor,
    SelectDescriptor,
)
from armnn_py.layers.normalization import LayerNormalizationDescriptor

_OPERATIONS = shared_enum("binary_operation")
_MIRRORED = {"greater": "less", "greater_or_equal": "less_or_equal"}


def _infos(layer: AnyLayer) -> list[TensorInfo]:
    return [slot.info for slot in (*layer.inputs, layer.output)]


def _no_kernel(layer: AnyLayer) -> str:
    operation = getattr(layer.descriptor, "operation", None) or getattr(layer.descriptor, "function", layer.type)
    types = " and ".join(dict.fromkeys(info.dtype.name for info in _infos(layer)))
    return f"there is no kernel for {operation.upper()} on {types}"


def _through_floats(planner: Planner, layer: AnyLayer, kernel: str, *operands: OutputSlot, **values: Any) -> None:
    """For int16 and mixed types, which have no kernels of their own."""
    sources = [converted(planner, planner.tensor(slot), slot.info, FLOAT32) for slot in operands]
    result = planner.temporary(layer.output.shape, np.float32)
    map_elements(planner, kernel, 4, result, *sources, **values)
    convert(planner, result, FLOAT32, planner.output(layer.output), layer.output.info)


def _is_logical_not(layer: AnyLayer) -> bool:
    is_negation = getattr(layer.descriptor, "operation", None) == "logical_not"
    return is_negation and all(is_plain(info, "bool") for info in _infos(layer))


def _is_integer_negation(layer: AnyLayer) -> bool:
    return getattr(layer.descriptor, "operation", None) == "neg" and _is_integral(layer)


def _unary_refusal(layer: AnyLayer) -> str | None:
    has_function = function_arguments(layer.descriptor) is not None and all(map(holds_reals, _infos(layer)))
    is_exact = _is_logical_not(layer) or _is_integer_negation(layer)
    return None if has_function or is_exact or activation_arguments(layer) else _no_kernel(layer)


@lowers(ActivationDescriptor, ElementwiseUnaryDescriptor, FloorDescriptor, refusal=_unary_refusal)
def unary(planner: Planner, layer: AnyLayer) -> None:
    if lower_as_table(planner, layer) or _lower_as_gate(planner, layer):
        return
    if _is_logical_not(layer):
        exact_step(planner, layer, "equal", planner.tensor(layer.inputs[0]), View.of_constant(np.array(False)))
    elif _is_integer_negation(layer):
        exact_step(
            planner,
            layer,
            "sub",
            View.of_constant(np.zeros((), layer.output.info.dtype)),
            planner.tensor(layer.inputs[0]),
        )
    else:
        _apply_function(planner, layer, function_arguments(layer.descriptor))


def _lower_as_gate(planner: Planner, layer: AnyLayer) -> bool:
    """A float activation that only multiplies a tensor like it, as in a gated MLP, is never stored."""
    product, info = planner.agenda.follower(layer.output, ArithmeticBase), layer.output.info
    if product is None or _operation(product) != "mul" or (precision := precision_of(info)) not in ("f32", "f16"):
        return False
    other = other_operand(layer.output)
    if not layer.inputs[0].info == other.info == product.output.info == info or not planner.prepare(other):
        return False
    planner.agenda.absorb(product)
    sources, activation = (planner.tensor(layer.inputs[0]), planner.tensor(other)), function_arguments(layer.descriptor)
    map_elements(planner, f"gated_{precision}", 6, planner.output(product.output), *sources, activation=activation)
    return True


def _apply_function(planner: Planner, layer: AnyLayer, activation: dict[str, Any] | None) -> None:
    source, precision = layer.inputs[0], precision_of(layer.output.info)
    if precision == "q8" and (table := activation_arguments(layer)):
        activation = table
    elif precision not in ("f32", "f16") or precision != precision_of(source.info):
        _through_floats(planner, layer, "unary_f32", source, activation=activation)
        return
    map_elements(
        planner, f"unary_{precision}", 5, planner.output(layer.output), planner.tensor(source), activation=activation
    )


def _operation(layer: AnyLayer) -> str:
    return str(getattr(layer.descriptor, "operation", "prelu"))


def _is_integral(layer: AnyLayer) -> bool:
    output = layer.output.info
    return is_plain(output, "int32", "int64") and all(slot.info.same_type(output) for slot in layer.inputs)


def _binary_refusal(layer: AnyLayer) -> str | None:
    if _is_integral(layer):
        return None if _operation(layer) in INTEGER_OPERATIONS else _no_kernel(layer)
    if not all(map(holds_reals, _infos(layer))):
        return _no_kernel(layer)
    if _operation(layer) == "power":
        return None if power_arguments(layer) else "its exponent is not one constant of moderate size"
    return None if _operation(layer) in _OPERATIONS else _no_kernel(layer)


def _stored_as(planner: Planner, slot: OutputSlot, info: TensorInfo) -> View | None:
    """A q8 tensor under another quantisation, if that takes no step."""
    if slot.info.same_type(info):
        return planner.tensor(slot)
    return View.of_constant(stored_as(slot, info)) if slot.is_constant else None


@lowers(ArithmeticBase, PreluDescriptor, refusal=_binary_refusal)
def binary(planner: Planner, layer: AnyLayer) -> None:
    operation, precision, (a, b) = _operation(layer), shared_precision(*_infos(layer)), layer.inputs
    if _is_integral(layer):
        exact_step(planner, layer, operation, planner.tensor(a), planner.tensor(b))
    elif operation == "power":
        if not lower_as_table(planner, layer):
            _apply_function(planner, layer, power_arguments(layer))
    elif precision is None:
        unbounded = operation_arguments(operation, FLOAT32, FLOAT32, FLOAT32, -np.inf, np.inf)
        _through_floats(planner, layer, "binary_f32", a, b, operation=unbounded)
    elif not any(lower(planner, layer) for lower in (lower_as_table, _lower_with_normalization, _lower_as_scaling)):
        _binary_step(planner, layer, operation, precision)


def _binary_step(planner: Planner, layer: AnyLayer, operation: str, precision: str) -> None:
    (a, b), (output, low, high) = layer.inputs, absorb_clamp(planner, layer.output)
    first, second = planner.tensor(a), planner.tensor(b)
    if precision == "q8" and operation in ("maximum", "minimum"):
        stored_a, stored_b = _stored_as(planner, a, output.info), _stored_as(planner, b, output.info)
        if stored_a and stored_b:
            operation, first, second = f"stored_{operation}", stored_a, stored_b
    map_elements(
        planner,
        f"binary_{precision}",
        8 if precision == "q8" else 2,
        planner.output(output),
        first,
        second,
        operation=operation_arguments(operation, a.info, b.info, output.info, low, high),
    )


def _lower_with_normalization(planner: Planner, layer: AnyLayer) -> bool:
    """A residual sum of floats that only a layer normalisation reads is never stored."""
    norm, (a, b), info = (
        planner.agenda.follower(layer.output, LayerNormalizationDescriptor),
        layer.inputs,
        layer.output.info,
    )
    if norm is None or _operation(layer) != "add" or info.quantization or not a.info == b.info == info:
        return False
    from armnn_py.backends.accelerated.lowering.normalization import standardize_sum

    planner.agenda.absorb(norm)
    standardize_sum(planner, norm, a, b)
    return True


def _lower_as_scaling(planner: Planner, layer: AnyLayer) -> bool:
    """Squeeze-excite's product, which only a pointwise convolution reads, is never stored."""
    if _operation(layer) != "mul" or not (reader := planner.agenda.follower(layer.output, Convolution2dDescriptor)):
        return False
    from armnn_py.backends.accelerated.lowering.convolution import scale_and_project

    return scale_and_project(planner, layer, reader)


def _comparison_refusal(layer: Layer[ComparisonDescriptor]) -> str | None:
    a, b, output = _infos(layer)
    types = ("bool", "int32", "int64") if layer.descriptor.operation in ("equal", "not_equal") else ("int32", "int64")
    comparable = (holds_reals(a) and holds_reals(b)) or (is_plain(a, *types) and a.same_type(b))
    return None if comparable and is_plain(output, "bool") else _no_kernel(layer)


@lowers(ComparisonDescriptor, refusal=_comparison_refusal)
def comparison(planner: Planner, layer: Layer[ComparisonDescriptor]) -> None:
    if lower_as_table(planner, layer):
        return
    a, b = (
        converted(planner, planner.tensor(slot), slot.info, FLOAT32 if holds_reals(slot.info) else slot.info)
        for slot in layer.inputs
    )
    operation = layer.descriptor.operation
    if operation in _MIRRORED:
        exact_step(planner, layer, _MIRRORED[operation], b, a)
    else:
        exact_step(planner, layer, operation, a, b)


def _logic_refusal(layer: AnyLayer) -> str | None:
    return None if all(is_plain(info, "bool") for info in _infos(layer)) else _no_kernel(layer)


@lowers(LogicalBinaryDescriptor, refusal=_logic_refusal)
def logical_binary(planner: Planner, layer: Layer[LogicalBinaryDescriptor]) -> None:
    exact_step(planner, layer, layer.descriptor.operation, *map(planner.tensor, layer.inputs))


def _select_refusal(layer: AnyLayer) -> str | None:
    condition, chosen, other, output = _infos(layer)
    copies = chosen.same_type(output) and other.same_type(output) and output.dtype.itemsize <= 8
    return None if copies and is_plain(condition, "bool") else _no_kernel(layer)


@lowers(SelectDescriptor, refusal=_select_refusal)
def select(planner: Planner, layer: AnyLayer) -> None:
    exact_step(planner, layer, "select", *map(planner.tensor, layer.inputs))
