"""Reading and writing at positions that come as a tensor. The kernel checks them."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import converted
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import gather, out_of_range
from armnn_py.backends.accelerated.movement.rearranging import as_output_stores
from armnn_py.backends.accelerated.movement.refusals import unless_convertible
from armnn_py.backends.accelerated.plan.copying import copy
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, ConstantDescriptor, Layer
from armnn_py.graph.halves import upper_halves
from armnn_py.layers.indexing import (
    GatherDescriptor,
    GatherNdDescriptor,
    ReverseV2Descriptor,
    ScatterNdDescriptor,
    ScatterNdFunction,
)
from armnn_py.layers.shapes import scale_axis


def _gather_refusal(layer: AnyLayer) -> str | None:
    indices = layer.inputs[1].info
    return unless_convertible(layer) if indices.dtype in ("int32", "int64") else f"its indices are {indices.dtype}"


@lowers(GatherDescriptor, GatherNdDescriptor, refusal=_gather_refusal)
def gather_slices(planner: Planner, layer: Layer[GatherDescriptor | GatherNdDescriptor]) -> None:
    descriptor, (data, indices), output = layer.descriptor, layer.inputs, layer.output
    if isinstance(descriptor, GatherDescriptor):
        axes = range(first := descriptor.axis % data.info.rank, first + 1)
    else:
        axes = range(descriptor.batch_dims, descriptor.batch_dims + indices.shape[-1])
    complaint = out_of_range(layer, data.shape[axes.start : axes.stop])
    table = data.layer.descriptor
    halves = upper_halves(table) if isinstance(table, ConstantDescriptor) else None
    source = planner.dense(data) if halves is None else View.of_constant(halves)
    keeps_type = halves is None and data.info.same_type(output.info)
    slices = planner.output(output, dense=True) if keeps_type else planner.temporary(output.shape, source.dtype)
    gather(planner, source, planner.dense(indices), slices, axes, descriptor.batch_dims, complaint)
    planner.bind(
        output, converted(planner, slices if halves is None else _widened(planner, slices), data.info, output.info)
    )


def _widened(planner: Planner, halves: View) -> View:
    """The float32 values that have these upper halves. Every target is little-endian."""
    floats = planner.temporary(halves.shape, np.float32)
    lower = floats._replace(dtype=halves.dtype)
    copy(planner, View.of_constant(np.zeros((), halves.dtype)).broadcast_to(halves.shape), lower)
    copy(planner, halves, lower._replace(offset=lower.offset + halves.dtype.itemsize))
    return floats


def _scatter_refusal(layer: Layer[ScatterNdDescriptor]) -> str | None:
    descriptor, (data, indices, updates) = layer.descriptor, (slot.info for slot in layer.inputs)
    if descriptor.function is not ScatterNdFunction.UPDATE or descriptor.axis_enabled or not descriptor.input_enabled:
        return "there is a kernel only for overwriting given data"
    if not data.same_type(updates) or not data.same_type(layer.output.info) or scale_axis(data) is not None:
        return "its data, updates and output are not of one type with one scale"
    return None if indices.dtype in ("int32", "int64") else f"its indices are {indices.dtype}"


@lowers(ScatterNdDescriptor, refusal=_scatter_refusal)
def scatter_slices(planner: Planner, layer: AnyLayer) -> None:
    (data, indices, updates), output = layer.inputs, planner.output(layer.output, dense=True)
    copy(planner, planner.tensor(data), output)
    sizes, count = data.shape[: indices.shape[-1]], indices.info.size // indices.shape[-1]
    planner.step(
        "scatter_any",
        1,
        12 * count + updates.info.nbytes / 16,
        complaint=out_of_range(layer, sizes),
        data=output,
        indices=planner.dense(indices),
        updates=planner.dense(updates),
        count=count,
        depth=len(sizes),
        index_bytes=indices.info.dtype.itemsize,
        slice_bytes=updates.info.nbytes // count,
        sizes=sizes,
    )


def _reversed_axes(layer: AnyLayer) -> set[int] | None:
    if not layer.inputs[1].is_constant:
        return None
    value, rank = layer.inputs[1].read(), layer.output.info.rank
    axes = {axis % rank for axis in value.ravel().tolist() if -rank <= axis < rank}
    return axes if len(axes) == value.size else None


def _reverse_refusal(layer: AnyLayer) -> str | None:
    return unless_convertible(layer) if _reversed_axes(layer) else "its axes are not distinct constants in range"


@lowers(ReverseV2Descriptor, refusal=_reverse_refusal)
def reverse(planner: Planner, layer: AnyLayer) -> None:
    view, axes = as_output_stores(planner, layer), _reversed_axes(layer) or ()
    index = tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(len(view.shape)))
    planner.bind(layer.output, view.indexed(index))
