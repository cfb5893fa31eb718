"""Whole-network changes for Arm NN 20.08, which lacks some kinds of tensor and misreads every output but the first."""

from __future__ import annotations

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.support import listed_outputs, splits_in_20_08
from armnn_py.formats.decompositions.building import reshape
from armnn_py.graph import InputDescriptor, Network, OutputDescriptor, OutputSlot, Quantization, Shape

_KEEP_SCALARS = (InputDescriptor, layers.RankDescriptor, layers.ReshapeDescriptor)


def quantize_plain_bytes(network: Network) -> None:
    """Gives the scale 1 to an 8-bit input, such as an image's pixels, that only Cast layers read."""
    for slot in (layer.output for layer in network.inputs):
        is_cast = all(isinstance(reader.layer.descriptor, layers.CastDescriptor) for reader in slot.consumers)
        if is_cast and slot.info.quantization is None and slot.info.dtype in (np.uint8, np.int8):
            slot.info = slot.info.with_type(slot.info.dtype, Quantization(1.0))


def widen_scalars(network: Network) -> None:
    """Gives scalars the shape (1,) between layers. Inputs and outputs keep theirs, through a Reshape."""
    for slot in [slot for layer in network for slot in layer.outputs if slot.info.shape == ()]:
        results = [reader for reader in slot.consumers if isinstance(reader.layer.descriptor, OutputDescriptor)]
        inner = [reader for reader in slot.consumers if reader.layer.type not in ("Output", "Reshape")]
        shape: Shape
        if slot.value is not None or isinstance(slot.layer.descriptor, _KEEP_SCALARS):
            readers, shape = inner, (1,)
        else:
            readers, shape, slot.info = results, (), slot.info.with_shape((1,))
        if readers:
            reshaped = reshape(network, slot, shape)
            for reader in readers:
                network.reconnect(reader, reshaped)
            network.prune([slot.layer])


def give_outputs_slots(network: Network) -> None:
    """Arm NN 20.08 describes the k-th listed output by slot k of its producer, and aborts if there is none."""
    for position, output in enumerate(listed_outputs(network.outputs)):
        source = output.inputs[0]
        siblings = source.layer.outputs
        is_right = position < len(siblings) and siblings[position].info == source.info
        if not is_right and source.info.is_static and splits_in_20_08(source.info):
            network.reconnect(output.input_slots[0], _first_of_copies(network, source, position + 1))


def _first_of_copies(network: Network, source: OutputSlot, count: int) -> OutputSlot:
    views = layers.SplitterDescriptor(((0,) * source.info.rank,) * count, (source.shape,) * count)
    return network.add_layer(views, [source], [source.info] * count).output
