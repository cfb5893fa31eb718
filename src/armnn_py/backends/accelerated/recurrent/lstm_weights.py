"""The parameters of a sequence LSTM, joined gate by gate and packed."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.backends.accelerated.gemm.bounds import LARGEST_SCALE
from armnn_py.backends.accelerated.gemm.panels import ByteTerms, Panels, pack, unpacker
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.constants import release
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.storage import scale_of, stored_zero_point
from armnn_py.graph import Array, Layer, OutputSlot, Quantization, TensorInfo
from armnn_py.layers.lstm import UnidirectionalSequenceLstmDescriptor, bias_name

SequenceLstm = Layer[UnidirectionalSequenceLstmDescriptor]

GATES = tuple(gate for gate in shared_enum("lstm_gate") if gate != "count")
_GATE_STEP = 2**-12  # of the integer cell, unless a layer norm follows
_NORM_BIAS_STEP = 2**-10  # of the norm's own step


class LstmWeights(NamedTuple):
    input: Panels
    recurrent: Panels
    projection: Panels | None
    peepholes: Array | None
    norms: Array | None
    norm_biases: Array | None


def parameters_of(layer: SequenceLstm) -> dict[str, OutputSlot]:
    return dict(zip(layer.descriptor.parameter_names(), layer.inputs[3:], strict=True))


def gates_of(layer: SequenceLstm) -> Sequence[str]:
    return GATES[1:] if layer.descriptor.cifg_enabled else GATES  # CIFG has no input gate


def gate_scale(layer: SequenceLstm, gate: str) -> float:
    descriptor = layer.descriptor
    return float(getattr(descriptor, f"{gate}_intermediate_scale")) if descriptor.layer_norm_enabled else _GATE_STEP


def projected_info(layer: SequenceLstm) -> TensorInfo:
    """How the integer cell stores the input of its projection."""
    descriptor = layer.descriptor
    return TensorInfo(None, np.int8, Quantization(descriptor.hidden_state_scale, descriptor.hidden_state_zero_point))


def _real(slot: OutputSlot) -> Array:
    return slot.info.dequantize(slot.read())


def _joined_vectors(parameters: Mapping[str, OutputSlot], pattern: str, gates: Sequence[str]) -> Array | None:
    present = [parameters[name] for gate in gates if (name := pattern.format(gate)) in parameters]
    return np.concatenate([_real(slot).ravel() for slot in present]) if present else None


def _pack_joined(
    steps: StepList, matrices: Sequence[OutputSlot], joined: Array, bias: Array | None, terms: ByteTerms | None = None
) -> Panels:
    panels = pack(steps, tiles_of(steps.target, "q8" if terms else "f32"), joined.T, bias, terms)
    unpack = unpacker(steps, panels, joined.dtype)
    for index, slot in enumerate(matrices):
        if slot.info.dtype == joined.dtype:
            release(slot, partial(_one_of, unpack, len(matrices), index))
    return panels


def _one_of(unpack: Callable[[], Array], count: int, index: int) -> Array:
    return np.split(unpack(), count)[index]


def _pack_floats(steps: StepList, matrices: Sequence[OutputSlot], bias: Array | None) -> Panels:
    return _pack_joined(steps, matrices, np.concatenate(list(map(_real, matrices))), bias)


def _pack_bytes(
    steps: StepList, matrices: Sequence[OutputSlot], bias: Array | None, source: TensorInfo, targets: Sequence[float]
) -> Panels:
    """Each matrix gives its sums in steps of its entry of `targets`."""
    scales = [
        np.resize(slot.info.quantization.scales.astype(np.float64), slot.shape[0]) * scale_of(source) / target
        for slot, target in zip(matrices, targets, strict=True)
        if slot.info.quantization
    ]
    joined, factors = (
        np.concatenate(list(map(OutputSlot.read, matrices))),
        np.concatenate(scales).clip(max=LARGEST_SCALE),
    )
    terms = ByteTerms(0, stored_zero_point(source), factors.astype(np.float32), 0, bool(joined.min() == -128))
    return _pack_joined(steps, matrices, joined, bias, terms)


def pack_lstm(steps: StepList, layer: SequenceLstm) -> LstmWeights:
    """A gate's bias joins the input's product, unless it has to follow a layer norm."""
    parameters, gates, (x, h, *_) = parameters_of(layer), gates_of(layer), layer.inputs
    inputs, recurrent = ([parameters[f"{side}_to_{gate}_weights"] for gate in gates] for side in ("input", "recurrent"))
    peepholes = _joined_vectors(parameters, "cell_to_{}_weights", gates)
    norms = _joined_vectors(parameters, "{}_layer_norm_weights", gates)
    read_bias = OutputSlot.read if x.info.quantization else _real
    biases = [read_bias(parameters[bias_name(gate)]).ravel() for gate in gates]
    early_bias, projection = np.concatenate(biases) if norms is None else None, None
    if layer.descriptor.projection_enabled:
        matrix, bias = [parameters["projection_weights"]], np.array(read_bias(parameters["projection_bias"]))
        if x.info.quantization:
            projection = _pack_bytes(steps, matrix, bias, projected_info(layer), [scale_of(h.info)])
        else:
            projection = _pack_floats(steps, matrix, bias)

    if x.info.quantization:
        scales = [gate_scale(layer, gate) for gate in gates]
        products = (
            _pack_bytes(steps, inputs, early_bias, x.info, scales),
            _pack_bytes(steps, recurrent, None, h.info, scales),
        )
        if norms is not None:
            norm_scales = (scale_of(parameters[f"{gate}_layer_norm_weights"].info) for gate in gates)
            biases = [bias * (scale * _NORM_BIAS_STEP) for bias, scale in zip(biases, norm_scales, strict=True)]
    else:
        products = _pack_floats(steps, inputs, early_bias), _pack_floats(steps, recurrent, None)
    late_bias = None if norms is None else np.concatenate(biases).astype(np.float32)
    return LstmWeights(*products, projection, peepholes, norms, late_bias)
