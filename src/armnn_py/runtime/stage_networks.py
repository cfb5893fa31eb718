"""From a network to a Stage, and back to the network for one call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from armnn_py.graph import OPEN, Array, InputDescriptor, Layer, Network, Shape
from armnn_py.layers.counting import add_integers
from armnn_py.layers.shape_values import is_short
from armnn_py.lazy import shelved
from armnn_py.optimizer.staging import decides_shapes
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.specialization import Stage
from armnn_py.sizes.substitution import Substitution


def all_inputs(network: Network) -> list[Layer[InputDescriptor]]:
    return [*network.inputs, *network.state_inputs]


def make_stage(network: Network, depth: int = 0) -> Stage:
    stage = Stage()
    stage.blueprint, stage.depth = shelved("tracing", Blueprint(network)), depth
    inputs = all_inputs(network)
    shapes = [layer.output.info.shape for layer in inputs]
    stage.open_axes = [
        (index, axis) for index, shape in enumerate(shapes) for axis, size in enumerate(shape or ()) if size == OPEN
    ]
    stage.unranked = [index for index, shape in enumerate(shapes) if shape is None]
    infos = {index: layer.output.info for index, layer in enumerate(inputs) if decides_shapes(layer.output)}
    stage.integers = [index for index, info in infos.items() if info.dtype.char in "ilq" and is_short(info)]
    stage.constants = [index for index in infos if index not in stage.integers]
    stage.reads_values = bool(infos)
    stage.is_fixed = not (stage.open_axes or stage.unranked or infos)
    return stage


def network_for_call(stage: Stage, arrays: Sequence[Array], sizes: Sequence[int], inherited: int) -> Network:
    """`sizes` stand for the variables that `Stage.read` gave."""
    network, supply = stage.blueprint.get().build(), iter(sizes[inherited:])
    if inherited:
        _substitute(network, Substitution(sizes))
    inputs = all_inputs(network)
    named: dict[str | None, int] = {}
    for index, axis in stage.open_axes:
        slot, names, size = inputs[index].output, inputs[index].descriptor.dimension_names, next(supply)
        if axis == 0 and slot.info.rank > 1 and not stage.depth and size == 1:
            size = 1  # a plain int, so that a batch of one is planned without that axis
        elif axis < len(names) and names[axis] and (first := named.setdefault(names[axis], size)) == size:
            size = first  # only if equal, as files give one name to sizes that differ
        slot.info = slot.info.with_shape((*slot.shape[:axis], size, *slot.shape[axis + 1 :]))
    for index in stage.integers:
        slot = inputs[index].output
        network.redirect(slot, add_integers(network, _take(supply, slot.info.size), slot.info, slot.layer.name))
    for index in stage.unranked:
        inputs[index].output.info = inputs[index].output.info.with_shape(_take(supply, arrays[index].ndim))
    for index in stage.constants:
        slot = inputs[index].output
        network.redirect(slot, network.add_constant(arrays[index], slot.info.quantization, slot.layer.name))
    return network


def _take(supply: Iterator[int], count: int) -> Shape:
    return tuple(islice(supply, count))


def _substitute(network: Network, substitution: Substitution) -> None:
    for layer in network:
        layer.descriptor = layer.descriptor.with_sizes(substitution)
        for slot in layer.outputs:
            slot.info = slot.info.with_sizes(substitution)
