"""RNN, GRU and LSTM: for each direction, one matrix product over all steps and then a Recurrent layer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Final, Literal, NamedTuple, TypedDict, Unpack

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Floats, Slot
from armnn_py.formats.onnx.operators.integer import dynamic_product
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.formats.onnx.operators.quantization import Affine, dequantize
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction
from armnn_py.layers.movement import StackDescriptor
from armnn_py.layers.recurrent import RecurrentCell, RecurrentDescriptor
from armnn_py.layers.shapes import require

# Each function's defaults for as many of alpha and beta as it takes.
_FUNCTIONS: Final[dict[str, tuple[ActivationFunction, Floats]]] = {
    "relu": (ActivationFunction.RELU, ()),
    "sigmoid": (ActivationFunction.SIGMOID, ()),
    "softplus": (ActivationFunction.SOFT_RELU, ()),
    "softsign": (ActivationFunction.SOFT_SIGN, ()),
    "tanh": (ActivationFunction.TANH, ()),
    "elu": (ActivationFunction.ELU, (1.0,)),
    "leakyrelu": (ActivationFunction.LEAKY_RELU, (0.01,)),
    "thresholdedrelu": (ActivationFunction.THRESHOLDED_RELU, (1.0,)),
    "affine": (ActivationFunction.LINEAR, (1.0, 0.0)),
    "hardsigmoid": (ActivationFunction.HARD_SIGMOID, (0.2, 0.5)),
    "scaledtanh": (ActivationFunction.TANH, (1.0, 1.0)),
}


class _Attributes(TypedDict, total=False):
    activation_alpha: Floats
    activation_beta: Floats
    activations: tuple[str, ...]
    clip: float
    direction: Literal["forward", "reverse", "bidirectional"]
    hidden_size: int
    layout: Literal[0, 1]


def _activations(attributes: _Attributes) -> tuple[ActivationDescriptor, ...]:
    """Those of all directions."""
    given = iter(attributes.get("activation_alpha", ())), iter(attributes.get("activation_beta", ()))
    descriptors = []
    for name in attributes.get("activations", ()):
        if name.lower() not in _FUNCTIONS:
            raise UnsupportedError(f"the activation {name!r}")
        function, defaults = _FUNCTIONS[name.lower()]
        a, b, *_ = *map(next, given, defaults), *[float(function is ActivationFunction.TANH)] * 2
        descriptors.append(ActivationDescriptor(function, a, b))
    return tuple(descriptors)


class _Operands(NamedTuple):
    """All but `x` and `lengths` have an entry for each direction."""

    x: Slot
    project: Callable[[Slot, int, Slot | None], Slot]  # the input's share of one direction's gates, plus a bias
    recurrence: Slot
    bias: Slot | None
    lengths: Slot | None
    states: Sequence[Slot | None]
    peepholes: Slot | None = None


def _projection(op: Builder, weights: Slot) -> Callable[[Slot, int, Slot | None], Slot]:
    return lambda x, side, bias: product(op, x, op.pick(weights, 0, side), bias, transpose_b=True)


def _run(op: Builder, cell: RecurrentDescriptor, given: _Operands, attributes: _Attributes) -> list[Slot]:
    direction, layout = attributes.get("direction", "forward"), attributes.get("layout", 0)
    hidden_size, functions = attributes.get("hidden_size"), _activations(attributes)
    sides = 2 if direction == "bidirectional" else 1
    units = op.size(given.recurrence, 2)
    each = len(cell.cell.usual_activations)
    require(op.size(given.recurrence, 0) == sides, f"the weights are not for {sides} direction(s)")
    require(hidden_size in (None, units), f"the weights are for {units} units, not {hidden_size}")
    require(len(functions) in (0, each * sides, each * 2), f"each direction needs {each} activation(s)")
    require(op.rank(given.x) == 3, f"the input must have rank 3, not shape {given.x.shape}")
    x = op.move_axis(given.x, layout, 0)
    results = []
    for side in range(sides):
        bias, inputs = _biases(op, cell.cell, given.bias and op.pick(given.bias, 0, side), units, x.info)
        states = [
            op.pick(state, layout, side) if state else op.filled((1, units), 0, x.info.dtype) for state in given.states
        ]
        inputs += [op.reshape(op.pick(given.peepholes, 0, side), (3, units))] if given.peepholes else []
        inputs += [given.lengths] if given.lengths else []
        activations = functions[side * each : (side + 1) * each]
        descriptor = cell.replace(
            reverse=direction == "reverse" or side == 1,
            activations=() if activations == cell.cell.usual_activations else activations,
            clip=attributes.get("clip", 0.0),
            peephole_enabled=given.peepholes is not None,
            lengths_enabled=given.lengths is not None,
        )
        gates = given.project(x, side, bias)
        results.append(op.add_many(descriptor, gates, op.pick(given.recurrence, 0, side), *states, *inputs))
    sequences, *last_states = zip(*results, strict=True)
    sequence = _stack(op, sequences, 1)
    return [op.move_axis(sequence, 2, 0) if layout else sequence, *(_stack(op, each, layout) for each in last_states)]


def _stack(op: Builder, parts: Sequence[Slot], axis: int) -> Slot:
    return op.unsqueeze(parts[0], [axis]) if len(parts) == 1 else op.add(StackDescriptor(axis), *parts)


def _biases(
    op: Builder, cell: RecurrentCell, both: Slot | None, units: int, info: TensorInfo
) -> tuple[Slot | None, list[Slot]]:
    """What the matrix product adds, and for a GRU the part that it must leave to the Recurrent layer."""
    width, zeros = cell.gate_count * units, op.filled([units], 0, info.dtype)
    if both is None:
        return None, [zeros] if cell is RecurrentCell.GRU else []
    require(op.sizes(both) == (2 * width,), f"each direction needs {2 * width} biases")
    of_input, of_state = op.part(both, 0, 0, width), op.part(both, 0, width, None)
    if cell is not RecurrentCell.GRU:
        return op.plus(of_input, of_state), []
    early = op.concat([op.part(of_state, 0, 0, 2 * units), zeros], 0)
    return op.plus(of_input, early), [op.part(of_state, 0, 2 * units, None)]


def _outline(op: Builder) -> Sequence[TensorInfo]:
    units = op.attributes.get("hidden_size", OPEN)
    sides = 2 if op.attributes.get("direction") == "bidirectional" else 1
    is_batch_first = op.attributes.get("layout")
    sequence = op.first.info.with_shape((OPEN, OPEN, sides, units) if is_batch_first else (OPEN, sides, OPEN, units))
    state = sequence.with_shape(sequence.dims[1:])
    return [sequence, state, state]


@operator("RNN", "GRU", since=7, outline=_outline)
def rnn_or_gru(
    op: Builder,
    x: Slot,
    weights: Slot,
    recurrence: Slot,
    bias: Slot | None = None,
    lengths: Slot | None = None,
    hidden: Slot | None = None,
    *,
    linear_before_reset: bool = False,
    **attributes: Unpack[_Attributes],
) -> list[Slot]:
    cell = RecurrentDescriptor(RecurrentCell[op.operator], linear_before_reset=linear_before_reset)
    given = _Operands(x, _projection(op, weights), recurrence, bias, lengths, [hidden])
    return _run(op, cell, given, attributes)


@operator("LSTM", since=7, outline=_outline)
def lstm(
    op: Builder,
    x: Slot,
    weights: Slot,
    recurrence: Slot,
    bias: Slot | None = None,
    lengths: Slot | None = None,
    hidden: Slot | None = None,
    cell_state: Slot | None = None,
    peepholes: Slot | None = None,
    *,
    input_forget: bool = False,
    **attributes: Unpack[_Attributes],
) -> list[Slot]:
    cell = RecurrentDescriptor(input_forget=input_forget)
    given = _Operands(x, _projection(op, weights), recurrence, bias, lengths, [hidden, cell_state], peepholes)
    return _run(op, cell, given, attributes)


@operator("com.microsoft.DynamicQuantizeLSTM", outline=_outline)
def dynamic_quantize_lstm(
    op: Builder,
    x: Slot,
    weights: Slot,
    recurrence: Slot,
    bias: Slot | None,
    lengths: Slot | None,
    hidden: Slot | None,
    cell_state: Slot | None,
    peepholes: Slot | None,
    w_scale: Slot,
    w_zero: Slot,
    r_scale: Slot,
    r_zero: Slot,
    *,
    input_forget: bool = False,
    **attributes: Unpack[_Attributes],
) -> list[Slot]:
    """The input is quantised as in ONNX Runtime. The state is not, which only leaves out a rounding error."""

    def project(x: Slot, side: int, bias: Slot | None) -> Slot:
        matrix, scale, zero_point = (op.pick(each, 0, side) for each in (weights, w_scale, w_zero))
        return dynamic_product(op, x, matrix, scale, zero_point, bias)

    sides = [
        dequantize(op, op.pick(recurrence, 0, side), Affine(op.pick(r_scale, 0, side), op.pick(r_zero, 0, side)))
        for side in range(min(op.size(recurrence, 0), 2))
    ]
    real_recurrence = op.move_axis(_stack(op, sides, 0), 1, 2)
    cell = RecurrentDescriptor(input_forget=input_forget)
    given = _Operands(x, project, real_recurrence, bias, lengths, [hidden, cell_state], peepholes)
    return _run(op, cell, given, attributes)
