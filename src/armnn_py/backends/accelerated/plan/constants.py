"""What is made from constants, once for all the shapes of a model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np

from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.graph import Array, ConstantDescriptor, OutputSlot
from armnn_py.graph.expendable import ExpendableConstant

T = TypeVar("T")

_COMPARED_BY_VALUE = 64  # elements; a larger constant is known by its identity, since its value may have been released


def _descriptor(constant: OutputSlot) -> ConstantDescriptor:
    descriptor = constant.layer.descriptor
    assert isinstance(descriptor, ConstantDescriptor)
    return descriptor


def value_of(constant: OutputSlot) -> Array:
    return _descriptor(constant).value


def derived(constant: OutputSlot, key: Hashable, make: Callable[[], T], *others: OutputSlot) -> T:
    """What `make` makes of a constant and perhaps some others, made once for all the shapes of a model."""
    known, descriptors = _descriptor(constant).derived, list(map(_descriptor, others))
    pairs = zip(others, descriptors, strict=True)
    key = (key, *[each if slot.info.size <= _COMPARED_BY_VALUE else id(each) for slot, each in pairs])
    if key not in known:
        known[key] = make(), descriptors  # which keeps their identities from being used again
    made: T = known[key][0]
    return made


def once_if_constant(steps: StepList, slots: Sequence[OutputSlot], form: Hashable, make: Callable[[], T]) -> T:
    """What `make` makes of some tensors. If they are all constant, it is made once for all the shapes of a model."""
    if not all(slot.is_constant for slot in slots):
        return make()
    return derived(slots[0], (form, steps.target.name, *(slot.info for slot in slots)), make, *slots[1:])


def release(constant: OutputSlot, unpack: Callable[[], Array]) -> None:
    """Lets a model free a constant that it has packed. `unpack` gives its values again, in C order."""
    descriptor, shape = _descriptor(constant), constant.shape
    if isinstance(descriptor, ExpendableConstant):
        descriptor.drop_value(lambda array: np.copyto(array, unpack().reshape(shape)))
