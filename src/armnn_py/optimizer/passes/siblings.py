"""Computing once what several layers compute alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from armnn_py.graph import AnyLayer, Network, OutputSlot, PreCompiledDescriptor
from armnn_py.layers.debug import DebugDescriptor
from armnn_py.layers.placeholders import StandInDescriptor

# Larger constants count as equal only if they are the same object, so that no weights are read.
_COMPARED_BY_VALUE = 64


def merge_equal_siblings(network: Network) -> Counter[str]:
    """Merges layers with equal descriptors, inputs and output types, and so, in one walk, whole equal branches."""
    seen: dict[Hashable, AnyLayer] = {}
    merged = []
    for layer in network:
        opaque = isinstance(layer.descriptor, PreCompiledDescriptor | StandInDescriptor | DebugDescriptor)
        if opaque or not layer.input_slots or not layer.outputs:
            continue
        key = (layer.descriptor, *map(_identity, layer.inputs), *[slot.info for slot in layer.outputs])
        try:
            first = seen.setdefault(key, layer)
        except TypeError:  # a descriptor from outside the package need not be hashable
            continue
        if first is not layer:
            for old, new in zip(layer.outputs, first.outputs, strict=True):
                network.redirect(old, new)
            merged.append((first, layer))
    names: dict[AnyLayer, list[str]] = {}
    for first, layer in merged:
        names.setdefault(first, list(first.sources)).extend(layer.sources)
    for first, sources in names.items():
        first.sources = tuple(dict.fromkeys(sources))
    network.prune(layer for _, layer in reversed(merged))
    return +Counter(merge_equal_siblings=len(merged))


def _identity(slot: OutputSlot) -> Hashable:
    value = slot.value
    return (slot.info, value.tobytes()) if value is not None and value.size <= _COMPARED_BY_VALUE else slot
