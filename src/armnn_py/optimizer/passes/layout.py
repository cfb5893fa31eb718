"""Channels-last for every layer with a layout, with as few transposes as can be found in linear time.

Such layers, and the element-wise ones that read only them, first get transposes around them. Layers that
work in any order of axes then form regions, and a region changes its order whenever that leaves less data to move.
"""

from __future__ import annotations

from collections import Counter

from armnn_py.graph import AnyLayer, InputDescriptor, Network, OutputDescriptor
from armnn_py.graph.rewrite import rewrite
from armnn_py.layers.elementwise import ElementwiseBase
from armnn_py.layers.movement import ConcatDescriptor, PermutationBase, ReshapeDescriptor
from armnn_py.optimizer.passes.axes import Axes
from armnn_py.optimizer.passes.movement import merge_reshapes, merge_transposes, sink_transpose_below_reshape
from armnn_py.optimizer.passes.planes import pool_planes
from armnn_py.optimizer.passes.regions import Region, Transposer
from armnn_py.optimizer.passes.reindexing import (
    WITH_LAYOUT,
    channels_last_axes,
    takes_any_order,
    transposed_operands,
    working_rank,
)

# A round takes each transpose through one region and the reshapes after it. Real models settle in three.
_MAX_ROUNDS = 6
_FOLLOWERS = (ElementwiseBase, ConcatDescriptor)
_BETWEEN_REGIONS = (merge_transposes, merge_reshapes, sink_transpose_below_reshape)


def prefer_channels_last(network: Network) -> Counter[str]:
    changes = pool_planes(network)
    for axes, layers in _channels_first_layers(network).items():
        changes["channels_last"] += sum(isinstance(layer.descriptor, WITH_LAYOUT) for layer in layers)
        Region(list(layers)).transpose(Transposer(network), axes)
    for _ in range(_MAX_ROUNDS):
        moves = [layer for layer in network if isinstance(layer.descriptor, PermutationBase | ReshapeDescriptor)]
        if not any(isinstance(layer.descriptor, PermutationBase) for layer in moves):
            break
        changes += rewrite(network, _BETWEEN_REGIONS, moves)
        if not (transposed := _transpose_regions(network)):
            break
        changes["transpose_region"] += transposed
    return changes


def _channels_first_layers(network: Network) -> dict[Axes, dict[AnyLayer, None]]:
    """By the permutation that they need. Taking followers along saves adding transposes that would only cancel."""
    groups: dict[Axes, dict[AnyLayer, None]] = {}
    for layer in network:
        if axes := channels_last_axes(layer):
            groups.setdefault(axes, {})[layer] = None
        elif isinstance(layer.descriptor, _FOLLOWERS):
            for group in groups.values():
                if all(slot.layer in group for slot in layer.inputs) and takes_any_order(layer):
                    group[layer] = None
    return groups


def _transpose_regions(network: Network) -> int:
    count, transposer = 0, Transposer(network)
    for layers in _connected_groups(network):
        region = Region(layers)
        if axes := region.best_order():
            region.transpose(transposer, axes)
            count += 1
    return count


def _extends_a_cache(layer: AnyLayer) -> bool:
    """A Concat from an input to an output keeps their order of axes, so that it can grow in place."""
    if not isinstance(layer.descriptor, ConcatDescriptor) or not isinstance(
        layer.inputs[0].layer.descriptor, InputDescriptor
    ):
        return False
    return any(isinstance(reader.layer.descriptor, OutputDescriptor) for reader in layer.output.consumers)


def _connected_groups(network: Network) -> list[list[AnyLayer]]:
    """The layers that take any order, grouped by the tensors of their full rank that join them."""
    parent = {layer: layer for layer in network if takes_any_order(layer) and not _extends_a_cache(layer)}

    def root(layer: AnyLayer) -> AnyLayer:
        while parent[layer] is not layer:
            parent[layer] = parent[parent[layer]]
            layer = parent[layer]
        return layer

    for layer in parent:
        rank = working_rank(layer)
        for slot in transposed_operands(layer):
            earlier = slot.source.layer
            if earlier in parent and slot.source.info.rank == rank == working_rank(earlier):
                parent[root(layer)] = root(earlier)
    groups: dict[AnyLayer, list[AnyLayer]] = {}
    for layer in list(parent):
        groups.setdefault(root(layer), []).append(layer)
    return list(groups.values())
