"""Reading at positions that come as a tensor. The kernel checks them."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.converting import converted
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import gather
from armnn_py.backends.accelerated.movement.rearranging import as_output_stores
from armnn_py.backends.accelerated.movement.refusals import unless_convertible
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.indexing import GatherDescriptor, GatherNdDescriptor, ReverseV2Descriptor


def _gather_refusal(layer: AnyLayer) -> str | None:
    indices = layer.inputs[1].info
    return unless_convertible(layer) if indices.dtype in ("int32", "int64") else f"its indices are {indices.dtype}"


@lowers(GatherDescriptor, GatherNdDescriptor, refusal=_gather_refusal)
def gather_slices(plan: Planner, layer: Layer[GatherDescriptor | GatherNdDescriptor]) -> None:
    descriptor, (data, indices), output = layer.descriptor, layer.inputs, layer.output
    if isinstance(descriptor, GatherDescriptor):
        axes = range(first := descriptor.axis % data.info.rank, first + 1)
    else:
        axes = range(descriptor.batch_dims, descriptor.batch_dims + indices.shape[-1])
    bounds = ", ".join(f"[{-data.shape[axis]}, {data.shape[axis]})" for axis in axes)
    complaint = f"{layer}: an index is out of range: it must be in {bounds}"
    source, keeps_type = plan.dense(data), data.info.same_type(output.info)
    slices = plan.output(output, dense=True) if keeps_type else plan.temporary(output.shape, source.dtype)
    gather(plan, source, plan.dense(indices), slices, axes, descriptor.batch_dims, complaint)
    plan.bind(output, converted(plan, slices, data.info, output.info))


def _reversed_axes(layer: AnyLayer) -> set[int] | None:
    value, rank = layer.inputs[1].value, layer.output.info.rank
    if value is None:
        return None
    axes = {axis % rank for axis in value.ravel().tolist() if -rank <= axis < rank}
    return axes if len(axes) == value.size else None


def _reverse_refusal(layer: AnyLayer) -> str | None:
    return unless_convertible(layer) if _reversed_axes(layer) else "its axes are not distinct constants in range"


@lowers(ReverseV2Descriptor, refusal=_reverse_refusal)
def reverse(plan: Planner, layer: AnyLayer) -> None:
    view, axes = as_output_stores(plan, layer), _reversed_axes(layer) or ()
    index = tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(len(view.shape)))
    plan.bind(layer.output, view.indexed(index))
