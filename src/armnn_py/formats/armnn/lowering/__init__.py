"""Rewrites what a target cannot express into what it can. The writer refuses the rest."""

from __future__ import annotations

from armnn_py.formats.armnn.lowering import (
    arithmetic,
    attention,
    block_quantized,
    movement,
    statistics,
    tensors_20_08,
    windows,
)
from armnn_py.formats.armnn.schema import Target
from armnn_py.graph import AnyLayer, Network
from armnn_py.graph.rewrite import Replacement, Rule, rewrite

_FAMILIES = (attention, windows, arithmetic, statistics, movement)


def lower(network: Network, target: Target) -> Network:
    """A rewritten copy."""
    network = network.copy()
    rewrite(network, block_quantized.RULES)
    rules = [each for family in _FAMILIES for each in (*family.RULES, *family.TARGET_RULES[target])]
    if target is Target.V20_08:
        tensors_20_08.narrow_int64(network)
        tensors_20_08.quantize_plain_bytes(network)
    rewrite(network, [_when_static(each) for each in rules])
    if target is Target.V20_08:
        tensors_20_08.widen_scalars(network)
        tensors_20_08.give_outputs_slots(network)
    return network


def _when_static(rule: Rule) -> Rule:
    def apply(network: Network, layer: AnyLayer) -> Replacement:
        is_static = all(slot.info.is_static for slot in (*layer.inputs, *layer.outputs))
        return rule.apply(network, layer) if is_static else None

    return rule._replace(apply=apply)
