"""ONNX's recurrent cells, a step at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from armnn_py.backends.reference.elementwise import activate
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import real
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.layers.recurrent import RecurrentCell, RecurrentDescriptor

States: TypeAlias = Sequence[Array]


class _Cell:
    """One step of each kind of cell: the input's share of the gates and the states in, the next states out."""

    def __init__(self, descriptor: RecurrentDescriptor, weights: Array, extra: Array | None) -> None:
        self.descriptor, self.weights, self.extra = descriptor, weights.T, extra
        chosen = descriptor.activations or descriptor.cell.usual_activations
        self.functions: list[Callable[[Array], Array]] = [partial(activate, each) for each in chosen]

    def gate(self, function: int, total: Array) -> Array:
        bound = self.descriptor.clip
        return self.functions[function](total.clip(-bound, bound) if bound > 0 else total)

    def rnn(self, gates: Array, hidden: Array) -> States:
        return [self.gate(0, gates + hidden @ self.weights)]

    def gru(self, gates: Array, hidden: Array) -> States:
        split = 2 * hidden.shape[1]
        update, reset = np.split(self.gate(0, gates[:, :split] + hidden @ self.weights[:, :split]), 2, axis=1)
        if self.descriptor.linear_before_reset:
            recalled = reset * (hidden @ self.weights[:, split:] + self.extra)
        else:
            recalled = (reset * hidden) @ self.weights[:, split:] + self.extra
        return [(1 - update) * self.gate(1, gates[:, split:] + recalled) + update * hidden]

    def lstm(self, gates: Array, hidden: Array, cell: Array) -> States:
        to_input, to_output, to_forget, to_cell = np.split(gates + hidden @ self.weights, 4, axis=1)

        def peeping(total: Array, row: int, state: Array) -> Array:
            return self.gate(0, total if self.extra is None else total + self.extra[row] * state)

        admitted = peeping(to_input, 0, cell)
        kept = 1 - admitted if self.descriptor.input_forget else peeping(to_forget, 2, cell)
        cell = kept * cell + admitted * self.gate(1, to_cell)
        return [peeping(to_output, 1, cell) * self.functions[2](cell), cell]


@implements(RecurrentDescriptor, reads=real)
def recurrent(node: Node[RecurrentDescriptor], gates: Array, weights: Array, *others: Array) -> tuple[Array, ...]:
    descriptor, (steps, batch, _), units = node.descriptor, gates.shape, weights.shape[1]
    count = descriptor.output_count - 1
    states: States = [np.broadcast_to(each, (batch, units)) for each in others[:count]]
    has_extra = descriptor.cell is RecurrentCell.GRU or descriptor.peephole_enabled
    step = getattr(_Cell(descriptor, weights, others[count] if has_extra else None), descriptor.cell)
    lengths = others[-1] if descriptor.lengths_enabled else np.full(batch, steps)
    if ((lengths < 0) | (lengths > steps)).any():
        raise InvalidArgumentError(f"the sequence lengths {lengths.tolist()} are not all in [0, {steps}]")
    outputs = np.zeros((steps, batch, units), gates.dtype)
    for time in range(steps)[:: -1 if descriptor.reverse else 1] if outputs.size else ():
        is_running = (time < lengths)[:, np.newaxis]
        states = [np.where(is_running, new, old) for new, old in zip(step(gates[time], *states), states, strict=True)]
        outputs[time] = np.where(is_running, states[0], 0)
    return outputs, *states
