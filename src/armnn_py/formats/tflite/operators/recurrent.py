"""LSTM cells, whose states are variable tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot
from armnn_py.layers.lstm import ACTIVATIONS, UnidirectionalSequenceLstmDescriptor, bias_name
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.shapes import require, require_rank

_GATES = ("input", "forget", "cell", "output")
_INPUTS = (
    "x",
    *(f"input_to_{gate}_weights" for gate in _GATES),
    *(f"recurrent_to_{gate}_weights" for gate in _GATES),
    *(f"cell_to_{gate}_weights" for gate in _GATES if gate != "cell"),
    *map(bias_name, _GATES),
    "projection_weights",
    "projection_bias",
    "h",
    "c",
    *(f"{gate}_layer_norm_weights" for gate in _GATES),
)
_POSITION = {name: position for position, name in enumerate(_INPUTS)}
_STATES = _POSITION["h"], _POSITION["c"]


@translates("UNIDIRECTIONAL_SEQUENCE_LSTM", 4, "SequenceLSTM", updates=_STATES)
def _sequence_lstm(node: Node) -> Sequence[OutputSlot]:
    if node.options["diagonal_recurrent_tensors"]:
        raise UnsupportedError("diagonal recurrent weights")
    return _lstm(node, node[0], time_major=node.options["time_major"])


@translates("LSTM", 4, "LSTM", updates=_STATES)
def _lstm_step(node: Node) -> Sequence[OutputSlot]:
    require_rank(node[0].shape, 2)
    _, h, c = _lstm(node, node.step(ReshapeDescriptor((1, *node.static_shape(0))), node[0]), time_major=True)
    return h, h, c


def _lstm(node: Node, x: OutputSlot, *, time_major: bool) -> tuple[OutputSlot, OutputSlot, OutputSlot]:
    """Every step's h, and the last h and c."""
    activation = node.options["activation"]
    if activation not in ACTIVATIONS or activation > 4 or node.options.get("kernel_type"):
        raise UnsupportedError(f"activation {activation}" if activation else "the basic kernel")
    given = {name: slot for name, slot in zip(_INPUTS, node.inputs, strict=False) if slot is not None}
    descriptor = UnidirectionalSequenceLstmDescriptor(
        cifg_enabled="input_to_input_weights" not in given,
        peephole_enabled="cell_to_forget_weights" in given,
        projection_enabled="projection_weights" in given,
        layer_norm_enabled="forget_layer_norm_weights" in given,
        activation_func=activation,
        clipping_thres_cell=node.options["cell_clip"],
        clipping_thres_proj=node.options["proj_clip"],
        time_major=time_major,
        **(_intermediate_scales(node) if x.info.quantization else {}),
    )
    if descriptor.projection_enabled and "projection_bias" not in given:
        zeros = np.zeros(
            node.static_shape(_POSITION["projection_weights"])[:1], "int32" if x.info.quantization else x.info.dtype
        )
        given["projection_bias"] = node.network.add_constant(zeros)
    names = ("h", "c", *descriptor.parameter_names())
    absent = [name for name in names if name not in given]
    require(not absent and len(node.outputs) == 3, f"it lacks {', '.join(absent) or 'its one output'}")
    sequence, h, c = node.outputs
    h_slot, c_slot, sequence_slot = node.network.add(
        descriptor, x, *(given[name] for name in names), name=node.name, output_info=(h, c, sequence)
    )
    return sequence_slot, h_slot, c_slot


def _intermediate_scales(node: Node) -> dict[str, Any]:
    quantizations = [info.quantization for info in node.options.get("intermediates", ())]
    if len(quantizations) != 5:
        raise UnsupportedError("8-bit gates")
    *gates, hidden = quantizations
    fields = {f"{gate}_intermediate_scale": each.scale for gate, each in zip(_GATES, gates, strict=True) if each}
    return fields | (
        {"hidden_state_scale": hidden.scale, "hidden_state_zero_point": hidden.zero_point} if hidden else {}
    )
