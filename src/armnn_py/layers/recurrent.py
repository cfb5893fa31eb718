"""ONNX's recurrent cells, run over a sequence in one direction."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction
from armnn_py.layers.shapes import broadcast, product, require, require_indices, require_same_dtype, same_shape

_SIGMOID = ActivationDescriptor(ActivationFunction.SIGMOID)
_TANH = ActivationDescriptor(ActivationFunction.TANH, 1.0, 1.0)


class RecurrentCell(StrEnum):
    RNN = auto()
    GRU = auto()  # gates: update, reset, hidden
    LSTM = auto()  # gates: input, output, forget, cell

    @property
    def gate_count(self) -> int:
        return {"rnn": 1, "gru": 3, "lstm": 4}[self]

    @property
    def usual_activations(self) -> tuple[ActivationDescriptor, ...]:
        return {"rnn": (_TANH,), "gru": (_SIGMOID, _TANH), "lstm": (_SIGMOID, _TANH, _TANH)}[self]


class RecurrentDescriptor(Descriptor):
    """The part of a cell that depends on the last step. A FullyConnected layer does the rest for all steps at once.

    Takes, in order:
    - the input's share of every gate, biases included: [steps, batch, gates * units];
    - the recurrent weights: [gates * units, units];
    - the first hidden state: [batch or 1, units];
    - for an LSTM, the first cell state, likewise; for a GRU, the recurrent bias of the hidden gate: [units];
    - if enabled, an LSTM's peephole weights, for the input, output and forget gates: [3, units];
    - if enabled, each sequence's length: [batch]. Later steps give zeros and leave the state as it is.

    Gives every hidden state [steps, batch, units], the last one [batch, units] and, for an LSTM, the last cell state.
    No `activations` means the usual ones. A positive `clip` bounds what each gate's activation is given.
    """

    cell: RecurrentCell = RecurrentCell.LSTM
    reverse: bool = False
    activations: tuple[ActivationDescriptor, ...] = ()
    clip: float = 0.0
    linear_before_reset: bool = False  # a GRU resets the recurrent product, not the state that enters it
    input_forget: bool = False  # an LSTM's forget gate is one minus its input gate
    peephole_enabled: bool = False
    lengths_enabled: bool = False

    @property
    def input_count(self) -> int:
        has_optional = [self.cell is not RecurrentCell.RNN, self.peephole_enabled, self.lengths_enabled]
        return 3 + has_optional.count(True)

    @property
    def output_count(self) -> int:
        return 3 if self.cell is RecurrentCell.LSTM else 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(self.activations) in (0, len(self.cell.usual_activations)), "the activations do not fit the cell")
        require(self.cell is RecurrentCell.LSTM or not self.peephole_enabled, "only an LSTM has peepholes")
        units = same_shape(inputs[1], (OPEN, OPEN), "the recurrent weights")[1]
        width = product((self.cell.gate_count, units))
        same_shape(inputs[1], (width, units), "the recurrent weights")
        steps, batch, _ = same_shape(inputs[0], (OPEN, OPEN, width), "the gates")
        for state in inputs[2 : 1 + self.output_count]:
            same_shape(state, (OPEN, units), "a first state")
            same_shape(broadcast((state, (batch, units))), (batch, units), "a first state")
        if self.cell is RecurrentCell.GRU:
            same_shape(inputs[3], (units,), "the hidden gate's bias")
        if self.peephole_enabled:
            same_shape(inputs[4], (3, units), "the peephole weights")
        if self.lengths_enabled:
            same_shape(inputs[-1], (batch,), "the sequence lengths")
        return [(steps, batch, units)] + [(batch, units)] * (self.output_count - 1)

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype.kind == "f", f"the gates must be floats, not {inputs[0].dtype}")
        require_same_dtype(inputs[:-1] if self.lengths_enabled else inputs)
        if self.lengths_enabled:
            require_indices(inputs[-1], "the sequence lengths")
        return [inputs[0]] * self.output_count
