"""The arguments of the runs in `elementwise/runs.h`, which epilogues and element-wise layers share."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of, scale_of, stored_values, stored_zero_point
from armnn_py.errors import ArmnnError
from armnn_py.graph import AnyLayer, Array, Descriptor, InputDescriptor, Layer, OutputSlot, TensorInfo
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction, ElementwiseBase, clamp_bounds

_FUNCTIONS = shared_enum("activation_function")
_OPERATIONS = shared_enum("binary_operation")
_BYTES = np.arange(256, dtype=np.uint8).view(np.int8)
_ADD_FRACTION_BITS = shared_constant("ADD_FRACTION_BITS")
_LARGEST_EXPONENT = 64  # an exponent multiplies the rounding errors


def stored_byte(value: float, info: TensorInfo) -> int:
    """A real value as a q8 tensor stores it, saturated."""
    steps = float(np.float32(min(max(value / scale_of(info), -256.0), 256.0)))
    return min(max(int(steps + math.copysign(0.5, steps)) + stored_zero_point(info), -128), 127)


def stored_as(constant: OutputSlot, info: TensorInfo) -> Array:
    """A constant's real values as a q8 tensor stores them, saturated."""

    def make() -> Array:
        return np.array(stored_values(info.quantize(constant.info.dequantize(constant.read())), info), order="C")

    return derived(constant, ("requantised", constant.info, info.dtype, info.quantization), make)


def absorb_clamp(planner: Planner, slot: OutputSlot) -> tuple[OutputSlot, float, float]:
    """Absorbs the ReLUs that follow a tensor and keep its type. Gives their last output and their bounds.

    In q8 the bounds are stored values, as ints; otherwise they are floats, infinite if there is no ReLU.
    """
    low, high = -math.inf, math.inf
    while (layer := planner.agenda.follower(slot, ActivationDescriptor)) and layer.output.info.same_type(slot.info):
        if (bounds := clamp_bounds(layer.descriptor)) is None:
            break
        low, high = (min(max(bound, bounds[0]), bounds[1]) for bound in (low, high))
        planner.agenda.absorb(layer)
        slot = layer.output
    if precision_of(slot.info) == "q8":
        return slot, stored_byte(low, slot.info), stored_byte(high, slot.info)
    return slot, low, high


def absorb_rescaling(planner: Planner, slot: OutputSlot) -> tuple[OutputSlot, dict[str, Any]]:
    """Absorbs a linear activation of a float function's result. Gives its output and its part of `activation_args`."""
    layer = planner.agenda.follower(slot, ActivationDescriptor)
    if layer is None or layer.descriptor.function is not ActivationFunction.LINEAR:
        return slot, {}
    if precision_of(slot.info) == "q8" or not layer.output.info.same_type(slot.info):
        return slot, {}
    planner.agenda.absorb(layer)
    return layer.output, {"rescales": True, "scale": layer.descriptor.a, "shift": layer.descriptor.b}


class ByteStage(NamedTuple):
    """An element-wise layer with one varying input. Each other input is the bytes of a single constant."""

    descriptor: Descriptor
    inputs: tuple[TensorInfo, ...]
    constants: tuple[bytes | None, ...]
    output: TensorInfo


@lru_cache(maxsize=1024)
def byte_table(stages: tuple[ByteStage, ...]) -> Array | None:
    """The stored result of a chain of layers for each stored byte, or None if CpuRef cannot give it."""
    from armnn_py.backends.reference import CpuRef

    source = stages[0].inputs[stages[0].constants.index(None)]
    values = stored_values(_BYTES.view(source.dtype), source).view(source.dtype)
    for descriptor, infos, constants, output in stages:
        layer = Layer(descriptor, Layer(InputDescriptor(), [], infos, "").outputs, [output], "")
        operands = [
            values if each is None else np.frombuffer(each, info.dtype)
            for each, info in zip(constants, infos, strict=True)
        ]
        try:
            (values,) = CpuRef().create_workload(layer)(operands)
        except ArmnnError:
            return None
    return stored_values(values, stages[-1].output)


def lookup_arguments(table: Array) -> dict[str, Any]:
    """The `activation_args` that apply a table of bytes."""
    is_identity = table.tobytes() == _BYTES.tobytes()
    return {"function": _FUNCTIONS["none"]} if is_identity else {"function": _FUNCTIONS["table"], "table": table}


