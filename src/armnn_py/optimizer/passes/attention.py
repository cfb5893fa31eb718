"""Attention as exporters spell it out: a product, scales and masks, softmax, and another product."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from armnn_py.graph import AnyLayer, InputSlot, Layer, Network, OutputDescriptor, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.attention import AttentionDescriptor, AttentionMask, AttentionScores
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    SelectDescriptor,
)
from armnn_py.layers.matmul import BatchMatMulDescriptor
from armnn_py.layers.movement import ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor
from armnn_py.optimizer.passes.attention_operands import is_moderate, reshaped, scalar_factor
from armnn_py.optimizer.passes.matching import is_float, producer, rule, scalar, source

_MOST_MASKS, _MOST_STEPS, _HIGHEST_RANK = 4, 16, 7  # beyond these a backend is better off with the separate layers
_ARITHMETIC = {
    BinaryOperation.ADD: AttentionMask.ADD,
    BinaryOperation.SUB: AttentionMask.SUBTRACT,
    BinaryOperation.MUL: AttentionMask.MULTIPLY,
}


class _Operand(NamedTuple):
    """A tensor, and the stack of matrices that it broadcasts to where it is read."""

    slot: OutputSlot
    stack: Shape
    is_transposed: bool = False


@rule(BatchMatMulDescriptor)
def fuse_attention(network: Network, mixing: Layer[BatchMatMulDescriptor]) -> Replacement:
    if mixing.descriptor.transpose_x or not _is_plain_product(mixing):
        return None
    path = [mixing.input_slots[0]]
    while _only_rearranges(path[-1].source.layer):
        path.append(path[-1].source.layer.input_slots[0])
    weights = path[-1].source
    guarded = _under_nan_guard(weights)
    softmax = producer(guarded or weights, SoftmaxDescriptor)
    if softmax is None or (softmax.descriptor.axis + 1) % weights.info.rank:
        return None
    onlookers = [reader for slot in path for reader in slot.source.consumers if reader is not slot]
    steps = _steps_to(softmax.input_slots[0], _MOST_STEPS)
    if steps is None or not all(map(_only_leaves, onlookers)) or source(mixing).shape[:-1] != mixing.output.shape[:-1]:
        return None
    scoring = steps[0].source.layer
    if (found := _interpret(steps)) is None or not isinstance(scoring.descriptor, BatchMatMulDescriptor):
        return None
    descriptor, masks = found
    operands = [
        _Operand(scoring.inputs[0], scoring.output.shape[:-2], scoring.descriptor.transpose_x),
        _Operand(scoring.inputs[1], scoring.output.shape[:-2], not scoring.descriptor.transpose_y),
        _Operand(mixing.inputs[1], mixing.output.shape[:-2], mixing.descriptor.transpose_y),
        *masks,
    ]
    floats = [*scoring.inputs, *(reader.source for reader in onlookers)]
    floats += [mask.slot for kind, mask in zip(descriptor.masks, masks, strict=True) if not kind.is_boolean]
    if not all(slot.info.same_type(mixing.output.info) for slot in floats):
        return None
    if not is_moderate(descriptor.scale) or not 0 < descriptor.beta < 1e30:
        return None
    if (inputs := _in_one_stack(network, operands, mixing.output)) is None:
        return None
    scores_output = AttentionScores.WEIGHTS if onlookers else AttentionScores.NONE
    network.add(descriptor.replace(zeroes_nan_rows=bool(guarded), scores_output=scores_output), *inputs)
    outputs = network.newest.outputs
    for reader in onlookers:
        network.reconnect(reader, reshaped(network, outputs[1], reader.source.shape))
    return reshaped(network, outputs[0], mixing.output.shape)


def _is_plain_product(layer: AnyLayer) -> bool:
    product, output = layer.descriptor, layer.output.info
    if not isinstance(product, BatchMatMulDescriptor) or product.adjoint_x or product.adjoint_y:
        return False
    alike = all(slot.info.same_type(output) and slot.info.is_static for slot in layer.inputs)
    return alike and is_float(layer.output) and not product.data_layout_x.channels_last and output.size != 0


def _only_rearranges(layer: AnyLayer) -> bool:
    """A Reshape of the stack alone, or a Cast such as takes a float16 softmax to float32 and back."""
    if not isinstance(layer.descriptor, ReshapeDescriptor | CastDescriptor) or not is_ranked(layer):
        return False
    x, result = source(layer), layer.output
    if isinstance(layer.descriptor, CastDescriptor):
        return {x.info.dtype.name, result.info.dtype.name} <= {"float16", "float32"}
    return x.info.is_static and x.shape[-2:] == result.shape[-2:]


def _only_leaves(reader: InputSlot) -> bool:
    """Whether the weights go only to outputs. A layer that read them might feed the values, making a cycle."""
    layer = reader.layer
    readers = layer.output.consumers if isinstance(layer.descriptor, ReshapeDescriptor) else [reader]
    return all(isinstance(each.layer.descriptor, OutputDescriptor) for each in readers)


def _under_nan_guard(slot: OutputSlot) -> OutputSlot | None:
    """The w of `where(isnan(w), 0, w)`, which PyTorch adds for queries that may see no key."""
    if (select := producer(slot, SelectDescriptor)) is None:
        return None
    condition, zero, weights = select.inputs
    test = producer(condition, ComparisonDescriptor, sole=True)
    if test is None or test.descriptor.operation is not ComparisonOperation.NOT_EQUAL or scalar(zero) != 0:
        return None
    is_private = test.inputs == [weights, weights] and len(weights.consumers) == 3
    return weights if is_private and weights.info == slot.info else None


def _steps_to(reader: InputSlot, most: int) -> list[InputSlot] | None:
    """The slots through which scores pass from a product to `reader`, if nothing else reads them on their way."""
    scores, layer = reader.source, reader.source.layer
    if most == 0 or len(scores.consumers) > 1 or not is_float(scores) or not is_ranked(layer):
        return None
    if _is_plain_product(layer):
        return [reader]
    if _only_rearranges(layer):
        ways = list(layer.input_slots)
    elif isinstance(layer.descriptor, ArithmeticBase | SelectDescriptor | ActivationDescriptor):
        ways = [slot for slot in layer.input_slots if slot.source.info == scores.info]
    else:
        return None
    return next(([*steps, reader] for way in ways if (steps := _steps_to(way, most - 1))), None)


def _interpret(steps: list[InputSlot]) -> tuple[AttentionDescriptor, list[_Operand]] | None:
    """The descriptor and masks for the steps up to a softmax, if they come in an order that the layer has."""
    factors, slope, kinds, fills = [1.0], None, [], set()  # a factor before each mask, and one after them
    masks: list[_Operand] = []
    for step in steps[:-1]:
        layer, descriptor = step.layer, step.layer.descriptor
        if (scaling := scalar_factor(layer)) and scaling[0] is step.source:
            factors[-1] *= scaling[1]
        elif isinstance(descriptor, ActivationDescriptor):
            if descriptor.function is not ActivationFunction.TANH or masks or slope is not None:
                return None
            slope, factors[0] = factors[0] * descriptor.b, descriptor.a
        elif not _only_rearranges(layer):
            if (mask := _mask(step)) is None:
                return None
            kinds.append(mask[0])
            masks.append(_Operand(mask[1], layer.output.shape[:-2]))
            fills |= mask[2]
            factors.append(1.0)
    if (
        len(masks) > _MOST_MASKS
        or len(fills) > 1
        or set(factors[1:-1]) - {1}
        or (slope is not None and factors[0] <= 0)
    ):
        return None
    softmax: Any = steps[-1].layer.descriptor
    attention = AttentionDescriptor(
        scale=factors[0] if slope is None else factors[0] * slope,
        softcap=0 if slope is None else factors[0],
        masks=tuple(kinds),
        fill=min(fills, default=-math.inf),
        beta=softmax.beta * (factors[-1] if masks else 1),
    )
    return attention, masks


def _mask(step: InputSlot) -> tuple[AttentionMask, OutputSlot, set[float]] | None:
    """What a layer does to the scores, with which mask, and the value that it fills in if any."""
    layer, descriptor = step.layer, step.layer.descriptor
    if not all(slot.info.is_static for slot in layer.inputs):
        return None
    if isinstance(descriptor, ArithmeticBase):
        kind = _ARITHMETIC.get(descriptor.operation)
        is_known = kind is not None and (kind is not AttentionMask.SUBTRACT or step.index == 0)
        return (kind, layer.inputs[1 - step.index], set()) if kind and is_known else None
    if step.index == 0 or layer.inputs[0].info.dtype != bool or (fill := scalar(layer.inputs[3 - step.index])) is None:
        return None
    return AttentionMask.KEEP if step.index == 1 else AttentionMask.DROP, layer.inputs[0], {fill}


def _in_one_stack(network: Network, operands: list[_Operand], result: OutputSlot) -> list[OutputSlot] | None:
    """The operands for one of the shapes that the stack takes on its way. Best is the one that the result is given."""
    reader = result.sole_consumer
    stacks = [reader.output.shape[:-2]] if reader and _only_rearranges(reader) else []
    for stack in (*stacks, *(each.stack for each in operands)):
        leading = [sizes for each in operands if (sizes := _restacked(each, stack)) is not None]
        if len(leading) == len(operands) and len(stack) + 2 <= _HIGHEST_RANK:
            queries, *others = (_arranged(network, *each) for each in zip(operands, leading, strict=True))
            whole = (*stack, *queries.shape[-2:])
            return [queries if queries.shape == whole else network.add(BroadcastToDescriptor(whole), queries), *others]
    return None


def _restacked(operand: _Operand, stack: Shape) -> Shape | None:
    """The leading sizes with which an operand broadcasts in the same way to a stack of as many matrices."""
    own = operand.slot.shape[:-2]
    while own and own[0] == 1:
        own = own[1:]
    spanned = operand.stack[len(operand.stack) - len(own) :]
    for start in range(len(stack) + 1):
        if stack[start:] == spanned:
            return (1,) * start + own
        if own == spanned and math.prod(stack[start:]) == math.prod(own):
            return (1,) * start + stack[start:]
    return None


def _arranged(network: Network, operand: _Operand, leading: Shape) -> OutputSlot:
    x, rank = operand.slot, operand.slot.info.rank
    if operand.is_transposed:
        x = network.add(TransposeDescriptor((*range(rank - 2), rank - 1, rank - 2)), x)
    return reshaped(network, x, (*leading, *(1, 1, *x.shape)[-2:]))
