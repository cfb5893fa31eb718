"""Rotary embeddings as exporters spell them out."""

from __future__ import annotations

from armnn_py.graph import OPEN, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.attention import RotaryEmbeddingDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation, ElementwiseUnaryDescriptor, UnaryOperation
from armnn_py.layers.movement import ConcatDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.optimizer.passes.matching import either_order, is_float, operands, producer, rebuild, rule, source


@rule(ArithmeticBase)
def fuse_rotary_embedding(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """x * cos + concat(-second half of x, first half of x) * sin."""
    info = layer.output.info
    if layer.descriptor.operation is not BinaryOperation.ADD or not is_float(layer.output):
        return None
    for straight, crossed in either_order(layer.inputs):
        for turned, sines in either_order(operands(crossed, BinaryOperation.MUL)):
            if (x := _quarter_turned(turned)) is None or not x.info.same_type(info):
                continue
            for same, cosines in either_order(operands(straight, BinaryOperation.MUL)):
                tables = (cosines.info, sines.info)
                if same is x and all(each.same_type(info) and each.dims[-1:] == x.shape[-1:] for each in tables):
                    return rebuild(network, layer, RotaryEmbeddingDescriptor(), x, cosines, sines)
    return None


def _quarter_turned(slot: OutputSlot) -> OutputSlot | None:
    """The x for which `slot` is its second half, negated, and then its first."""
    join = producer(slot, ConcatDescriptor, sole=True)
    if join is None or len(join.input_slots) != 2 or join.descriptor.view_origins:
        return None
    negation = producer(source(join), ElementwiseUnaryDescriptor, sole=True)
    if negation is None or negation.descriptor.operation is not UnaryOperation.NEG:
        return None
    x = _halved(join.inputs[1], 0)
    return x if x is not None and x.info == slot.info and _halved(source(negation), 1) is x else None


def _halved(slot: OutputSlot, which: int) -> OutputSlot | None:
    """The tensor of whose last axis `slot` is the first or the second half."""
    if (cut := producer(slot, SlicingBase)) is None or not slot.shape or (half := slot.shape[-1]) <= 0:
        return None
    x = source(cut)
    *others, last = cut.descriptor.indices(x.shape)[slot.index]
    if x.info != slot.info.with_shape((*slot.shape[:-1], 2 * half)) or not all(map(_may_take_all, others, x.shape)):
        return None
    return x if isinstance(last, slice) and range(2 * half)[last] == range(which * half, (which + 1) * half) else None


def _may_take_all(item: slice | int | None, size: int) -> bool:
    """Whether an index takes a whole axis, given that the result has the size of the axis if that is known."""
    if not isinstance(item, slice) or item.step not in (None, 1):
        return False
    return size != OPEN or (not item.start and item.stop is None)
