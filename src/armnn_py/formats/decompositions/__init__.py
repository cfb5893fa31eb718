"""Rules that spell a layer out in simpler ones, for every format that is written. Each format picks its own."""

from __future__ import annotations

from collections.abc import Iterable

from armnn_py.graph import AnyLayer, Network
from armnn_py.graph.rewrite import Replacement, Rule, rewrite


def decompose(network: Network, rules: Iterable[Rule]) -> None:
    """Rewrites the layers whose shapes are static, until no rule matches."""
    rewrite(network, [_when_static(each) for each in rules])


def _when_static(rule: Rule) -> Rule:
    def apply(network: Network, layer: AnyLayer) -> Replacement:
        is_static = all(slot.info.is_static for slot in (*layer.inputs, *layer.outputs))
        return rule.apply(network, layer) if is_static else None

    return rule._replace(apply=apply)
