"""Taking the float ends off a quantised network, for processors that have no floats."""

from __future__ import annotations

import numpy as np

from armnn_py.export.canonical import make_canonical, validated_copy
from armnn_py.graph import Network, OutputSlot
from armnn_py.graph.network import require_network
from armnn_py.layers import DequantizeDescriptor, QuantizeDescriptor


def with_quantized_io(network: Network) -> Network:
    """A copy that takes and gives the quantised tensors behind its float inputs and outputs.

    The caller then quantises and dequantises, by the scales of the new inputs and outputs. A float input
    that is not only quantised, or a float output that is not just dequantised, stays as it is.
    """
    require_network(network, "with_quantized_io")
    network = validated_copy(network)
    with np.errstate(all="ignore"):
        make_canonical(network)  # which moves Quantize and Dequantize past transposes and reshapes
    for layer in network.inputs:
        if layer.output.info.dtype.kind == "f":
            _skip_quantize(network, layer.output)
    for output in network.outputs:
        last = output.inputs[0].layer
        if isinstance(last.descriptor, DequantizeDescriptor) and last.inputs[0].info.quantization:
            network.reconnect(output.input_slots[0], last.inputs[0])
    network.prune()
    return network


def _skip_quantize(network: Network, source: OutputSlot) -> None:
    readers = [slot.layer for slot in source.consumers]
    if not readers or not all(isinstance(reader.descriptor, QuantizeDescriptor) for reader in readers):
        return
    coded = readers[0].output.info
    if all(reader.output.info.same_type(coded) for reader in readers):
        source.info = source.info.with_type(coded.dtype, coded.quantization)
        for reader in readers:
            network.redirect(reader.output, source)
