"""Brings a network into a form that a .armnn file can hold."""

from __future__ import annotations

from contextlib import suppress

from armnn_py.errors import UnsupportedError
from armnn_py.export.canonical import make_canonical, with_static_inputs
from armnn_py.formats.armnn import serialize
from armnn_py.graph import Network
from armnn_py.layers.control import ControlFlowBase
from armnn_py.optimizer.input_shapes import InputShapes
from armnn_py.optimizer.staging import blocked_layers


def to_armnn(network: Network, target: str | None, input_shapes: InputShapes | None) -> bytes:
    """Writes the layers as they are if the format can hold them, and else in their canonical forms."""
    resolved = with_static_inputs(network, input_shapes)
    if all(slot.info.is_static for layer in network for slot in layer.outputs) and not blocked_layers(network):
        with suppress(UnsupportedError):
            return serialize(network, target)
    make_canonical(resolved)
    for layer in blocked_layers(resolved):
        raise UnsupportedError(f"a .armnn file holds only static shapes, but those of {layer} depend on computed data")
    for layer in resolved:
        if isinstance(layer.descriptor, ControlFlowBase):
            raise UnsupportedError(f"a .armnn file has no branches or loops, and computed data decides {layer}")
    return serialize(resolved, target)
