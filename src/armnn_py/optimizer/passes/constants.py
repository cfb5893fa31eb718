"""Constants that passes make from other constants."""

from __future__ import annotations

from collections.abc import Callable, Hashable

import numpy as np

from armnn_py.graph import Array, ConstantDescriptor, Network, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.layers.conversion import DequantizeDescriptor

# Where sizes are pinned, what differs from one shape to the next must not pile up beside the weights.
_CACHED_PER_CONSTANT = 6


def derive(
    network: Network,
    origin: OutputSlot,
    recipe: Hashable,
    make: Callable[[], Array],
    quantization: Quantization | None = None,
) -> OutputSlot:
    """A constant made from `origin`. Equal recipes give one descriptor, so backends pack it only once."""
    descriptor = origin.layer.descriptor
    assert isinstance(descriptor, ConstantDescriptor)
    cache: dict[Hashable, ConstantDescriptor] = descriptor.derived.setdefault(__name__, {})
    made = cache.get(recipe)
    if made is None:
        if len(cache) >= _CACHED_PER_CONSTANT:
            cache.clear()
        made = cache[recipe] = ConstantDescriptor(np.asarray(make()))
    info = TensorInfo(made.value.shape, made.value.dtype, quantization)
    return network.add_layer(made, [], [info], origin.layer.name).output


def stored_constant(slot: OutputSlot) -> OutputSlot | None:
    """The constant that `slot` is, or that it is the dequantised form of."""
    if isinstance(slot.layer.descriptor, DequantizeDescriptor):
        slot = slot.layer.input_slots[0].source
    return None if slot.value is None else slot


def real_value(slot: OutputSlot) -> Array | None:
    """The real values of a constant, dequantised if need be."""
    stored = stored_constant(slot)
    if stored is None or stored.value is None:
        return None
    return stored.value if stored is slot and not slot.info.quantization else stored.info.dequantize(stored.value)


def per_channel(slot: OutputSlot, shape: Shape, axis: int) -> Array | None:
    """One finite real value per channel, if `slot` is a constant that varies along no other axis of `shape`."""
    stored, channels = stored_constant(slot), shape[axis]
    if stored is None or channels <= 0 or stored.info.rank > len(shape):
        return None
    sizes = (1,) * (len(shape) - stored.info.rank) + stored.shape
    if stored.info.size != sizes[axis] or sizes[axis] not in (1, channels):
        return None
    value = real_value(slot)
    assert value is not None
    return np.resize(value, channels) if np.isfinite(value).all() else None
