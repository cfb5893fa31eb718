"""Putting a Debug layer after every tensor that is not a constant."""

from __future__ import annotations

from collections import Counter

from armnn_py.graph import ConstantDescriptor, Network
from armnn_py.layers.debug import DebugDescriptor


def insert_debug_layers(network: Network, folder: str | None = None) -> Counter[str]:
    """The layers report on standard output, or in one file per tensor in `folder`."""
    changes: Counter[str] = Counter()
    for layer in network:
        if isinstance(layer.descriptor, ConstantDescriptor | DebugDescriptor):
            continue
        for slot in layer.outputs:
            if any(isinstance(reader.layer.descriptor, DebugDescriptor) for reader in slot.consumers):
                continue
            descriptor = DebugDescriptor(layer.name, layer.guid, slot.index, folder)
            added = network.add_layer(descriptor, [slot], [slot.info], f"DebugLayerAfter{layer.name}_{slot.index}")
            network.redirect(slot, added.output)
            changes["insert_debug_layer"] += 1
    return changes
