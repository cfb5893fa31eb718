"""The layers that spell out a norm, a softmax or a reduction, whose intermediate values float16 cannot hold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from armnn_py.graph import AnyLayer, Descriptor, OutputSlot
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ElementwiseUnaryDescriptor,
    SelectDescriptor,
    UnaryOperation,
)
from armnn_py.layers.matmul import BatchMatMulDescriptor
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor, PoolingAlgorithm
from armnn_py.layers.reduction import CumSumDescriptor, ReduceOperation, ReductionBase
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.optimizer.passes.matching import source

_MOVING = (BroadcastToDescriptor, PermutationBase, ReshapeDescriptor, TileDescriptor)
_COMPUTING = (ActivationDescriptor, ArithmeticBase, ElementwiseUnaryDescriptor, SelectDescriptor)
_GROWING = (BinaryOperation.MUL, BinaryOperation.POWER, BinaryOperation.SQ_DIFF, UnaryOperation.EXP)
_FARTHEST_TERM = 3  # layers before the sum


def find_statistics(layers: Iterable[AnyLayer], dtype: np.dtype[Any]) -> set[AnyLayer]:
    """The layers of this type that make the terms of a sum, add them up, work on the result or apply it.

    A mean or a softmax that stands alone is left out, since its kernel works in float32 anyway.
    """
    found: set[AnyLayer] = set()
    statistics: set[OutputSlot] = set()

    def take(layer: AnyLayer) -> None:
        pending = [layer]
        while pending:
            found.add(each := pending.pop())
            pending += [slot.layer for slot in each.inputs if slot in statistics and slot.layer not in found]

    for layer in layers:
        if not _works_in(layer, dtype):
            continue
        descriptor = layer.descriptor
        if operation := _total(descriptor):
            terms = _terms(source(layer), dtype, _FARTHEST_TERM)
            if terms or not isinstance(descriptor, Pooling2dDescriptor):
                statistics.add(layer.output)
            if terms or operation is not ReduceOperation.MEAN:
                found |= terms
                take(layer)
        elif _multiplies_by_itself(layer):
            statistics.add(layer.output)
            take(layer)
        elif isinstance(descriptor, SoftmaxDescriptor):
            statistics.add(layer.output)
        elif not statistics.isdisjoint(layer.inputs):
            if isinstance(descriptor, (*_COMPUTING, BatchMatMulDescriptor)):
                take(layer)
            others = (slot for slot in layer.inputs if slot not in statistics and not slot.is_constant)
            if isinstance(descriptor, _COMPUTING + _MOVING) and all(slot.info.dtype != dtype for slot in others):
                statistics.add(layer.output)
    return found


def _works_in(layer: AnyLayer, dtype: np.dtype[Any]) -> bool:
    return len(layer.outputs) == 1 and layer.output.info.dtype == dtype


def _total(descriptor: Descriptor) -> ReduceOperation | None:
    """How a layer combines many values, if it does more than choose among them."""
    if isinstance(descriptor, Pooling2dDescriptor) and descriptor.pool_type is PoolingAlgorithm.AVERAGE:
        return ReduceOperation.MEAN
    if isinstance(descriptor, CumSumDescriptor):
        return ReduceOperation.SUM
    if not isinstance(descriptor, ReductionBase):
        return None
    return (
        None
        if descriptor.reduce_operation in (ReduceOperation.MAX, ReduceOperation.MIN)
        else descriptor.reduce_operation
    )


def _multiplies_by_itself(layer: AnyLayer) -> bool:
    """Whether a product sums squares, as a squared length or a Gram matrix does."""
    return isinstance(layer.descriptor, BatchMatMulDescriptor) and len(set(map(_unmoved, layer.inputs))) == 1


def _unmoved(slot: OutputSlot) -> OutputSlot:
    while isinstance(slot.layer.descriptor, _MOVING):
        slot = source(slot.layer)
    return slot


def _terms(slot: OutputSlot, dtype: np.dtype[Any], depth: int) -> set[AnyLayer]:
    """The layers from a product, a power or an exponential to `slot`, and any difference that they start from."""
    layer, descriptor = slot.layer, slot.layer.descriptor
    if depth == 0 or not isinstance(descriptor, _COMPUTING + _MOVING) or not _works_in(layer, dtype):
        return set()
    earlier = set().union(*(_terms(each, dtype, depth - 1) for each in layer.inputs))
    if _operation(layer) not in (*_GROWING, ActivationFunction.SQUARE):
        return earlier and earlier | {layer}
    differences = (each.layer for each in layer.inputs if _operation(each.layer) is BinaryOperation.SUB)
    return {layer, *earlier, *(each for each in differences if _works_in(each, dtype))}


def _operation(layer: AnyLayer) -> object:
    return getattr(layer.descriptor, "operation", None) or getattr(layer.descriptor, "function", None)
