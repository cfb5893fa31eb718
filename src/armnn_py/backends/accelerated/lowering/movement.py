"""Reshapes and transposes are views; a copy follows only where a reader needs another layout."""

from __future__ import annotations

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.backends.accelerated.storage import is_flipped
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor


def changes_storage(layer: AnyLayer) -> str | None:
    source = layer.inputs[0].info
    if any(slot.info.dtype != source.dtype or is_flipped(slot.info) != is_flipped(source) for slot in layer.outputs):
        return "the input and the output are stored differently"
    return None


@lowers(ReshapeDescriptor, refusal=changes_storage)
def reshape(plan: Planner, layer: AnyLayer) -> None:
    source, shape = layer.inputs[0], layer.output.shape
    view = plan.tensor(source).reshaped(shape) or plan.dense(source).reshaped(shape)
    assert view is not None
    plan.bind(layer.output, view)


@lowers(PermutationBase, refusal=changes_storage)
def transpose(plan: Planner, layer: Layer[PermutationBase]) -> None:
    plan.bind(layer.output, plan.tensor(layer.inputs[0]).transposed(layer.descriptor.axes))
