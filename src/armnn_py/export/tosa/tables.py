"""An 8-bit function of one computed tensor has 256 results, which CpuRef works out."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.registry import get_backend
from armnn_py.export.tosa.values import held, held_type, offset
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.graph import AnyLayer, Network, OutputSlot

_CODES = np.arange(-128, 128)


def table_input(layer: AnyLayer) -> OutputSlot | None:
    """The one tensor that an element-wise layer depends on, if a table can stand for the layer."""
    varying = {slot for slot in layer.inputs if not (slot.is_constant and slot.info.size == 1)}
    if len(varying) != 1:
        return None
    infos = [slot.info for slot in (*varying, layer.output)]
    fits = all(
        held_type(info) == np.int8 and not (info.quantization and info.quantization.axis is not None) for info in infos
    )
    return varying.pop() if fits else None


def looked_up(layer: AnyLayer, source: OutputSlot, x: Tensor) -> Tensor:
    """A table that only limits its input is a CLAMP, which an NPU does for nothing."""
    codes, network = (_CODES + offset(source.info)).astype(source.info.dtype), Network()
    values = [codes if slot is source else np.ravel(np.asarray(slot.value)) for slot in layer.inputs]
    inputs = [
        network.add_input(slot.info.with_shape(each.shape)) for slot, each in zip(layer.inputs, values, strict=True)
    ]
    twin = network.add_layer(layer.descriptor, inputs, [layer.output.info.with_shape(codes.shape)])
    entries = held(get_backend("CpuRef").create_workload(twin)(values)[0])
    x = tosa.reshape(x, layer.output.shape)
    if np.array_equal(entries, _CODES):
        return x
    is_clamp = entries[0] <= entries[-1] and np.array_equal(entries, _CODES.clip(entries[0], entries[-1]))
    return tosa.clamp(x, entries[0], entries[-1]) if is_clamp else tosa.table(x, entries)
