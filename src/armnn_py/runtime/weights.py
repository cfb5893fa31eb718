"""Arranges for a model to hold about one copy of its weights."""

from __future__ import annotations

from collections import defaultdict

from armnn_py.graph import AnyLayer, ConstantDescriptor, InputSlot, Network
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.graph.halves import halve
from armnn_py.layers.control import all_layers
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.optimizer.garbage import collect_early
from armnn_py.pages import WORTH_OWN_PAGES, detach

_WORTH_THE_TIME = 8 << 20


def take_over_constants(network: Network) -> None:
    """Makes each constant hold its own bytes, and neither the whole file nor the constant that it was made from.

    Large ones then give theirs back as they are packed.
    """
    if sum(layer.output.info.nbytes for layer, _ in _constants(network)) >= _WORTH_THE_TIME:
        _replace_descriptors(network)
        collect_early()  # discarded layers still hold the file
        _halve_tables(network)


def _constants(network: Network) -> list[tuple[AnyLayer, ConstantDescriptor]]:
    return [
        (layer, layer.descriptor) for layer in all_layers(network) if isinstance(layer.descriptor, ConstantDescriptor)
    ]


def _halve_tables(network: Network) -> None:
    """Stores look-up tables in 16 bits where that is exact. They are large in language models."""
    readers: defaultdict[int, list[InputSlot]] = defaultdict(list)
    for layer, descriptor in _constants(network):
        readers[id(descriptor)] += layer.output.consumers
    for _, descriptor in _constants(network):
        slots = readers.pop(id(descriptor), [])
        is_table = slots and all(isinstance(slot.layer.descriptor, GatherDescriptor) for slot in slots)
        if is_table and isinstance(descriptor, ExpendableConstant):
            halve(descriptor)


def _replace_descriptors(network: Network) -> None:
    twins: dict[int, ConstantDescriptor] = {}
    for layer, descriptor in _constants(network):
        if id(descriptor) not in twins:
            is_large = descriptor.read().nbytes >= WORTH_OWN_PAGES
            kind = ExpendableConstant if is_large else ConstantDescriptor
            twins[id(descriptor)] = kind(detach(descriptor.read()))
        layer.descriptor = twins[id(descriptor)]
