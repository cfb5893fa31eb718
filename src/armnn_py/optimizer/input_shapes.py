"""Choosing a size for every open dimension of a network's inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import TypeAlias

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, InputDescriptor, Layer, Network, Shape, TensorInfo
from armnn_py.graph.tensor import fits

InputShapes: TypeAlias = Mapping[str, Sequence[int]] | Mapping[int, Sequence[int]] | Sequence[Sequence[int] | None]


def bind_input_shapes(network: Network, given: InputShapes | None) -> None:
    """Makes the inputs static. Shapes are given by name or by position; the others take their defaults."""
    chosen = shapes_by_layer(network.inputs, {} if given is None else given)
    named: dict[str | None, int] = {}
    for layer in network.inputs:
        info, wanted = layer.output.info, chosen.get(layer)
        shape = default_shape(layer) if wanted is None else TensorInfo(wanted).dims
        if OPEN in shape or not fits(shape, info.shape):
            raise InvalidArgumentError(
                f"input {layer.name!r} is {info}, so it cannot take shape {list(shape)}: "
                "give a size for each -1, and keep the other sizes"
            )
        layer.output.info = info.with_shape(shape)
        named = dict(zip(layer.descriptor.dimension_names, shape, strict=False)) | named
    for layer in network.state_inputs:
        start = zip_longest(layer.descriptor.default_shape or layer.output.shape, layer.descriptor.dimension_names)
        shape = tuple(size if size != OPEN else named.get(name, 1) if name else 1 for size, name in start)
        layer.output.info = layer.output.info.with_shape(shape)


def default_shape(layer: Layer[InputDescriptor], open_size: int = 1) -> Shape:
    """An input's shape with each open dimension at the file's default, or else at `open_size`."""
    declared, default = layer.output.info.shape, layer.descriptor.default_shape
    if default is not None and OPEN not in default and fits(default, declared):
        return default
    if declared is None:
        raise InvalidArgumentError(f"input {layer.name!r} does not say its rank; give its shape in input_shapes")
    return tuple(open_size if size == OPEN else size for size in declared)


def shapes_by_layer(
    inputs: list[Layer[InputDescriptor]], given: InputShapes
) -> dict[Layer[InputDescriptor], Sequence[int] | None]:
    names = ", ".join(repr(layer.name) for layer in inputs)
    if isinstance(given, Mapping):
        known: dict[object, Layer[InputDescriptor]] = {layer.name: layer for layer in inputs}
        known.update(enumerate(inputs))
        if unknown := [key for key in given if key not in known]:
            raise InvalidArgumentError(f"input_shapes names {unknown[0]!r}, but the inputs are: {names}")
        return {known[key]: shape for key, shape in given.items()}
    if not isinstance(given, list | tuple) or len(given) != len(inputs):
        raise InvalidArgumentError(f"input_shapes is a dict by name, or a list with a shape for each of: {names}")
    return dict(zip(inputs, given, strict=True))
