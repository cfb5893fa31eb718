"""Tensors that follow from sizes."""

from __future__ import annotations

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import Layer
from armnn_py.layers.counting import RangeDescriptor, SizesDescriptor


def _count(planner: Planner, output: View, count: int, start: int, step: int = 0) -> None:
    planner.step("range_any", count, count, output=output, start=start, step=step, is_wide=output.dtype.itemsize == 8)


@lowers(SizesDescriptor)
def sizes(planner: Planner, layer: Layer[SizesDescriptor]) -> None:
    output = planner.output(layer.output, dense=True)
    for position, value in enumerate(layer.descriptor.values):
        _count(planner, output._replace(offset=output.offset + position * output.dtype.itemsize), 1, value)


@lowers(RangeDescriptor)
def range_(planner: Planner, layer: Layer[RangeDescriptor]) -> None:
    descriptor = layer.descriptor
    _count(planner, planner.output(layer.output, dense=True), descriptor.count, descriptor.start, descriptor.step)
