"""Layers that hold networks. The runtime runs them, so no backend sees them, but backends run what they hold.

A network in a descriptor must not be changed. It has no states, and its inputs may be declared as open as need be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Final, Self

from armnn_py.graph import OPEN, AnyLayer, Descriptor, Network, OutputSlot, Shape, TensorInfo
from armnn_py.layers.shapes import normalize_axis, product, require, with_size

TURN_NUMBER: Final = TensorInfo((), "int64")
UNCOUNTED: Final = 2**63 - 1
"""The count of a loop that only its condition ends."""

_CONDITION: Final = TensorInfo(None, "bool")


class ControlFlowBase(Descriptor):
    @property
    def bodies(self) -> dict[str, Network]:
        """The networks that it holds, by field."""
        return {name: value for name, value in self.fields().items() if isinstance(value, Network)}

    def with_bodies(self, change: Callable[[Network], object]) -> Self:
        """A descriptor with copies of the networks, which `change` has edited."""
        copies = {name: body.copy() for name, body in self.bodies.items()}
        for body in copies.values():
            change(body)
        return self.replace(**copies)


class IfDescriptor(ControlFlowBase):
    """Takes a bool, the inputs of `then_branch` and those of `else_branch`. Gives the chosen branch's outputs.

    A branch that cannot run on these inputs is the reason, as text, and choosing it is an error.
    """

    then_branch: Network | str = "it is missing"
    else_branch: Network | str = "it is missing"

    @property
    def input_count(self) -> int:
        return 1 + sum(len(branch.inputs) for branch in self.bodies.values())

    @property
    def output_count(self) -> int:
        return max((len(branch.outputs) for branch in self.bodies.values()), default=0)

    def chosen(self, condition: bool) -> tuple[Network | str, slice]:
        """A branch, and which of the layer's inputs it takes."""
        middle = 1 if isinstance(self.then_branch, str) else 1 + len(self.then_branch.inputs)
        return (self.then_branch, slice(1, middle)) if condition else (self.else_branch, slice(middle, None))

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        require(product(inputs[0]) in (1, OPEN), f"the condition must be a single value, not of shape {inputs[0]}")
        return [info.shape for info in self._outputs()]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        taken = [layer.output.info for branch in self.bodies.values() for layer in branch.inputs]
        _require_types(inputs, [_CONDITION, *taken], "the inputs")
        return self._outputs()

    def _outputs(self) -> list[TensorInfo]:
        branches = [[slot.info for slot in results_of(branch)] for branch in self.bodies.values()]
        require(branches, f"neither branch can run: {self.then_branch}; {self.else_branch}")
        _require_types(branches[-1], branches[0], "the outputs of the else branch")
        return list(map(either, branches[0], branches[-1]))


class LoopDescriptor(ControlFlowBase):
    """Takes the most turns (int64), whether to make the first (bool), and operands.

    `body` takes the turn's number from 0 (an int64 scalar) and the operands. It gives whether to go on, the next value
    of each operand whose position is in `carried`, and an item for each of `axes`. The loop gives the last values of
    the carried operands, whose shapes may change, and then the items of all turns, joined along those axes.
    """

    body: Network | None = None
    carried: tuple[int, ...] = ()
    axes: tuple[int, ...] = ()

    @property
    def network(self) -> Network:
        """The body, which must be there."""
        require(self.body is not None and self.body.inputs, "it needs a body that takes the turn's number")
        assert self.body is not None
        return self.body

    @property
    def input_count(self) -> int:
        return 2 if self.body is None else 1 + len(self.body.inputs)

    @property
    def output_count(self) -> int:
        return len(self.carried) + len(self.axes)

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        is_single = all(product(shape) in (1, OPEN) for shape in inputs[:2])
        require(is_single, "the count and the condition must be single values")
        return [info.shape for info in self.outputs_after(self.network, OPEN)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        outputs = self.outputs_after(self.network, OPEN)
        turn, *operands = (layer.output.info for layer in self.network.inputs)
        _require_types([*inputs, turn], [TURN_NUMBER, _CONDITION, *operands, TURN_NUMBER], "the inputs")
        given = [slot.info for slot in results_of(self.network)]
        _require_types(given, [_CONDITION, *outputs], "the outputs of the body")
        return outputs

    def outputs_after(self, body: Network, turns: int) -> list[TensorInfo]:
        """What a body, whose inputs admit every turn's, says of the outputs. The number of turns may be open."""
        operands, items = body.inputs[1:], results_of(body)[1 + len(self.carried) :]
        is_valid = len(set(self.carried)) == len(self.carried) and all(0 <= at < len(operands) for at in self.carried)
        require(is_valid, f"carried={self.carried} are not distinct positions among {len(operands)} operand(s)")
        require(len(body.outputs) == 1 + self.output_count, f"the body must have {1 + self.output_count} output(s)")
        joined = [_joined(item.info, axis, turns) for item, axis in zip(items, self.axes, strict=True)]
        return [operands[at].output.info for at in self.carried] + joined


def _joined(item: TensorInfo, axis: int, turns: int) -> TensorInfo:
    if item.shape is None:
        return item
    axis = normalize_axis(axis, item.rank)
    return item.with_shape(with_size(item.shape, axis, product((turns, item.shape[axis]))))


def _require_types(given: Sequence[TensorInfo], wanted: Sequence[TensorInfo], what: str) -> None:
    if len(given) != len(wanted) or not all(map(TensorInfo.same_type, given, wanted)):
        ours, theirs = (
            ", ".join(f"{e.dtype} {e.quantization or ''}".strip() for e in each) for each in (wanted, given)
        )
        require(False, f"{what} must be of the types ({ours}), not ({theirs})")


def either(first: TensorInfo, second: TensorInfo) -> TensorInfo:
    """All that holds for both of two tensors of one type."""
    if first.shape is None or second.shape is None or first.rank != second.rank:
        return first.with_shape(None)
    return first.with_shape(tuple(a if a == b else OPEN for a, b in zip(first.shape, second.shape, strict=True)))


def results_of(network: Network) -> list[OutputSlot]:
    return [layer.inputs[0] for layer in network.outputs]


def all_layers(network: Network) -> Iterator[AnyLayer]:
    """A network's layers, each followed by those that it holds."""
    for layer in network:
        yield layer
        if isinstance(layer.descriptor, ControlFlowBase):
            for body in layer.descriptor.bodies.values():
                yield from all_layers(body)
