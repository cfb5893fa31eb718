"""Repeated values are views with a stride of zero."""

from __future__ import annotations

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import as_output_stores, bind_reshaped
from armnn_py.backends.accelerated.movement.refusals import unless_convertible
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor


@lowers(BroadcastToDescriptor, refusal=unless_convertible)
def broadcast_to(planner: Planner, layer: AnyLayer) -> None:
    planner.bind(layer.output, as_output_stores(planner, layer).broadcast_to(layer.output.shape))


@lowers(TileDescriptor, refusal=unless_convertible)
def tile(planner: Planner, layer: Layer[TileDescriptor]) -> None:
    view = as_output_stores(planner, layer)
    shape = tuple(size for pair in zip(layer.descriptor.multiples, view.shape, strict=True) for size in pair)
    bind_reshaped(planner, layer.output, view.indexed((None, slice(None)) * len(view.shape)).broadcast_to(shape))
