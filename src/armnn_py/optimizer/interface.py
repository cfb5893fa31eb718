"""Choosing what a network takes and gives: `load`'s `outputs`, `state` and `input_shapes`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TypeVar

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, Descriptor, InputDescriptor, Layer, Network, OutputDescriptor, Shape, TensorInfo
from armnn_py.graph.tensor import merge_shapes, shapes_agree
from armnn_py.optimizer.input_shapes import InputShapes, shapes_by_layer
from armnn_py.optimizer.states import growing_axis, pass_through_placeholders

D = TypeVar("D", bound=Descriptor)
Input = Layer[InputDescriptor]


def choose_interface(
    network: Network,
    outputs: Sequence[str] | None = None,
    state: Mapping[str, str] | None = None,
    input_shapes: InputShapes | None = None,
) -> dict[Input, Shape]:
    """Rebinds a network as it was read. Returns the shapes of the inputs that remain, which are yet to be applied."""
    if not isinstance(state, Mapping | None):
        raise InvalidArgumentError(f"state is a dict from an input's name to an output's, not {state!r}")
    pairs = {
        _named(network.inputs, old, "state", "input"): _named(network.outputs, new, "state", "output")
        for old, new in (state or {}).items()
    }
    given = shapes_by_layer(network.inputs, {} if input_shapes is None else input_shapes)
    shapes = {layer: _narrowed(layer, shape) for layer, shape in given.items() if shape is not None}
    if outputs is None:
        fed_back = set(pairs.values())
        kept = [layer for layer in network.outputs if layer not in fed_back]
    else:
        kept = _chosen_outputs(network, outputs)
    for old, new in pairs.items():
        _make_state(network, old, new, shapes.pop(old, old.output.info.shape))
    for layer in set(network.outputs).difference(kept):
        network.remove_output(layer)
    network.outputs[:] = kept
    if pairs:
        pass_through_placeholders(network)
    return shapes


def _named(layers: Sequence[Layer[D]], name: object, argument: str, side: str) -> Layer[D]:
    found = [layer for layer in layers if layer.name == name]
    if len(found) > 1:
        raise InvalidArgumentError(f"{argument} names {name!r}, but several {side}s have that name")
    if not found:
        names = ", ".join(repr(layer.name) for layer in layers)
        raise InvalidArgumentError(f"{argument} names the {side} {name!r}, but the {side}s are: {names}")
    return found[0]


def _chosen_outputs(network: Network, names: Sequence[str]) -> list[Layer[OutputDescriptor]]:
    if isinstance(names, str) or not isinstance(names, Sequence) or not names:
        raise InvalidArgumentError(f"outputs is a list of one or more names, not {names!r}")
    chosen = [_named(network.outputs, name, "outputs", "output") for name in names]
    if len(set(chosen)) < len(chosen):
        raise InvalidArgumentError(f"outputs names {max(names, key=names.count)!r} more than once")
    return chosen


def _narrowed(layer: Input, given: Sequence[int]) -> Shape:
    info, wanted = layer.output.info, TensorInfo(given).dims
    try:
        return merge_shapes(info.shape, wanted) or ()
    except ValueError:
        problem = f"input {layer.name!r} is {info}, so it cannot take shape {list(wanted)}"
        raise InvalidArgumentError(f"{problem}: only a -1 can change") from None


def _make_state(network: Network, old: Input, new: Layer[OutputDescriptor], start: Shape | None) -> None:
    """Turns an input into a state. The first call settles any size that is open in its starting shape."""
    info, given = old.output.info, new.inputs[0].info
    if start is None:
        raise InvalidArgumentError(f"state {old.name!r} does not say its rank; give its shape in input_shapes")
    if not info.same_type(given) or not shapes_agree(given.shape, info.shape):
        raise InvalidArgumentError(f"state {old.name!r} is {info}, so it cannot take output {new.name!r}, a {given}")
    if info.shape is None:
        old.output.info = info.with_shape([OPEN] * len(start))
    if (axis := growing_axis(old.output)) is not None:
        start = (*start[:axis], 0, *start[axis + 1 :])
    network.turn_into_state(old, start)
    network.update_state(old.output, new.inputs[0])
