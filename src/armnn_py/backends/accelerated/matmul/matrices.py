"""Arranges stacks of matrices for a product."""

from __future__ import annotations

from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import OutputSlot
from armnn_py.layers.movement import PermutationBase
from armnn_py.sizes import is_one, provably_equal


def swapped(view: View) -> View:
    """Each matrix transposed."""
    rank = len(view.shape)
    return view.transposed((*range(rank - 2), rank - 1, rank - 2))


def with_contiguous_rows(steps: StepList, view: View) -> View:
    return (
        view
        if is_one(view.shape[-1]) or provably_equal(view.strides[-1], view.dtype.itemsize)
        else compact(steps, view)
    )


def stack_output(planner: Planner, slot: OutputSlot) -> View:
    """Where to write a stack, with contiguous rows. A transpose that follows, to join heads, moves nothing."""
    rank, transpose = slot.info.rank, planner.agenda.follower(slot, PermutationBase)
    if transpose is None or transpose.descriptor.axes[-1] != rank - 1:
        return planner.output(slot)
    output_in_order(planner, slot, transpose.descriptor.axes)
    return planner.tensor(slot)
