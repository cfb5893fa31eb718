"""The layers after a convolution that its kernel can do while the result is in registers or in cache."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.convolution.images import image_arguments
from armnn_py.backends.accelerated.elementwise.runs import (
    absorb_clamp,
    absorb_rescaling,
    activation_arguments,
    add_arguments,
    operation_arguments,
    stored_as,
)
from armnn_py.backends.accelerated.gemm.filters import Filter
from armnn_py.backends.accelerated.plan.agenda import other_operand
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of, shared_precision, stored_values, stored_zero_point
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Array, OutputSlot
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation, ElementwiseBase, PreluDescriptor

_WIDEST_VECTOR = 64  # elements


class Prelu(NamedTuple):
    slopes: Array  # as the plan stores them: one for each channel, or one for all
    operation: dict[str, Any]


class Epilogue(NamedTuple):
    """`result` is the last tensor that the fused layers make. The residual is added first unless there is an `add`."""

    result: OutputSlot
    low: float
    high: float
    zero_point: int
    activation: dict[str, Any] | None = None
    residual: View | None = None
    add: dict[str, Any] | None = None
    ceilings: Array | None = None  # for the depthwise kernel alone
    prelu: Prelu | None = None

    @property
    def activates(self) -> bool:
        """Whether a function other than the clamp is applied."""
        return self.activation is not None or self.prelu is not None

    def arguments(self, filter: Filter) -> dict[str, Any]:
        """For the kernel that makes this filter's columns."""
        return {
            "slopes": self.prelu and np.pad(filter.per_column(self.prelu.slopes), (0, _WIDEST_VECTOR)),
            "prelu": self.prelu and self.prelu.operation,
            "low": self.low,
            "high": self.high,
            "zero_point": self.zero_point,
            "activation": self.activation,
            "residual": self.residual and image_arguments(self.residual),
            "adds_last": self.add is not None,
            "add": self.add,
        }


def absorb_epilogue(planner: Planner, slot: OutputSlot, *, adds_first: bool = True) -> Epilogue:
    """Takes over what follows `slot`. `adds_first` says that the kernel can add a float residual before it clamps."""
    precision, zero_point, residual = precision_of(slot.info), stored_zero_point(slot.info), None
    if precision is None:
        return Epilogue(*absorb_clamp(planner, slot), 0)
    if adds_first and precision != "q8" and (addition := _residual_addition(planner, slot)):
        layer, other = addition
        planner.agenda.absorb(layer)
        slot, residual = layer.output, planner.rows(other)
    slot, low, high = absorb_clamp(planner, slot)
    epilogue = Epilogue(slot, low, high, zero_point, residual=residual)

    activation = planner.agenda.follower(slot, ElementwiseBase)
    if (
        activation
        and precision_of(activation.output.info) == precision
        and (function := activation_arguments(activation))
    ):
        planner.agenda.absorb(activation)
        result, rescaling = absorb_rescaling(planner, activation.output)
        epilogue = epilogue._replace(result=result, activation=function | rescaling)
    else:
        epilogue = _absorb_prelu(planner, epilogue)

    if residual is None and (addition := _residual_addition(planner, epilogue.result)):
        layer, other = addition
        planner.agenda.absorb(layer)
        result, low, high = absorb_clamp(planner, layer.output)
        add = add_arguments(epilogue.result.info, other.info, layer.output.info, low, high)
        epilogue = epilogue._replace(result=result, residual=planner.rows(other), add=add)
    return epilogue


def _absorb_prelu(planner: Planner, epilogue: Epilogue) -> Epilogue:
    layer = planner.agenda.follower(epilogue.result, PreluDescriptor)
    if layer is None or not _is_per_channel(layer.inputs[1], epilogue.result):
        return epilogue
    source, slopes = layer.inputs
    if not shared_precision(source.info, slopes.info, layer.output.info):
        return epilogue
    planner.agenda.absorb(layer)
    result, low, high = absorb_clamp(planner, layer.output)
    operation = operation_arguments("prelu", source.info, slopes.info, result.info, low, high)
    return epilogue._replace(result=result, prelu=Prelu(stored_values(slopes.read(), slopes.info), operation))


def _is_per_channel(operand: OutputSlot, slot: OutputSlot) -> bool:
    """Whether an operand is a constant that has a value for each of a tensor's channels, or one for all."""
    if not operand.is_constant or operand.info.rank > slot.info.rank:
        return False
    return operand.info.size == 1 or operand.shape[-1] == operand.info.size == slot.shape[-1]


def absorb_ceilings(planner: Planner, epilogue: Epilogue) -> Epilogue:
    """Takes over an 8-bit Minimum with a constant per channel: what equalising a network's channels makes of ReLU6."""
    slot, layer = epilogue.result, planner.agenda.follower(epilogue.result, ArithmeticBase)
    if layer is None or layer.descriptor.operation is not BinaryOperation.MINIMUM or layer.output.info != slot.info:
        return epilogue
    limits = other_operand(slot)
    if epilogue.activates or epilogue.residual or {precision_of(slot.info), precision_of(limits.info)} != {"q8"}:
        return epilogue
    if not limits.is_constant or limits.shape[-1:] != slot.shape[-1:] or limits.info.size != slot.shape[-1]:
        return epilogue
    planner.agenda.absorb(layer)
    return epilogue._replace(result=layer.output, ceilings=stored_as(limits, slot.info))


def _residual_addition(planner: Planner, slot: OutputSlot) -> tuple[AnyLayer, OutputSlot] | None:
    layer = planner.agenda.follower(slot, ArithmeticBase)
    if layer is None or layer.descriptor.operation is not BinaryOperation.ADD:
        return None
    other = other_operand(slot)
    if precision_of(slot.info) != shared_precision(other.info, layer.output.info) or other.shape != slot.shape:
        return None
    # A convolution that comes later does the addition itself.
    is_available = planner.is_ready if isinstance(other.layer.descriptor, ConvolutionBase) else planner.prepare
    return (layer, other) if is_available(other) else None
