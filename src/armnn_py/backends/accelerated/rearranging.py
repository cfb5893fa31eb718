"""What the lowerings of layers that move values share: layouts, padding and gathering."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.backends.accelerated.converting import can_convert, converted
from armnn_py.backends.accelerated.copying import compact, copy
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.backends.accelerated.storage import is_flipped
from armnn_py.backends.accelerated.views import View, dense_strides
from armnn_py.graph import AnyLayer, Array, OutputSlot, Shape
from armnn_py.layers.shapes import with_size
from armnn_py.layers.window import DataLayout


def changes_storage(layer: AnyLayer) -> str | None:
    """The refusal of layers that copy stored values."""
    source = layer.inputs[0].info
    if any(slot.info.dtype != source.dtype or is_flipped(slot.info) != is_flipped(source) for slot in layer.outputs):
        return "the input and the output are stored differently"
    return None


def unless_convertible(layer: AnyLayer, inputs: int | None = 1) -> str | None:
    """The refusal of layers that move the real values of their first `inputs`, or of all."""
    for source in layer.inputs[:inputs]:
        for target in layer.outputs:
            quantization = source.info.quantization
            if not can_convert(source.info, target.info) or (quantization and quantization.axis is not None):
                return f"there is no kernel that moves {source.info} into {target.info} with this quantisation"
    return None


def as_output_stores(plan: Planner, layer: AnyLayer) -> View:
    """The first input, requantised to the output if they differ."""
    return converted(plan, plan.tensor(layer.inputs[0]), layer.inputs[0].info, layer.output.info)


def dense_as(plan: Planner, view: View, shape: Shape) -> View:
    """The same elements in C order under another shape, copied if need be."""
    return compact(plan, view)._replace(shape=shape, strides=dense_strides(shape, view.dtype.itemsize))


def reshaped(plan: Planner, view: View, shape: Shape) -> View:
    """The same elements under another shape, copied only if strides cannot say that."""
    return view.reshaped(shape) or dense_as(plan, view, shape)


def bind_reshaped(plan: Planner, slot: OutputSlot, view: View) -> None:
    """Makes a tensor of a view's elements, copied straight to the tensor's place if strides cannot say that."""
    if same := view.reshaped(slot.shape):
        plan.bind(slot, same)
    else:
        copy(
            plan,
            view,
            plan.output(slot).reshaped(view.shape) or dense_as(plan, plan.output(slot, dense=True), view.shape),
        )


def to_channels_last(view: View, layout: DataLayout) -> View:
    return view if layout.channels_last else view.transposed((0, *range(2, len(view.shape)), 1))


def from_channels_last(view: View, layout: DataLayout) -> View:
    return view if layout.channels_last else view.transposed((0, len(view.shape) - 1, *range(1, len(view.shape) - 1)))


def output_in_order(plan: Planner, slot: OutputSlot, order: Sequence[int], *, dense: bool = True) -> View:
    """Where to write a tensor with its axes in another order."""
    if list(order) == sorted(order):
        return plan.output(slot, dense=dense)
    view = plan.temporary(tuple(slot.shape[axis] for axis in order), plan.output(slot).dtype)
    plan.bind(slot, view.transposed(sorted(range(len(order)), key=order.__getitem__)))
    return view


def image_output(plan: Planner, slot: OutputSlot, layout: DataLayout) -> View:
    """Where to write an image as NHWC, with a `row_stride`."""
    return output_in_order(plan, slot, (0, 1, 2, 3) if layout.channels_last else (0, 2, 3, 1), dense=False)


def pad_with(plan: Planner, source: View, target: View, pads: Sequence[tuple[int, int]], value: Array) -> None:
    """Copies a view into the middle of a larger one, and fills the rest with one stored value."""
    filler, corner = View.of_constant(value), (0,) * len(pads)
    for axis, (before, after) in enumerate(pads):
        size = source.shape[axis]
        for start, length in ((0, before), (before + size, after)):
            if length:
                border = target.box(with_size(corner, axis, start), with_size(target.shape, axis, length))
                copy(plan, filler.broadcast_to(border.shape), border)
        target = target.box(with_size(corner, axis, before), with_size(target.shape, axis, size))
    copy(plan, source, target)


def gather(
    plan: Planner, data: View, indices: View, output: View, axes: range, batch_dims: int = 0, complaint: str = ""
) -> None:
    """Fills a dense output with the slices that `indices` address along some consecutive axes of the data."""
    batches, slice_size = math.prod(data.shape[:batch_dims]), math.prod(data.shape[axes.stop :])
    slices, slice_bytes = output.size // slice_size, slice_size * data.dtype.itemsize
    plan.step(
        "gather_any",
        slices,
        slices * (12 + slice_bytes / 16),
        complaint=complaint,
        data=compact(plan, data),
        indices=compact(plan, indices),
        output=output,
        outer=math.prod(data.shape[batch_dims : axes.start]),
        count=indices.size // batches // len(axes),
        depth=len(axes),
        index_bytes=indices.dtype.itemsize,
        slice_bytes=slice_bytes,
        sizes=data.shape[axes.start : axes.stop],
    )


def taken(plan: Planner, view: View, axis: int, positions: Array) -> View:
    """As `numpy.take`, for positions that are in range."""
    output = plan.temporary(with_size(view.shape, axis, len(positions)), view.dtype)
    gather(plan, view, View.of_constant(np.array(positions, np.int64)), output, range(axis, axis + 1))
    return output
