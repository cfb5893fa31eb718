"""The sequence LSTM: one product of the input for all steps, and then the cell."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, converted, format_of
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.elementwise.runs import function_arguments, stored_byte
from armnn_py.backends.accelerated.gemm.bounds import LONGEST_SYMMETRIC_SUM
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.matmul.product import add_product
from armnn_py.backends.accelerated.movement.rearranging import reshaped
from armnn_py.backends.accelerated.plan.constants import once_if_constant
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of, scale_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.recurrent.lstm_weights import (
    GATES,
    LstmWeights,
    SequenceLstm,
    gate_scale,
    gates_of,
    pack_lstm,
    parameters_of,
    projected_info,
)
from armnn_py.backends.accelerated.recurrent.sequences import CELL_KINDS, COUPLINGS, add_sequence, bound_of
from armnn_py.graph import OutputSlot
from armnn_py.integers import round_up
from armnn_py.layers.elementwise import ActivationDescriptor, ActivationFunction
from armnn_py.layers.lstm import ACTIVATIONS, UnidirectionalSequenceLstmDescriptor

_ACTIVATIONS = {
    "none": ActivationDescriptor(ActivationFunction.LINEAR, 1.0, 0.0),
    "relu": ActivationDescriptor(ActivationFunction.RELU),
    "relu6": ActivationDescriptor(ActivationFunction.BOUNDED_RELU, 6.0, 0.0),
    "tanh": ActivationDescriptor(ActivationFunction.TANH, 1.0, 1.0),
    "sigmoid": ActivationDescriptor(ActivationFunction.SIGMOID),
}


def _refusal(layer: SequenceLstm) -> str | None:
    (x, h, c, *parameters), (last_h, last_c, outputs) = layer.inputs, layer.outputs
    if any(not slot.is_constant or slot.info.dtype.kind == "c" for slot in parameters):
        return "the weights are not real constants"
    if not all(old.info.same_type(new.info) for old, new in ((h, last_h), (h, outputs), (c, last_c))):
        return "a state changes its type or its quantisation"
    if x.info.quantization:
        return _integer_refusal(layer)
    is_float = all(is_plain(slot.info, "float32", "float16") for slot in (x, h, c))
    return None if is_float else "the input and the states are not all float32 or float16"


def _integer_refusal(layer: SequenceLstm) -> str | None:
    descriptor, (x, h, c, *_) = layer.descriptor, layer.inputs
    if ACTIVATIONS[descriptor.activation_func] != "tanh":
        return "an integer cell's activation must be tanh"
    if {precision_of(x.info), precision_of(h.info)} != {"q8"} or c.info.dtype != np.int16 or not _is_symmetric(c):
        return "the input and the output state must be 8-bit, and the cell state symmetric int16"
    for name, slot in parameters_of(layer).items():
        if name.endswith("bias"):
            fits = slot.info.dtype == np.int32
        elif name.startswith(("input_to", "recurrent_to", "projection")):
            is_symmetric = _is_symmetric(slot, per_row=name != "projection_weights")
            fits = is_symmetric and slot.info.dtype == np.int8 and slot.shape[1] <= LONGEST_SYMMETRIC_SUM
        else:
            fits = _is_symmetric(slot)
        if not fits:
            return f"there is no kernel for {name} of {slot.info} with this quantisation"
    scales = [gate_scale(layer, gate) for gate in gates_of(layer)]
    if descriptor.projection_enabled:
        scales.append(descriptor.hidden_state_scale)
        if not -128 <= descriptor.hidden_state_zero_point <= 127:
            return "hidden_state_zero_point must fit in int8"
    are_moderate = all(1e-30 < scale < 1e30 for scale in scales)
    return None if are_moderate else "an intermediate scale is not positive and moderate"


def _is_symmetric(slot: OutputSlot, per_row: bool = False) -> bool:
    quantization = slot.info.quantization
    if quantization is None or quantization.zero_points.any():
        return False
    return quantization.axis is None or (per_row and quantization.axis == 0)


@lowers(UnidirectionalSequenceLstmDescriptor, refusal=_refusal)
def sequence_lstm(planner: Planner, layer: SequenceLstm) -> None:
    descriptor, (x, h, c, *parameters), (*last_states, outputs) = layer.descriptor, layer.inputs, layer.outputs
    form = ("lstm", descriptor, *(slot.info.with_shape(None) for slot in (x, h)))
    weights = once_if_constant(planner, parameters, form, lambda: pack_lstm(planner, layer))
    order, clip = (0, 1, 2) if descriptor.time_major else (1, 0, 2), bound_of(descriptor.clipping_thres_proj)
    storage: dict[str, Any] = {"hidden_format": format_of(h.info), "projection_bounds": (-clip, clip)}
    if x.info.quantization and descriptor.projection_enabled:
        storage = {
            "hidden_format": format_of(h.info) | {"scale": 1.0},  # the projection gives steps
            "inner_format": format_of(projected_info(layer)),
            "projection_bounds": (stored_byte(-clip, h.info), stored_byte(clip, h.info)),
        }
    add_sequence(
        planner,
        CELL_KINDS["lstm"],
        _cell_arguments(layer, weights),
        gates=_input_shares(planner, x, weights).transposed(order),
        outputs=planner.output(outputs).transposed(order),
        first_states=[planner.tensor(h), planner.tensor(c)],
        last_states=[planner.output(slot) for slot in last_states],
        weights=weights.recurrent,
        inner_weights=weights.projection,
        cell_format=format_of(c.info),
        **storage,
    )


def _input_shares(planner: Planner, x: OutputSlot, weights: LstmWeights) -> View:
    """As floats, which for an integer cell count steps of each gate."""
    panels, rows = weights.input, x.shape[0] * x.shape[1]
    shares = planner.temporary((rows, round_up(panels.columns, panels.tiles.lanes)), np.float32)
    source = reshaped(planner, planner.tensor(x), (rows, panels.depth))
    if x.info.quantization:
        add_product(planner, source, panels, shares, low=-(2**15), high=2**15 - 1, gives_reals=True)
    else:
        add_product(planner, converted(planner, source, x.info, FLOAT32), panels, shares, gives_reals=True)
    return reshaped(planner, shares, (*x.shape[:2], shares.shape[1]))


def _cell_arguments(layer: SequenceLstm, weights: LstmWeights) -> dict[str, Any]:
    descriptor, c = layer.descriptor, layer.inputs[2]
    units, activation = c.shape[1], _ACTIVATIONS[ACTIVATIONS[descriptor.activation_func]]
    vectors = {"peepholes": weights.peepholes, "norms": weights.norms, "norm_biases": weights.norm_biases}
    return {
        "units": units,
        "activations": list(map(function_arguments, (_ACTIVATIONS["sigmoid"], activation, activation))),
        "cell_clip": bound_of(descriptor.clipping_thres_cell),
        "coupling": COUPLINGS["input_from_forget"] if descriptor.cifg_enabled else COUPLINGS["none"],
        "places": [(index - 1 if descriptor.cifg_enabled else index) * units for index in range(len(GATES))],
        "gate_scales": [gate_scale(layer, gate) for gate in GATES] if c.info.quantization else None,
        "cell_scale": scale_of(c.info),
        **{name: View.of_constant(values) for name, values in vectors.items() if values is not None},
    }
