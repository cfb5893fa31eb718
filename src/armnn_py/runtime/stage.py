"""A part of a model that can be planned once its inputs are at hand, and the variables that those give it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import TypeAlias

from armnn_py.graph import OPEN, Array, InputDescriptor, Layer, Network, Shape
from armnn_py.layers.counting import add_integers
from armnn_py.layers.shape_values import is_short
from armnn_py.optimizer.staging import decides_shapes
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.sizes.substitution import Substitution

Variables: TypeAlias = tuple[int, ...]


def all_inputs(network: Network) -> list[Layer[InputDescriptor]]:
    return [*network.inputs, *network.state_inputs]


class Stage:
    """Its variables are those of the stages before it, its inputs' open sizes, and the integers that decide shapes.

    What else decides a plan is its key: unknown ranks, and deciding inputs that are not a few integers.
    """

    def __init__(self, network: Network, blueprint: Blueprint, depth: int = 0) -> None:
        self.blueprint, self.depth = blueprint, depth
        inputs = all_inputs(network)
        shapes = [layer.output.info.shape for layer in inputs]
        self._open_axes = [
            (index, axis) for index, shape in enumerate(shapes) for axis, size in enumerate(shape or ()) if size == OPEN
        ]
        self._unranked = [index for index, shape in enumerate(shapes) if shape is None]
        infos = {index: layer.output.info for index, layer in enumerate(inputs) if decides_shapes(layer.output)}
        self._integers = [index for index, info in infos.items() if info.dtype.char in "ilq" and is_short(info)]
        self._constants = [index for index in infos if index not in self._integers]
        self.reads_values = bool(infos)
        self.is_fixed = not (self._open_axes or self._unranked or infos)

    def read(self, arrays: Sequence[Array], inherited: Variables) -> tuple[Hashable, Variables]:
        """The key and the variables of a call."""
        variables = [arrays[index].shape[axis] for index, axis in self._open_axes]
        for index in self._integers:
            variables += arrays[index].ravel().tolist()
        if not (self._unranked or self._constants):
            return self, (*inherited, *variables)
        for index in self._unranked:
            variables += arrays[index].shape
        ranks = [arrays[index].ndim for index in self._unranked]
        values = [(arrays[index].shape, arrays[index].tobytes()) for index in self._constants]
        return (self, *ranks, *values), (*inherited, *variables)

    def build(self, arrays: Sequence[Array], sizes: Sequence[int], inherited: int) -> Network:
        """The network for a call, with `sizes` standing for the variables that `read` gave."""
        network, supply = self.blueprint.build(), iter(sizes[inherited:])
        if inherited:
            _substitute(network, Substitution(sizes))
        inputs = all_inputs(network)
        named: dict[str | None, int] = {}
        for index, axis in self._open_axes:
            slot, names, size = inputs[index].output, inputs[index].descriptor.dimension_names, next(supply)
            if axis == 0 < slot.info.rank - 1 and not self.depth and size == 1:
                size = 1  # a batch of one gets a plan of its own, without that axis
            elif axis < len(names) and names[axis] and (first := named.setdefault(names[axis], size)) == size:
                size = first  # a name is only a hint: files give one to sizes that differ
            slot.info = slot.info.with_shape((*slot.shape[:axis], size, *slot.shape[axis + 1 :]))
        for index in self._integers:
            slot = inputs[index].output
            network.redirect(slot, add_integers(network, _take(supply, slot.info.size), slot.info, slot.layer.name))
        for index in self._unranked:
            inputs[index].output.info = inputs[index].output.info.with_shape(_take(supply, arrays[index].ndim))
        for index in self._constants:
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
