"""Recognises attention among the layers that exporters spell it in."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, NamedTuple

from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.graph import AnyLayer, Descriptor, Layer, OutputSlot, Shape
from armnn_py.layers.elementwise import (
    ArithmeticBase,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    SelectDescriptor,
)
from armnn_py.layers.matmul import BatchMatMulDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor

_MOST_EDITS = 4  # as in matmul/arguments.h


class EditKind(IntEnum):
    """`score_edit` in attention/weighing.c."""

    ADD = 0
    MULTIPLY = 1
    KEEP = 2
    DROP = 3


class Edit(NamedTuple):
    kind: EditKind
    mask: OutputSlot
    value: float
    shape: Shape  # of the scores at this point
    factor: float = 1.0


class Attention(NamedTuple):
    """`chain` runs from the product that scores the keys to the product that mixes the values."""

    chain: list[Layer[Any]]
    edits: list[Edit]
    beta: float
    clears_nan: bool


def find_attention(plan: Planner, scoring: Layer[BatchMatMulDescriptor]) -> Attention | None:
    """A product; scales, masks and reshapes of the stack, in any order; softmax; and another product."""
    if precision_of(scoring.output.info) not in ("f32", "f16") or not _is_plain_product(scoring):
        return None
    if scoring.output.shape[-2] == 1:  # a decoder's single query would not repay packing the keys
        return None
    chain: list[Layer[Any]] = [scoring]
    edits: list[Edit] = []
    factor = 1.0
    while (layer := _next(plan, chain)) and not isinstance(layer.descriptor, SoftmaxDescriptor):
        if (scale := _scale(layer, chain[-1].output)) is not None:
            factor *= scale
        elif (edit := _edit(layer, chain[-1].output)) is not None and len(edits) < _MOST_EDITS:
            edits.append(edit._replace(factor=factor))
            factor = 1.0
        elif not isinstance(layer.descriptor, ReshapeDescriptor):
            return None
        if not 1e-30 < abs(factor) < 1e30:
            return None
        chain.append(layer)
    if layer is None or (layer.descriptor.axis + 1) % layer.output.info.rank:
        return None
    beta, guard = factor * layer.descriptor.beta, _nan_guard(plan, layer.output)
    chain += [layer, *guard]
    while (layer := _next(plan, chain)) and isinstance(layer.descriptor, ReshapeDescriptor):
        chain.append(layer)
    weights, mixing = chain[-1].output, plan.follower(chain[-1].output, BatchMatMulDescriptor)
    if mixing is None or mixing.inputs[0] is not weights or mixing.descriptor.transpose_x or not 0 < beta < 1e30:
        return None
    if not _is_plain_product(mixing) or mixing.output.shape[:-1] != weights.shape[:-1]:
        return None
    return Attention([*chain, mixing], edits, beta, bool(guard))


def _is_plain_product(layer: Layer[BatchMatMulDescriptor]) -> bool:
    alike = all(slot.info.same_type(layer.output.info) for slot in layer.inputs)
    return alike and not layer.descriptor.data_layout_x.channels_last


def _next(plan: Planner, chain: list[Layer[Any]]) -> Layer[Any] | None:
    """The only reader of the scores, if it gives as many matrices of the same kind."""
    scores = chain[-1].output
    layer = plan.follower(scores, Descriptor)
    if layer is None or not layer.output.info.same_type(scores.info) or layer.output.info.size != scores.info.size:
        return None
    return layer if layer.output.shape[-2:] == scores.shape[-2:] else None


def _scalar(slot: OutputSlot) -> float | None:
    value = slot.value
    return float(value.item()) if value is not None and value.size == 1 and value.dtype.kind == "f" else None


def _scale(layer: AnyLayer, scores: OutputSlot) -> float | None:
    place = scores.consumers[0].index
    if not isinstance(layer.descriptor, ArithmeticBase) or not (number := _scalar(layer.inputs[1 - place])):
        return None
    if layer.descriptor.operation is BinaryOperation.DIV and place == 0:
        return 1 / number
    return number if layer.descriptor.operation is BinaryOperation.MUL else None


def _edit(layer: AnyLayer, scores: OutputSlot) -> Edit | None:
    place, shape = scores.consumers[0].index, layer.output.shape
    if isinstance(layer.descriptor, SelectDescriptor) and (fill := _scalar(layer.inputs[3 - place])) is not None:
        return Edit(EditKind.KEEP if place == 1 else EditKind.DROP, layer.inputs[0], fill, shape)
    if isinstance(layer.descriptor, ArithmeticBase) and (mask := layer.inputs[1 - place]).info.same_type(scores.info):
        match layer.descriptor.operation, place:
            case BinaryOperation.ADD, _:
                return Edit(EditKind.ADD, mask, 1, shape)
            case BinaryOperation.SUB, 0:
                return Edit(EditKind.ADD, mask, -1, shape)
            case BinaryOperation.MUL, _:
                return Edit(EditKind.MULTIPLY, mask, 0, shape)
    return None


def _nan_guard(plan: Planner, weights: OutputSlot) -> list[AnyLayer]:
    """The layers of `where(isnan(weights), 0, weights)`, which PyTorch adds for queries that may see no key."""
    if len(weights.consumers) != 3:
        return []
    for reader in weights.consumers:
        test = reader.layer
        if not isinstance(test.descriptor, ComparisonDescriptor) or not plan.is_waiting(test):
            continue
        select = plan.follower(test.output, SelectDescriptor)
        if select is None or test.descriptor.operation is not ComparisonOperation.NOT_EQUAL:
            continue
        if test.inputs == [weights, weights] and select.inputs[2] is weights and _scalar(select.inputs[1]) == 0:
            return [test, select] if select.output.info == weights.info else []
    return []
