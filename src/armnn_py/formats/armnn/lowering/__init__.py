"""Picks the decompositions that a target needs, and works around Arm NN's own quirks. The writer refuses the rest."""

from __future__ import annotations

from armnn_py.formats.armnn.lowering import arithmetic, movement, statistics, tensors_20_08, windows
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.decompositions import attention, block_quantized, decompose
from armnn_py.formats.decompositions.narrowing import narrow_int64
from armnn_py.graph import Network
from armnn_py.graph.rewrite import rewrite

_FAMILIES = (windows, arithmetic, statistics, movement)


def lower(network: Network, target: Target) -> Network:
    """A rewritten copy."""
    network = network.copy()
    rewrite(network, block_quantized.RULES)
    rules = [each for family in _FAMILIES for each in (*family.RULES, *family.TARGET_RULES[target])]
    if target is Target.V20_08:
        narrow_int64(network)
        tensors_20_08.quantize_plain_bytes(network)
    decompose(network, [*attention.RULES, *rules])
    if target is Target.V20_08:
        tensors_20_08.widen_scalars(network)
        tensors_20_08.give_outputs_slots(network)
    return network
