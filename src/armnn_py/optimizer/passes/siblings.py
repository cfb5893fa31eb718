"""Computing once what several layers compute alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable

from armnn_py.graph import AnyLayer, Descriptor, Network, OutputSlot, PreCompiledDescriptor, TensorInfo
from armnn_py.layers.counting import RangeDescriptor, SizesDescriptor
from armnn_py.layers.debug import DebugDescriptor
from armnn_py.layers.placeholders import StandInDescriptor
from armnn_py.sizes import is_traced, spelling

# Larger constants count as equal only if they are the same object, so that no weights are read.
_COMPARED_BY_VALUE = 64


def merge_equal_siblings(network: Network) -> Counter[str]:
    """Merges layers with equal descriptors, inputs and output types, and so, in one walk, whole equal branches."""
    seen: dict[Hashable, AnyLayer] = {}
    merged = []
    for layer in network:
        if not _may_have_sibling(layer):
            continue
        key = (_spelled(layer.descriptor), *map(_identity, layer.inputs), *[_form(slot.info) for slot in layer.outputs])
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


def _may_have_sibling(layer: AnyLayer) -> bool:
    if not layer.input_slots:
        return isinstance(layer.descriptor, RangeDescriptor | SizesDescriptor)
    is_opaque = isinstance(layer.descriptor, PreCompiledDescriptor | StandInDescriptor | DebugDescriptor)
    return bool(layer.outputs) and not is_opaque


def _spelled(descriptor: Descriptor) -> object:
    """A hashable form of a descriptor. Hashing a traced size itself would pin it."""
    fields = tuple(descriptor.fields().values())
    return (type(descriptor), spelling(fields)) if is_traced(fields) else descriptor


def _form(info: TensorInfo) -> Hashable:
    return info.shape and spelling(info.shape), info.dtype, info.quantization


def _identity(slot: OutputSlot) -> Hashable:
    is_small = slot.is_constant and slot.info.size <= _COMPARED_BY_VALUE
    return (slot.info, slot.read().tobytes()) if is_small else slot
