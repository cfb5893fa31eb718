"""Constants that passes make from other constants."""

from __future__ import annotations

from collections.abc import Callable, Hashable

import numpy as np

from armnn_py.graph import Array, ConstantDescriptor, Network, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.layers.conversion import DequantizeDescriptor


def derive(
    network: Network,
    origin: OutputSlot,
    recipe: Hashable,
    make: Callable[[], Array],
    quantization: Quantization | None = None,
    *,
    purpose: Hashable = None,
) -> OutputSlot:
    """A constant made from `origin`. Equal recipes give one descriptor, so backends pack it only once.

    Of the recipes for one `purpose` only the last is kept, so that what changes with the shapes does not pile up.
    """
    descriptor = origin.layer.descriptor
    assert isinstance(descriptor, ConstantDescriptor)
    known, latest = descriptor.derived.setdefault(__name__, ({}, {}))
    made: ConstantDescriptor | None = known.get(recipe)
    if made is None:
        if purpose is not None:
            known.pop(latest.get(purpose), None)
            latest[purpose] = recipe
        made = known[recipe] = ConstantDescriptor(np.asarray(make()))
    info = TensorInfo(made.read().shape, made.read().dtype, quantization)
    return network.add_layer(made, [], [info], origin.layer.name).output


def stored_constant(slot: OutputSlot) -> OutputSlot | None:
    """The constant that `slot` is, or that it is the dequantised form of."""
    if isinstance(slot.layer.descriptor, DequantizeDescriptor):
        slot = slot.layer.input_slots[0].source
    return slot if slot.is_constant else None


def real_value(slot: OutputSlot) -> Array | None:
    """The real values of a constant, dequantised if need be."""
    stored = stored_constant(slot)
    if stored is None:
        return None
    return stored.read() if stored is slot and not slot.info.quantization else stored.info.dequantize(stored.read())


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
