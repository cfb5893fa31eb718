"""One LSTM step, written once. The quantised cells differ only in where they round."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.reference.elementwise import sigmoid
from armnn_py.backends.reference.registry import Node
from armnn_py.graph import Array, Quantization, TensorInfo
from armnn_py.layers.lstm import bias_name


class Step(NamedTuple):
    h: Array
    c: Array
    scratch: tuple[Array, ...]


class FloatCell:
    """Parameters and states are real values. The optional parts are there if their parameters are."""

    def __init__(
        self,
        node: Node[Any],
        parameters: Sequence[Array],
        activation: Callable[[Array], Array] = np.tanh,
        clips: tuple[float, float] = (0, 0),
    ) -> None:
        self.parameters = {
            name: value if name.startswith(("input_to", "recurrent_to", "projection_w")) else value.reshape(-1)
            for name, value in zip(node.descriptor.parameter_names(), parameters, strict=True)
        }
        self.activation, (self.cell_clip, self.projection_clip) = activation, clips

    def step(self, x: Array, h: Array, c: Array) -> Step:
        coupled = "input_to_input_weights" not in self.parameters
        forget = self.hold_gate(sigmoid(self.gate("forget", x, h, c)))
        admit = 1 - forget if coupled else self.hold_gate(sigmoid(self.gate("input", x, h, c)))
        candidate = self.hold_gate(self.activation(self.gate("cell", x, h, c)))
        c = self.hold_cell(_clip(self.hold_cell(forget * c) + admit * candidate, self.cell_clip))
        activated = self.hold_gate(self.activation(c))
        hidden = self.hold_hidden(self.hold_gate(sigmoid(self.gate("output", x, h, c))) * activated)
        h = _clip(self.project(hidden), self.projection_clip) if "projection_weights" in self.parameters else hidden
        return Step(h, c, (activated, admit, hidden) if coupled else (admit, activated, forget, hidden))

    def gate(self, name: str, x: Array, h: Array, c: Array) -> Array:
        """A gate before its activation."""
        total = (
            x @ self.parameters[f"input_to_{name}_weights"].T + h @ self.parameters[f"recurrent_to_{name}_weights"].T
        )
        if (peephole := self.parameters.get(f"cell_to_{name}_weights")) is not None:
            total = total + peephole * c
        if (norm := self.parameters.get(f"{name}_layer_norm_weights")) is not None:
            total = _standardize(total) * norm
        return np.asarray(total + self.parameters[bias_name(name)])

    def project(self, hidden: Array) -> Array:
        return np.asarray(hidden @ self.parameters["projection_weights"].T + self.parameters["projection_bias"])

    def hold_gate(self, values: Array) -> Array:
        return values

    def hold_cell(self, values: Array) -> Array:
        return values

    def hold_hidden(self, values: Array) -> Array:
        return values


def _clip(values: Array, limit: float) -> Array:
    return np.clip(values, -limit, limit) if limit > 0 else values


def _standardize(values: Array) -> Array:
    count = values.shape[1]
    centred = values - values.sum(axis=1, keepdims=True) / count
    variance = np.square(centred).sum(axis=1, keepdims=True) / count
    return np.asarray(centred / np.sqrt(np.where(variance == 0, 1e-8, variance)))


def _rounded(values: Array, info: TensorInfo) -> Array:
    """The real values that a tensor of this type would hold."""
    return info.dequantize(info.quantize(values))


def _int16(scale: float) -> TensorInfo:
    return TensorInfo(None, np.int16, Quantization(scale))


_Q3_12, _Q0_15 = _int16(2**-12), _int16(2**-15)


class IntegerCell(FloatCell):
    """TFLite's 8x8->16 arithmetic: exact dot products, 16-bit gates, and an 8-bit hidden state.

    Biases come as stored, because their scales follow from those of the weights.
    """

    def __init__(
        self,
        node: Node[Any],
        stored: Sequence[Array],
        states: tuple[TensorInfo, TensorInfo],
        clips: tuple[float, float] = (0, 0),
    ) -> None:
        self.descriptor, self.x_info, (self.h_info, self.c_info) = node.descriptor, node.inputs[0], states
        self.infos = dict(zip(node.descriptor.parameter_names(), node.inputs[3:], strict=True))
        values = [
            array.astype(np.float64) if name.endswith("bias") else info.dequantize(array)
            for array, (name, info) in zip(stored, self.infos.items(), strict=True)
        ]
        super().__init__(node, values, clips=clips)
        self.hidden_info = self.h_info
        if "projection_weights" in self.infos:
            self.hidden_info = hidden_state_info(self.descriptor)
            self.parameters["projection_bias"] *= scale_of(self.hidden_info) * scale_of(
                self.infos["projection_weights"]
            )
        for gate in gates_of(self.infos):
            norm, weights = self.infos.get(f"{gate}_layer_norm_weights"), self.infos[f"input_to_{gate}_weights"]
            self.parameters[bias_name(gate)] *= (
                scale_of(norm) / 1024 if norm else scale_of(self.x_info) * scale_of(weights)
            )

    def sum_info(self, gate: str) -> TensorInfo:
        has_norm = f"{gate}_layer_norm_weights" in self.parameters
        return _int16(getattr(self.descriptor, f"{gate}_intermediate_scale")) if has_norm else _Q3_12

    def gate(self, name: str, x: Array, h: Array, c: Array) -> Array:
        info, bias = self.sum_info(name), self.parameters[bias_name(name)]
        norm = self.parameters.get(f"{name}_layer_norm_weights")
        total = _rounded(x @ self.parameters[f"input_to_{name}_weights"].T + (bias if norm is None else 0), info)
        total = _rounded(total + h @ self.parameters[f"recurrent_to_{name}_weights"].T, info)
        if (peephole := self.parameters.get(f"cell_to_{name}_weights")) is not None:
            total = _rounded(total + peephole * c, info)
        return total if norm is None else _rounded(_standardize(total) * norm + bias, _Q3_12)

    def hold_gate(self, values: Array) -> Array:
        return _rounded(values, _Q0_15)

    def hold_cell(self, values: Array) -> Array:
        return _rounded(values, self.c_info)

    def hold_hidden(self, values: Array) -> Array:
        return _rounded(values, self.hidden_info)

    def step(self, x: Array, h: Array, c: Array) -> Step:
        step = super().step(x, h, c)
        return step._replace(h=_rounded(step.h, self.h_info))


class QLstmCell(IntegerCell):
    """The arithmetic of Arm NN's reference QLstm, which rounds to 16 bits after every multiply-add."""

    def gate(self, name: str, x: Array, h: Array, c: Array) -> Array:
        info = _int16(getattr(self.descriptor, f"{name}_intermediate_scale"))
        total = _accumulate(np.zeros_like(c), x, self.parameters[f"input_to_{name}_weights"], info)
        total = _accumulate(total, h, self.parameters[f"recurrent_to_{name}_weights"], info)
        if (peephole := self.parameters.get(f"cell_to_{name}_weights")) is not None:
            total = _rounded(total + peephole * c, info)
        if (norm := self.parameters.get(f"{name}_layer_norm_weights")) is not None:
            info = _int16(scale_of(self.x_info) * scale_of(self.infos[f"{name}_layer_norm_weights"]) * 1024)
            total, info = _rounded(_rounded(_standardize(total), info) * norm, info), _Q3_12
        return _rounded(total + self.parameters[bias_name(name)], info)

    def project(self, hidden: Array) -> Array:
        info = self.h_info.with_type(np.int16, self.h_info.quantization).with_shape(None)
        bias = np.tile(_rounded(self.parameters["projection_bias"], info), (len(hidden), 1))
        return _accumulate(bias, hidden, self.parameters["projection_weights"], info)

    def hold_gate(self, values: Array) -> Array:
        return self.hold_cell(values)

    def hold_hidden(self, values: Array) -> Array:
        return _rounded(values, hidden_state_info(self.descriptor))


def _accumulate(total: Array, rows: Array, weights: Array, info: TensorInfo) -> Array:
    for values, column in zip(rows.T, weights.T, strict=True):
        total = _rounded(total + np.outer(values, column), info)
    return total


def gates_of(parameters: Mapping[str, object]) -> list[str]:
    return [gate for gate in ("input", "forget", "cell", "output") if bias_name(gate) in parameters]


def scale_of(info: TensorInfo) -> Any:
    """The scale, or one for each row."""
    assert info.quantization is not None
    return info.quantization.scale if info.quantization.axis is None else info.quantization.scales


def hidden_state_info(descriptor: Any) -> TensorInfo:
    return TensorInfo(None, np.int8, Quantization(descriptor.hidden_state_scale, descriptor.hidden_state_zero_point))