def table_arguments(descriptor: Descriptor, source: TensorInfo, target: TensorInfo) -> dict[str, Any] | None:
    """The `activation_args` of any element-wise layer from one q8 tensor to another."""
    table = byte_table((ByteStage(descriptor, (source.with_shape(None),), (None,), target.with_shape(None)),))
    return None if table is None else lookup_arguments(table)


def activation_arguments(layer: AnyLayer) -> dict[str, Any] | None:
    """The `activation_args` that do a layer's work, if any do. Function 0 means that it changes no stored value."""
    descriptor = layer.descriptor
    if not isinstance(descriptor, ElementwiseBase) or len(layer.input_slots) != 1:
        return None
    source, target = layer.inputs[0].info, layer.output.info
    precision = precision_of(source)
    if precision is None or precision != precision_of(target):
        return None
    return table_arguments(descriptor, source, target) if precision == "q8" else function_arguments(descriptor)


def function_arguments(descriptor: Descriptor) -> dict[str, Any] | None:
    """The `activation_args` of an activation or a unary operation on floats, if there are any."""
    if (bounds := clamp_bounds(descriptor)) is not None:
        return {"function": _FUNCTIONS["clamp"], "a": bounds[1], "b": bounds[0]}
    if isinstance(descriptor, ActivationDescriptor):
        return {"function": _FUNCTIONS[descriptor.function], "a": descriptor.a, "b": descriptor.b}
    operation = getattr(descriptor, "operation", None)
    return {"function": _FUNCTIONS[operation]} if operation in _FUNCTIONS else None


def power_arguments(layer: AnyLayer) -> dict[str, Any] | None:
    """The `activation_args` of a Power whose exponent is one constant of moderate size."""
    base, exponent = layer.inputs
    if not exponent.is_constant or exponent.info.size != 1 or base.shape != layer.output.shape:
        return None
    real = float(exponent.info.dequantize(exponent.read()).item())
    if not abs(real) <= _LARGEST_EXPONENT:
        return None
    kind = "whole_power" if real.is_integer() else "half_power" if real == 0.5 else "fractional_power"
    return {"function": _FUNCTIONS[kind], "a": real}


def operation_arguments(
    operation: str, a: TensorInfo, b: TensorInfo, out: TensorInfo, low: float, high: float
) -> dict[str, Any]:
    """The `operation_args` for tensors of one precision, with bounds from `absorb_clamp`."""
    return {
        "kind": _OPERATIONS[operation],
        "add": add_arguments(a, b, out, low, high, subtract=operation == "sub"),
        "scales": [scale_of(info) for info in (out, a, b)],
        "zero_points": [stored_zero_point(info) for info in (out, a, b)],
    }


def add_arguments(
    a: TensorInfo, b: TensorInfo, out: TensorInfo, low: float, high: float, *, subtract: bool = False
) -> dict[str, Any]:
    """The `add_args` for tensors of one precision, with bounds from `absorb_clamp`. Only q8 can `subtract`."""
    if out.quantization is None:
        return {"low": low, "high": high}
    scales = [scale_of(a) / scale_of(out), (-1 if subtract else 1) * scale_of(b) / scale_of(out)]
    zero_points = stored_zero_point(a), stored_zero_point(b)

    def offset(first: float, second: float) -> float:
        return stored_zero_point(out) - first * zero_points[0] - second * zero_points[1]

    # A byte times 2^8, times a multiplier, over 2^15, has the fraction bits.
    one, step = 1 << _ADD_FRACTION_BITS + 7, 1 << _ADD_FRACTION_BITS
    multipliers = [round(scale * one) for scale in scales]
    bias = round((offset(multipliers[0] / one, multipliers[1] / one) + 0.5) * step)
    if sum(map(abs, multipliers)) < 32767 and abs(bias) < 32768:
        return {"low": low, "high": high, "is_fixed_point": True, "multipliers": multipliers, "bias": bias}
    scales = [min(max(scale, -1e30), 1e30) for scale in scales]
    return {"low": low, "high": high, "scales": scales, "offset": offset(*scales)}
