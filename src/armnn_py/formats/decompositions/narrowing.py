"""Doing without int64."""

from __future__ import annotations

import numpy as np

from armnn_py import layers
from armnn_py.graph import Network

_POSITIONS = (layers.ArgMinMaxDescriptor, layers.ShapeDescriptor)
_MOVERS = (layers.ReshapeDescriptor, layers.GatherDescriptor, layers.SliceDescriptor, layers.StridedSliceDescriptor)


def narrow_int64(network: Network) -> None:
    """Makes int32 of the int64 tensors whose values are known to fit."""
    for layer in network:
        for slot in [slot for slot in layer.outputs if slot.info.dtype == np.int64]:
            if slot.value is not None and np.array_equal(narrow := slot.value.astype(np.int32), slot.value):
                network.redirect(slot, network.add_constant(narrow, slot.info.quantization, layer.name, copy=False))
                network.prune([layer])
            elif isinstance(layer.descriptor, _POSITIONS) or (
                isinstance(layer.descriptor, (*_MOVERS, layers.CastDescriptor))
                and layer.inputs[0].info.dtype == np.int32
            ):
                slot.info = slot.info.with_type(np.int32, slot.info.quantization)
