"""Grouping one backend's layers into the fewest subgraphs that can each run as a unit."""

from __future__ import annotations

from armnn_py.graph import (
    AnyLayer,
    ConstantDescriptor,
    InputDescriptor,
    Network,
    OutputDescriptor,
    PreCompiledDescriptor,
)
from armnn_py.graph.subgraph import SubgraphView

_NEVER_OFFERED = (InputDescriptor, OutputDescriptor, PreCompiledDescriptor)


def partition(network: Network, backend_id: str) -> list[SubgraphView]:
    """Views in running order. A constant must have one reader, and goes into that reader's view.

    A layer's round is the most times that any path to it has left the backend. The layers of one
    round make a view: no path can leave it and come back, and a path through every round shows
    that fewer views would not do.
    """
    earliest: dict[AnyLayer, int] = {}  # the first round that can read a layer's outputs
    members: set[AnyLayer] = set()
    rounds: dict[int, list[AnyLayer]] = {}
    for layer in network:
        if isinstance(layer.descriptor, ConstantDescriptor):
            earliest[layer] = 0
            continue
        producers = [slot.source.layer for slot in layer.input_slots]
        if layer.backend != backend_id or isinstance(layer.descriptor, _NEVER_OFFERED):
            earliest[layer] = max([earliest[each] + (1 if each in members else 0) for each in producers], default=0)
            continue
        earliest[layer] = max([earliest[each] for each in producers], default=0)
        members.add(layer)
        group = rounds.setdefault(earliest[layer], [])
        group += [e for e in producers if isinstance(e.descriptor, ConstantDescriptor) and e.backend == backend_id]
        group.append(layer)
    views = [SubgraphView(rounds[number]) for number in sorted(rounds)]
    _follow_binding_order(network, views)
    return views


def _follow_binding_order(network: Network, views: list[SubgraphView]) -> None:
    """With slots in the model's own order, a caller's arrays can go straight to a workload."""
    inputs = {layer.output: index for index, layer in enumerate([*network.inputs, *network.state_inputs])}
    outputs = {layer.inputs[0]: index for index, layer in enumerate([*network.outputs, *network.state_outputs])}
    last = len(network)
    for view in views:
        view.input_slots = tuple(sorted(view.input_slots, key=lambda slot: inputs.get(slot.source, last)))
        view.output_slots = tuple(sorted(view.output_slots, key=lambda slot: outputs.get(slot, last)))
