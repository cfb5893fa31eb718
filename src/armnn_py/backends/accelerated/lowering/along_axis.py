"""Reading single elements along an axis."""

from __future__ import annotations

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import gather, out_of_range
from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.reduction.rows import with_last
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.along_axis import GatherElementsDescriptor


def _refusal(layer: AnyLayer) -> str | None:
    data, indices = (slot.info for slot in layer.inputs)
    if not data.same_type(layer.output.info):
        return "the input and the output are of different types"
    return None if indices.dtype in ("int32", "int64") else f"its indices are {indices.dtype}"


@lowers(GatherElementsDescriptor, refusal=_refusal)
def gather_elements(plan: Planner, layer: Layer[GatherElementsDescriptor]) -> None:
    """With the axis last, this is a Gather whose other axes are all batches."""
    rank = layer.output.info.rank
    order = with_last([layer.descriptor.axis % rank], rank)
    data, indices = (plan.tensor(slot).transposed(order) for slot in layer.inputs)
    rows = data.box((0,) * rank, (*indices.shape[:-1], data.shape[-1]))
    complaint = out_of_range(layer, data.shape[-1:])
    gather(plan, rows, indices, output_in_order(plan, layer.output, order), range(rank - 1, rank), rank - 1, complaint)
