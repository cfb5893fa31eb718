"""Reading single elements along an axis."""

from __future__ import annotations

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import out_of_range
from armnn_py.backends.accelerated.plan.copying import walk_arguments
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.along_axis import GatherElementsDescriptor
from armnn_py.layers.shapes import with_size


def _refusal(layer: AnyLayer) -> str | None:
    data, indices = (slot.info for slot in layer.inputs)
    if not data.same_type(layer.output.info):
        return "the input and the output are of different types"
    return None if indices.dtype in ("int32", "int64") else f"its indices are {indices.dtype}"


@lowers(GatherElementsDescriptor, refusal=_refusal)
def gather_elements(planner: Planner, layer: Layer[GatherElementsDescriptor]) -> None:
    (data, indices), output = map(planner.tensor, layer.inputs), planner.output(layer.output)
    axis = layer.descriptor.axis % len(data.shape)
    firsts = data._replace(shape=indices.shape, strides=with_size(data.strides, axis, 0))
    planner.step(
        "gather_elements_any",
        output.size,
        4 * output.size,
        complaint=out_of_range(layer, (data.shape[axis],)),
        walk=walk_arguments([output, indices, firsts]),
        size=data.shape[axis],
        stride=data.strides[axis],
    )
