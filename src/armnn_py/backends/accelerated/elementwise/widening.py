"""int16 activations pass through the float kernels, whose 24 bits are finer than their steps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, convert, converted
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import OutputSlot


def kernel_input(planner: Planner, slot: OutputSlot, view: View) -> View:
    return view if precision_of(slot.info) else converted(planner, view, slot.info, FLOAT32)


@contextmanager
def kernel_output(planner: Planner, slot: OutputSlot) -> Iterator[View]:
    """Where the steps added in the block write a tensor."""
    if precision_of(slot.info):
        yield planner.output(slot)
        return
    floats = planner.temporary(slot.shape, FLOAT32.dtype)
    yield floats
    convert(planner, floats, FLOAT32, planner.output(slot), slot.info)
