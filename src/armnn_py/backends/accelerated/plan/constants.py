"""What is made from constants, once for all the shapes of a model."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.graph import Array, ConstantDescriptor, OutputSlot, Shape
from armnn_py.graph.expendable import ExpendableConstant

T = TypeVar("T")


def _descriptor(constant: OutputSlot) -> ConstantDescriptor:
    descriptor = constant.layer.descriptor
    assert isinstance(descriptor, ConstantDescriptor)
    return descriptor


def _is_same(first: ConstantDescriptor, second: ConstantDescriptor) -> bool:
    """A constant that may have been released is known by its identity alone."""
    return first is second or (type(first) is type(second) is ConstantDescriptor and first == second)


def derived(constant: OutputSlot, key: Hashable, make: Callable[[], T], *others: OutputSlot) -> T:
    """What `make` makes of a constant and perhaps some others, made once for all the shapes of a model."""
    known: list[tuple[list[ConstantDescriptor], T]] = _descriptor(constant).derived.setdefault(key, [])
    descriptors = list(map(_descriptor, others))
    for origins, made in known:
        if all(map(_is_same, origins, descriptors)):
            return made
    known.append((descriptors, made := make()))
    return made


def once_if_constant(steps: StepList, slots: Sequence[OutputSlot], form: Hashable, make: Callable[[], T]) -> T:
    """What `make` makes of some tensors. If they are all constant, it is made once for all the shapes of a model."""
    if not all(slot.is_constant for slot in slots):
        return make()
    return derived(slots[0], (form, steps.target.name, *(slot.info for slot in slots)), make, *slots[1:])


def release(constant: OutputSlot, unpack: Callable[[], Array], axes: Shape | None = None) -> None:
    """Lets a model free a constant that it has packed.

    `unpack` can be pickled. It gives the values again, in the C order of the constant transposed by `axes`.
    """
    descriptor = _descriptor(constant)
    if isinstance(descriptor, ExpendableConstant):
        descriptor.drop_value(partial(_untransposed, unpack, constant.shape, axes) if axes else unpack)


def _untransposed(unpack: Callable[[], Array], shape: Shape, axes: Shape) -> Array:
    return unpack().reshape([shape[axis] for axis in axes]).transpose(np.argsort(axes))
