"""Parts of a tensor are views."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.converting import converted
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.refusals import changes_storage, unless_convertible
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Layer
from armnn_py.layers.slicing import SlicingBase, SplitterDescriptor


@lowers(SlicingBase, refusal=changes_storage)
def take_part(planner: Planner, layer: Layer[SlicingBase]) -> None:
    whole = planner.tensor(layer.inputs[0])
    planner.bind(layer.output, whole.indexed(layer.descriptor.indices(whole.shape)[0]))


@lowers(SplitterDescriptor, refusal=unless_convertible)
def split(planner: Planner, layer: Layer[SplitterDescriptor]) -> None:
    whole, info = planner.tensor(layer.inputs[0]), layer.inputs[0].info
    for part, index in zip(layer.outputs, layer.descriptor.indices(whole.shape), strict=True):
        planner.bind(part, converted(planner, whole.indexed(index), info, part.info))
