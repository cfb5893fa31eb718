"""The LSTM family: each layer picks a cell, and steps it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armnn_py.backends.reference.elementwise import sigmoid
from armnn_py.backends.reference.lstm_cells import FloatCell, IntegerCell, QLstmCell, gates_of
from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import floating, store
from armnn_py.graph import Array
from armnn_py.layers.lstm import (
    ACTIVATIONS,
    ActivatedLstmBase,
    LstmDescriptor,
    QLstmDescriptor,
    QuantizedLstmDescriptor,
    UnidirectionalSequenceLstmDescriptor,
)

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "tanh": np.tanh,
    "sigmoid": sigmoid,
}


def _float_cell(node: Node[ActivatedLstmBase], parameters: Sequence[Array]) -> FloatCell:
    descriptor = node.descriptor
    values = [floating(array, info) for array, info in zip(parameters, node.inputs[3:], strict=True)]
    clips = descriptor.clipping_thres_cell, descriptor.clipping_thres_proj
    return FloatCell(node, values, _ACTIVATIONS[ACTIVATIONS[descriptor.activation_func]], clips)


def _read(node: Node[Any], *arrays: Array) -> list[Array]:
    return [floating(array, info) for array, info in zip(arrays, node.inputs, strict=False)]


def _write(node: Node[Any], *results: Array) -> list[Array]:
    return [store(result, info) for result, info in zip(results, node.outputs, strict=True)]


def _float_refusal(node: Node[Any]) -> str | None:
    return "an LSTM is not defined for complex numbers" if any(i.dtype.kind == "c" for i in node.inputs) else None


def _integer_refusal(node: Node[Any], *, needs_gate_scales: bool = False, needs_hidden: bool = False) -> str | None:
    infos = dict(
        zip(("input", "first state", "second state", *node.descriptor.parameter_names()), node.inputs, strict=True)
    )
    for name, info in infos.items():
        if name.endswith("bias"):
            if info.dtype.kind not in "iu":
                return f"{name} must be an integer tensor, not {info}"
        elif info.quantization is None:
            return f"{name} must be quantised"
        elif info.quantization.axis is not None and not (info.quantization.axis == 0 and "_to_" in name):
            return f"{name} must have a single scale"
    if any(info.quantization is None or info.quantization.axis is not None for info in node.outputs):
        return "its outputs must be quantised, each with a single scale"
    scales = [f"{gate}_intermediate_scale" for gate in gates_of(infos)] if needs_gate_scales else []
    for field in [*scales, "hidden_state_scale"] if needs_hidden else scales:
        if not 0 < getattr(node.descriptor, field) < math.inf:
            return f"{field} must be positive"
    if needs_hidden and not -128 <= node.descriptor.hidden_state_zero_point <= 127:
        return "hidden_state_zero_point must fit in int8"
    return None


@implements(LstmDescriptor, refusal=_float_refusal)
def lstm(node: Node[LstmDescriptor], x: Array, h: Array, c: Array, *parameters: Array) -> list[Array]:
    step = _float_cell(node, parameters).step(*_read(node, x, h, c))
    # Arm NN lays whole [batch, units] blocks end to end, whatever the declared shape suggests.
    scratch = np.stack(step.scratch).reshape(len(c), len(step.scratch) * c.shape[1])
    return _write(node, scratch, step.h, step.c, step.h)


def _sequence_refusal(node: Node[UnidirectionalSequenceLstmDescriptor]) -> str | None:
    descriptor = node.descriptor
    if node.inputs[0].quantization is None:
        return _float_refusal(node)
    if node.inputs[0].dtype.itemsize != 1 or ACTIVATIONS.get(descriptor.activation_func) != "tanh":
        return "a quantised sequence LSTM needs an 8-bit input and the tanh activation"
    return _integer_refusal(
        node, needs_gate_scales=descriptor.layer_norm_enabled, needs_hidden=descriptor.projection_enabled
    )


@implements(UnidirectionalSequenceLstmDescriptor, refusal=_sequence_refusal)
def sequence_lstm(
    node: Node[UnidirectionalSequenceLstmDescriptor], x: Array, h: Array, c: Array, *parameters: Array
) -> list[Array]:
    descriptor, time_axis = node.descriptor, 0 if node.descriptor.time_major else 1
    if node.inputs[0].quantization is None:
        cell = _float_cell(node, parameters)
    else:
        clips = descriptor.clipping_thres_cell, descriptor.clipping_thres_proj
        cell = IntegerCell(node, parameters, (node.outputs[2], node.outputs[1]), clips)
    x, h, c = _read(node, x, h, c)
    sequence = np.empty((x.shape[time_axis], *h.shape), h.dtype)
    for time, row in enumerate(x.swapaxes(0, time_axis)):
        h, c, _ = cell.step(row, h, c)
        sequence[time] = h
    return _write(node, h, c, sequence.swapaxes(0, time_axis))


@implements(QLstmDescriptor, refusal=lambda node: _integer_refusal(node, needs_gate_scales=True, needs_hidden=True))
def q_lstm(node: Node[QLstmDescriptor], x: Array, h: Array, c: Array, *parameters: Array) -> list[Array]:
    clips = node.descriptor.cell_clip, node.descriptor.projection_clip
    step = QLstmCell(node, parameters, (node.outputs[2], node.outputs[1]), clips).step(*_read(node, x, h, c))
    return _write(node, step.h, step.c, step.h)


@implements(QuantizedLstmDescriptor, refusal=_integer_refusal)
def quantized_lstm(
    node: Node[QuantizedLstmDescriptor], x: Array, c: Array, h: Array, *parameters: Array
) -> list[Array]:
    x, c, h = _read(node, x, c, h)
    step = IntegerCell(node, parameters, (node.outputs[1], node.outputs[0])).step(x, h, c)
    return _write(node, step.c, step.h)
