"""Steps that read slices at given positions."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.image import Complaint
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Shape
from armnn_py.layers.shapes import with_size


def out_of_range(layer: AnyLayer, sizes: Shape) -> Complaint:
    """The complaint of a step that checks indices into axes of these sizes."""
    bounds = [piece for size in sizes for piece in (", ", "[", -size, ", ", size, ")")]
    return f"{layer}: an index is out of range: it must be in ", *bounds[1:]


def gather(
    planner: Planner,
    data: View,
    indices: View,
    output: View,
    axes: range,
    batch_dims: int = 0,
    complaint: Complaint = "",
) -> None:
    """Fills a dense output with the slices that `indices` address along some consecutive axes of the data."""
    batches, slice_size = math.prod(data.shape[:batch_dims]), math.prod(data.shape[axes.stop :])
    slices, slice_bytes = output.size // slice_size, slice_size * data.dtype.itemsize
    planner.step(
        "gather_any",
        slices,
        slices * (12 + slice_bytes / 16),
        complaint=complaint,
        data=compact(planner, data),
        indices=compact(planner, indices),
        output=output,
        outer=math.prod(data.shape[batch_dims : axes.start]),
        count=indices.size // batches // len(axes),
        depth=len(axes),
        index_bytes=indices.dtype.itemsize,
        slice_bytes=slice_bytes,
        sizes=data.shape[axes.start : axes.stop],
    )


def taken(planner: Planner, view: View, axis: int, positions: View) -> View:
    """As `numpy.take`, for positions that are in range."""
    output = planner.temporary(with_size(view.shape, axis, positions.size), view.dtype)
    gather(planner, view, positions, output, range(axis, axis + 1))
    return output
