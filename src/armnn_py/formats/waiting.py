"""How an operator of any format waits for a rank, a size or a value: as a layer that is translated again later."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py.graph import Array, Network, OutputSlot, Shape, TensorInfo
from armnn_py.layers.counting import is_settled, settled_array, settled_numbers
from armnn_py.layers.deferred import DeferredDescriptor, Expansion
from armnn_py.layers.shape_values import known_elements
from armnn_py.layers.shapes import require


class NotKnownYet(Exception):
    """A translation needs the rank of each input, the `values` of some and, with `sizes`, every size."""

    def __init__(self, *values: OutputSlot, sizes: bool = False) -> None:
        self.values, self.sizes = values, sizes


def ranked_shape(x: OutputSlot) -> Shape:
    if x.info.shape is None:
        raise NotKnownYet
    return x.info.shape


def static_shape(x: OutputSlot) -> Shape:
    if not x.info.is_static:
        raise NotKnownYet(sizes=True)
    return x.shape


def known_numbers(x: OutputSlot) -> tuple[Any, ...]:
    """A tensor's values in C order. Integers may be traced sizes."""
    if is_settled(x):
        return settled_numbers(x)
    if (found := known_elements(x)) is None:
        raise NotKnownYet(x)
    return found if x.info.dtype.kind == "i" else tuple(np.array(list(map(int, found)), x.info.dtype).tolist())


def known_array(x: OutputSlot) -> Array:
    """A tensor's values. This pins any that are traced."""
    if is_settled(x):
        return settled_array(x)
    return np.array(list(map(int, known_numbers(x))), x.info.dtype).reshape(x.shape)


def defer(
    network: Network,
    needs: NotKnownYet,
    expansion: Expansion,
    inputs: Sequence[OutputSlot],
    outputs: Sequence[TensorInfo],
    *,
    operator: str,
    name: str,
) -> Sequence[OutputSlot]:
    """Adds a layer that the optimizer replaces by its `expansion` once the `needs` are met."""
    valued = tuple(position for position, slot in enumerate(inputs) if slot in needs.values)
    descriptor = DeferredDescriptor(operator, expansion, len(inputs), len(outputs), valued, needs.sizes)
    require(not descriptor.ready(inputs), "its sizes cannot be worked out")
    return network.add_layer(descriptor, inputs, outputs, name).outputs
