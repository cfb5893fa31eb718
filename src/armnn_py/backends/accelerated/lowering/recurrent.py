"""ONNX's recurrent cells. They compute in float32."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, converted, format_of
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.elementwise.runs import function_arguments
from armnn_py.backends.accelerated.gemm.panels import Panels, pack, unpacker
from armnn_py.backends.accelerated.gemm.tiles import tiles_of
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.matmul.matrices import swapped
from armnn_py.backends.accelerated.plan.constants import once_if_constant, release
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.recurrent.sequences import CELL_KINDS, COUPLINGS, add_sequence, bound_of
from armnn_py.graph import Array, Layer, OutputSlot
from armnn_py.layers.recurrent import RecurrentCell, RecurrentDescriptor


def _refusal(layer: Layer[RecurrentDescriptor]) -> str | None:
    info = layer.inputs[0].info
    if not is_plain(info, "float32", "float16") or not all(slot.info.same_type(info) for slot in layer.outputs):
        return f"there is no kernel for a cell from {info.dtype} to {layer.output.info.dtype}"
    if layer.descriptor.lengths_enabled and not is_plain(layer.inputs[-1].info, "int32", "int64"):
        return "the sequence lengths are not int32 or int64"
    return None


def _floats(planner: Planner, slot: OutputSlot) -> View:
    return converted(planner, planner.tensor(slot), slot.info, FLOAT32)


def _packed(planner: Planner, weights: OutputSlot, first: int, end: int, bias: OutputSlot | None = None) -> Panels:
    """Some rows of the recurrent weights, as columns."""

    def make() -> Panels:
        tiles = tiles_of(planner.target, "f32")
        if weights.is_constant and (bias is None or bias.is_constant):
            values = weights.read()[first:end].astype(np.float32, copy=False)
            return pack(planner, tiles, values.T, np.array(bias.read(), np.float32) if bias else None)
        rows = _floats(planner, weights).indexed((slice(first, end), slice(None)))
        return pack(planner, tiles, swapped(rows), compact(planner, _floats(planner, bias)) if bias else None)

    return once_if_constant(planner, [weights, bias] if bias else [weights], ("recurrent", first, end), make)


def _release(planner: Planner, weights: OutputSlot, parts: list[Panels]) -> None:
    if weights.info.dtype == np.float32 and all(isinstance(part.data, np.ndarray) for part in parts):
        release(weights, partial(_joined, [unpacker(planner, part, weights.info.dtype) for part in parts]))


def _joined(unpackers: list[Callable[[], Array]]) -> Array:
    return np.concatenate([unpack() for unpack in unpackers])


@lowers(RecurrentDescriptor, refusal=_refusal)
def recurrent(planner: Planner, layer: Layer[RecurrentDescriptor]) -> None:
    descriptor, (gates, weights, *others), (outputs, *last_states) = layer.descriptor, layer.inputs, layer.outputs
    (columns, units), inner_weights = weights.shape, None
    kind = CELL_KINDS[descriptor.cell]
    if descriptor.cell is RecurrentCell.GRU:
        kind = CELL_KINDS["gru_linear_before_reset"] if descriptor.linear_before_reset else kind
        columns, inner_weights = 2 * units, _packed(planner, weights, 2 * units, columns, others[1])
    outer_weights = _packed(planner, weights, 0, columns)
    _release(planner, weights, [outer_weights, inner_weights] if inner_weights else [outer_weights])
    cell = {
        "units": units,
        "activations": list(map(function_arguments, descriptor.activations or descriptor.cell.usual_activations)),
        "gate_clip": bound_of(descriptor.clip),
        "coupling": COUPLINGS["forget_from_input"] if descriptor.input_forget else COUPLINGS["none"],
        "places": range(0, 4 * units, units),
        "peepholes": compact(planner, _floats(planner, others[2])) if descriptor.peephole_enabled else None,
    }
    add_sequence(
        planner,
        kind,
        cell,
        gates=_floats(planner, gates),
        outputs=planner.output(outputs),
        first_states=[planner.tensor(slot) for slot in others[: len(last_states)]],
        last_states=[planner.output(slot) for slot in last_states],
        weights=outer_weights,
        inner_weights=inner_weights,
        hidden_format=format_of(gates.info),
        cell_format=format_of(gates.info),
        lengths=planner.dense(others[-1]) if descriptor.lengths_enabled else None,
        length_bytes=others[-1].info.dtype.itemsize,
        reverse=descriptor.reverse,
    )
