"""What is made from constants, once for all the shapes of a model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.graph import ConstantDescriptor, OutputSlot

T = TypeVar("T")


def derived(constant: OutputSlot, key: Hashable, make: Callable[[], T]) -> T:
    """What `make` makes of a constant, made once for all the shapes of a model."""
    descriptor = constant.layer.descriptor
    assert isinstance(descriptor, ConstantDescriptor)
    if key not in descriptor.derived:
        descriptor.derived[key] = make()
    made: T = descriptor.derived[key]
    return made


def once_if_constant(steps: StepList, slots: Sequence[OutputSlot], form: Hashable, make: Callable[[], T]) -> T:
    """What `make` makes of some tensors. If they are all constant, it is made once for all the shapes of a model."""
    if any(slot.value is None for slot in slots):
        return make()
    others = [slot.layer.descriptor for slot in slots[1:]]
    return derived(slots[0], (form, steps.target.name, *others, *(slot.info for slot in slots)), make)
