"""Telling weights from activations, in whichever form an exporter left them."""

from __future__ import annotations

from collections.abc import Callable

from armnn_py.formats.nibbles import Nibbles
from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.graph import Array
from armnn_py.layers.conversion import DequantizeDescriptor

_LONGEST_PREPARATION = 16


def is_constant(slot: Slot) -> bool:
    """Whether a few layers make the tensor from constants alone."""
    pending = [slot]
    for _ in range(_LONGEST_PREPARATION):
        current = pending.pop()
        if not current.is_constant and not current.layer.inputs:
            return False
        pending += current.layer.inputs
        if not pending:
            return True
    return False


def stored_codes(op: Builder, slot: Slot) -> Nibbles | Array:
    """An input's integers, without widening those of 4 bits."""
    return slot.layer.descriptor if isinstance(slot.layer.descriptor, Nibbles) else op.values(slot)


def rearranged(op: Builder, weights: Slot, rearrange: Callable[[Slot], Slot]) -> Slot:
    """Rearranges the stored integers of dequantised weights, so that their layer can still become a quantised one."""
    if isinstance(weights.layer.descriptor, DequantizeDescriptor):
        return op.add(weights.layer.descriptor, rearrange(weights.layer.inputs[0]))
    return rearrange(weights)
