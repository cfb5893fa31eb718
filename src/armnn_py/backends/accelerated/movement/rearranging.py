"""Tensors in other shapes, layouts and paddings: as views where strides can say so, and otherwise copied."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.backends.accelerated.elementwise.converting import converted
from armnn_py.backends.accelerated.plan.copying import compact, copy
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View, dense_strides
from armnn_py.graph import AnyLayer, Array, OutputSlot, Shape
from armnn_py.layers.shapes import with_size
from armnn_py.layers.window import DataLayout
from armnn_py.sizes import provably_equal


def as_output_stores(planner: Planner, layer: AnyLayer) -> View:
    """The first input, requantised to the output if they differ."""
    return converted(planner, planner.tensor(layer.inputs[0]), layer.inputs[0].info, layer.output.info)


def dense_as(planner: Planner, view: View, shape: Shape) -> View:
    """The same elements in C order under another shape, copied if need be."""
    return compact(planner, view)._replace(shape=shape, strides=dense_strides(shape, view.dtype.itemsize))


def reshaped(planner: Planner, view: View, shape: Shape) -> View:
    """The same elements under another shape, copied only if strides cannot say that."""
    return view.reshaped(shape) or dense_as(planner, view, shape)


def bind_reshaped(planner: Planner, slot: OutputSlot, view: View) -> None:
    """Makes a tensor of a view's elements, copied straight to the tensor's place if strides cannot say that."""
    if same := view.reshaped(slot.shape):
        planner.bind(slot, same)
    else:
        target = planner.output(slot).reshaped(view.shape) or dense_as(
            planner, planner.output(slot, dense=True), view.shape
        )
        copy(planner, view, target)


def to_channels_last(view: View, layout: DataLayout) -> View:
    return view if layout.channels_last else view.transposed((0, *range(2, len(view.shape)), 1))


def from_channels_last(view: View, layout: DataLayout) -> View:
    return view if layout.channels_last else view.transposed((0, len(view.shape) - 1, *range(1, len(view.shape) - 1)))


def output_in_order(planner: Planner, slot: OutputSlot, order: Sequence[int], *, dense: bool = True) -> View:
    """Where to write a tensor with its axes in another order."""
    if list(order) == sorted(order):
        return planner.output(slot, dense=dense)
    view = planner.temporary(tuple(slot.shape[axis] for axis in order), planner.output(slot).dtype)
    planner.bind(slot, view.transposed(sorted(range(len(order)), key=order.__getitem__)))
    return view


def image_output(planner: Planner, slot: OutputSlot, layout: DataLayout) -> View:
    """Where to write an image as NHWC, with a `row_stride`."""
    return output_in_order(planner, slot, (0, 1, 2, 3) if layout.channels_last else (0, 2, 3, 1), dense=False)


def pad_with(planner: Planner, source: View, target: View, pads: Sequence[tuple[int, int]], value: Array) -> None:
    """Copies a view into the middle of a larger one, and fills the rest with one stored value."""
    filler, corner = View.of_constant(value), (0,) * len(pads)
    for axis, (before, after) in enumerate(pads):
        size = source.shape[axis]
        for start, length in ((0, before), (before + size, after)):
            if not provably_equal(length, 0):
                border = target.box(with_size(corner, axis, start), with_size(target.shape, axis, length))
                copy(planner, filler.broadcast_to(border.shape), border)
        target = target.box(with_size(corner, axis, before), with_size(target.shape, axis, size))
    copy(planner, source, target)
