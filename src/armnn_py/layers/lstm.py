"""The LSTM family. Weights are inputs, after x and the two states, in the order of `parameter_names()`.

x is [batch, in], the output state h [batch, out] and the cell state c [batch, units]. `input_to_*` weights are
[units, in], `recurrent_to_*` weights [units, out], the projection [out, units] with a bias [out], and the rest [units].
"""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import product, require, same_shape, same_size

ACTIVATIONS = {0: "none", 1: "relu", 3: "relu6", 4: "tanh", 6: "sigmoid"}
"""The values of `activation_func`, which are also TFLite's but for sigmoid."""


def bias_name(gate: str) -> str:
    return "cell_bias" if gate == "cell" else f"{gate}_gate_bias"


def _gate_parameters(*gates: str) -> list[str]:
    weights = [f"{source}_to_{gate}_weights" for source in ("input", "recurrent") for gate in gates]
    return [*weights, *map(bias_name, gates)]


class LstmBase(Descriptor):
    def parameter_names(self) -> tuple[str, ...]:
        """The inputs from the fourth on, by the names of Arm NN's `LstmInputParams` and in its strategies' order."""
        raise NotImplementedError

    @property
    def input_count(self) -> int:
        return 3 + len(self.parameter_names())

    def _state_shapes(self, x: Shape, h: Shape, c: Shape, parameters: Sequence[Shape]) -> tuple[Shape, Shape]:
        """Checks one step's operands, and gives the shapes of h and c."""
        shapes = dict(zip(self.parameter_names(), parameters, strict=True))
        units, depth = same_shape(shapes["input_to_forget_weights"], (OPEN, OPEN), "input_to_forget_weights")
        width = same_shape(shapes["recurrent_to_forget_weights"], (units, OPEN), "recurrent_to_forget_weights")[1]
        if "projection_weights" not in shapes:
            units = width = same_size(units, width, "without a projection, the numbers of units and of outputs")
        batch, depth = same_shape(x, (OPEN, depth), "each step's input")
        batch, width = same_shape(h, (batch, width), "the output state")
        batch, units = same_shape(c, (batch, units), "the cell state")
        matrices = {"input_to": (units, depth), "recurrent_to": (units, width), "projection": (width, units)}
        for name, shape in shapes.items():
            matrix = next((size for prefix, size in matrices.items() if name.startswith(prefix)), None)
            if matrix is not None and name != "projection_bias":
                same_shape(shape, matrix, name)
            else:
                same_shape((product(shape),), (units if matrix is None else width,), name)
        return (batch, width), (batch, units)


class ConfigurableLstmBase(LstmBase):
    """Takes x, h, c and the parameters. A projection always has a bias, which may be zeros."""

    cifg_enabled: bool = True
    peephole_enabled: bool = False
    projection_enabled: bool = False
    layer_norm_enabled: bool = False

    def parameter_names(self) -> tuple[str, ...]:
        own_input_gate = () if self.cifg_enabled else ("input",)
        names = _gate_parameters("forget", "cell", "output") + _gate_parameters(*own_input_gate)
        if self.peephole_enabled:
            names += [f"cell_to_{gate}_weights" for gate in (*own_input_gate, "forget", "output")]
        if self.projection_enabled:
            names += ["projection_weights", "projection_bias"]
        if self.layer_norm_enabled:
            names += [f"{gate}_layer_norm_weights" for gate in (*own_input_gate, "forget", "cell", "output")]
        return tuple(names)

    @property
    def output_count(self) -> int:
        return 3

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[1], inputs[2], inputs[1]]


class ActivatedLstmBase(ConfigurableLstmBase):
    """`activation_func` acts on the candidate and on the new cell state. A clip of 0 is off."""

    activation_func: int = 1
    clipping_thres_cell: float = 0.0
    clipping_thres_proj: float = 0.0

    def _state_shapes(self, x: Shape, h: Shape, c: Shape, parameters: Sequence[Shape]) -> tuple[Shape, Shape]:
        require(self.activation_func in ACTIVATIONS, f"activation_func must be one of {ACTIVATIONS}")
        require(self.clipping_thres_cell >= 0 and self.clipping_thres_proj >= 0, "a clip must not be negative")
        return super()._state_shapes(x, h, c, parameters)


class LstmDescriptor(ActivatedLstmBase):
    """One step. Gives Arm NN's scratch buffer, the new h, the new c, and h again."""

    @property
    def output_count(self) -> int:
        return 4

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        h, c = self._state_shapes(inputs[0], inputs[1], inputs[2], inputs[3:])
        return [(c[0], product((c[1], 3 if self.cifg_enabled else 4))), h, c, h]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[2], *super().output_types(inputs)]


class UnidirectionalSequenceLstmDescriptor(ActivatedLstmBase):
    """x is [batch, time, in], or [time, batch, in] if `time_major`. Gives the last h, the last c and every h.

    With a float x it computes in floats, whether or not the weights are quantised. With a quantised x it is
    TFLite's integer LSTM: 8-bit x and h, 16-bit c and gates, tanh, and biases whose scales follow from the
    others. Then the intermediate scales hold the gates before a layer norm, and the hidden state's quantisation
    holds the input of a projection; neither matters without those.
    """

    time_major: bool = False
    input_intermediate_scale: float = 0.0
    forget_intermediate_scale: float = 0.0
    cell_intermediate_scale: float = 0.0
    output_intermediate_scale: float = 0.0
    hidden_state_zero_point: int = 0
    hidden_state_scale: float = 0.0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        first, second, depth = same_shape(inputs[0], (OPEN,) * 3, "the input")
        steps, batch = (first, second) if self.time_major else (second, first)
        h, c = self._state_shapes((batch, depth), inputs[1], inputs[2], inputs[3:])
        return [h, c, (steps, *h) if self.time_major else (h[0], steps, h[1])]


class QLstmDescriptor(ConfigurableLstmBase):
    """One step with int8 x and h, int16 c and tanh. Gives the new h, the new c, and h again."""

    cell_clip: float = 0.0
    projection_clip: float = 0.0
    input_intermediate_scale: float = 0.0
    forget_intermediate_scale: float = 0.0
    cell_intermediate_scale: float = 0.0
    output_intermediate_scale: float = 0.0
    hidden_state_zero_point: int = 0
    hidden_state_scale: float = 0.0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        h, c = self._state_shapes(inputs[0], inputs[1], inputs[2], inputs[3:])
        return [h, c, h]


class QuantizedLstmDescriptor(LstmBase):
    """One step with uint8 x and h, int16 c and tanh. Takes x, then c, then h. Gives the new c and the new h."""

    def parameter_names(self) -> tuple[str, ...]:
        return tuple(_gate_parameters("input", "forget", "cell", "output"))

    @property
    def output_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return self._state_shapes(inputs[0], inputs[2], inputs[1], inputs[3:])[::-1]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return inputs[1:3]
