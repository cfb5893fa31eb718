"""Rotary embeddings as exporters spell them out."""

from __future__ import annotations

from armnn_py.graph import OPEN, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.attention import RotaryEmbeddingDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation, ElementwiseUnaryDescriptor, UnaryOperation
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.optimizer.passes.matching import either_order, is_float, operands, producer, rebuild, rule, source


@rule(ArithmeticBase)
def fuse_rotary_embedding(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """x * cos + concat(-second half of x, first half of x) * sin, or the same with each pair of neighbours."""
    info = layer.output.info
    if layer.descriptor.operation is not BinaryOperation.ADD or not is_float(layer.output):
        return None
    for straight, crossed in either_order(layer.inputs):
        for turned, sines in either_order(operands(crossed, BinaryOperation.MUL)):
            halves = _quarter_turned(turned)
            if (x := halves or _pairs_turned(turned)) is None or not x.info.same_type(info):
                continue
            for same, cosines in either_order(operands(straight, BinaryOperation.MUL)):
                tables = (cosines.info, sines.info)
                if same is x and all(each.same_type(info) and each.dims[-1:] == x.shape[-1:] for each in tables):
                    return rebuild(
                        network, layer, RotaryEmbeddingDescriptor(interleaved=halves is None), x, cosines, sines
                    )
    return None


def _quarter_turned(slot: OutputSlot) -> OutputSlot | None:
    """The x for which `slot` is its second half, negated, and then its first."""
    first, second = _swapped_parts(slot)
    if first is None or second is None or (half := second.shape[-1]) <= 0:
        return None
    x = _columns_of(first, range(half))
    return x if x is not None and x.info == slot.info and _columns_of(second, range(half, 2 * half)) is x else None


def _pairs_turned(slot: OutputSlot) -> OutputSlot | None:
    """The x for which `slot` is its odd columns, negated, and its even ones in turn."""
    merge = producer(slot, ReshapeDescriptor, sole=True)
    if merge is None or not slot.info.is_static or source(merge).shape[-1:] != (2,):
        return None
    even, odd = _swapped_parts(source(merge))
    if even is None or odd is None or even.shape[-1:] != (1,):
        return None
    x = _columns_of(_without_reshape(even), range(0, slot.shape[-1], 2))
    is_whole = x is not None and x.info == slot.info
    return x if is_whole and _columns_of(_without_reshape(odd), range(1, slot.shape[-1], 2)) is x else None


def _without_reshape(slot: OutputSlot) -> OutputSlot:
    return source(layer) if (layer := producer(slot, ReshapeDescriptor)) else slot


def _swapped_parts(slot: OutputSlot) -> tuple[OutputSlot, OutputSlot] | tuple[None, None]:
    """The a and b of `concat(-b, a)` along the last axis. A Reshape after the negation is left out."""
    join = producer(slot, ConcatDescriptor, sole=True)
    if join is None or len(join.input_slots) != 2 or join.descriptor.view_origins:
        return None, None
    negation = producer(_without_reshape(source(join)), ElementwiseUnaryDescriptor, sole=True)
    if negation is None or negation.descriptor.operation is not UnaryOperation.NEG or not source(negation).shape:
        return None, None
    return (join.inputs[1], source(negation)) if (join.descriptor.axis + 1) % slot.info.rank == 0 else (None, None)


def _columns_of(slot: OutputSlot, columns: range) -> OutputSlot | None:
    """The tensor from which `slot` takes these columns, if they are half of its columns."""
    if (cut := producer(slot, SlicingBase)) is None or slot.shape[-1:] != (len(columns),):
        return None
    x, width = source(cut), 2 * len(columns)
    *others, last = cut.descriptor.indices(x.shape)[slot.index]
    if x.info != slot.info.with_shape((*slot.shape[:-1], width)) or not all(map(_may_take_all, others, x.shape)):
        return None
    return x if isinstance(last, slice) and range(width)[last] == columns else None


def _may_take_all(item: slice | int | None, size: int) -> bool:
    """Whether an index takes a whole axis, given that the result has the size of the axis if that is known."""
    if not isinstance(item, slice) or item.step not in (None, 1):
        return False
    return size != OPEN or (not item.start and item.stop is None)
