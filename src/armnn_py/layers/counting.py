"""Tensors that follow from traced sizes. With plain sizes they are constants, so only a Model's plans hold these."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py.graph import Array, ConstantDescriptor, Network, OutputSlot, Shape, TensorInfo
from armnn_py.graph.descriptor import SourceBase
from armnn_py.sizes import is_traced


class SizesDescriptor(SourceBase):
    """A few integers, such as a shape, in C order. The output is declared as int32 or int64."""

    values: tuple[int, ...] = ()


class RangeDescriptor(SourceBase):
    """`count` integers from `start`, `step` apart. The output is declared as int32 or int64."""

    count: int = 0
    start: int = 0
    step: int = 1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [(self.count,)]


def is_settled(slot: OutputSlot) -> bool:
    """Whether planning knows a tensor's values: as a constant's, or as traced sizes."""
    return isinstance(slot.layer.descriptor, ConstantDescriptor | SizesDescriptor)


def settled_numbers(slot: OutputSlot) -> tuple[Any, ...]:
    """A settled tensor's values in C order."""
    descriptor = slot.layer.descriptor
    return descriptor.values if isinstance(descriptor, SizesDescriptor) else tuple(settled_array(slot).ravel().tolist())


def settled_array(slot: OutputSlot) -> Array:
    """A settled tensor's values. This pins any that are traced."""
    descriptor = slot.layer.descriptor
    if isinstance(descriptor, ConstantDescriptor):
        return descriptor.read()
    return np.array(list(map(int, settled_numbers(slot))), slot.info.dtype).reshape(slot.shape)


def add_integers(network: Network, values: Sequence[int], info: TensorInfo, name: str = "") -> OutputSlot:
    """A settled tensor of these values."""
    if is_traced(values := tuple(values)):
        return network.add_layer(SizesDescriptor(values), [], [info], name).output
    return network.add_constant(np.array(list(map(int, values)), info.dtype).reshape(info.dims), name=name, copy=False)
