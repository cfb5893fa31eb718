"""Reshapes and transposes are views; a copy follows only where a reader needs another layout."""

from __future__ import annotations

from functools import partial

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import convert
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import taken
from armnn_py.backends.accelerated.movement.rearranging import as_output_stores, bind_reshaped, pad_with
from armnn_py.backends.accelerated.movement.refusals import changes_storage, unless_convertible
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import stored_values
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.movement import (
    ConcatDescriptor,
    MemCopyDescriptor,
    PadDescriptor,
    PaddingMode,
    PermutationBase,
    ReshapeDescriptor,
    StackDescriptor,
)
from armnn_py.sizes import provably_equal


@lowers(ReshapeDescriptor, MemCopyDescriptor, refusal=changes_storage)
def reshape(planner: Planner, layer: AnyLayer) -> None:
    bind_reshaped(planner, layer.output, planner.tensor(layer.inputs[0]))


@lowers(PermutationBase, refusal=changes_storage)
def transpose(planner: Planner, layer: Layer[PermutationBase]) -> None:
    planner.bind(layer.output, planner.tensor(layer.inputs[0]).transposed(layer.descriptor.axes))


def _concat_refusal(layer: Layer[ConcatDescriptor]) -> str | None:
    return "its views may overlap or leave gaps" if layer.descriptor.view_origins else unless_convertible(layer, None)


@lowers(ConcatDescriptor, refusal=_concat_refusal)
def concat(planner: Planner, layer: Layer[ConcatDescriptor]) -> None:
    whole, parts = planner.bind(layer.output, planner.joined(layer.output)), layer.inputs
    for part, origin in zip(parts, layer.descriptor.origins([part.shape for part in parts]), strict=True):
        convert(planner, planner.tensor(part), part.info, whole.box(origin, part.shape), layer.output.info)


@lowers(StackDescriptor, refusal=partial(unless_convertible, inputs=None))
def stack(planner: Planner, layer: Layer[StackDescriptor]) -> None:
    whole, rank = planner.output(layer.output), layer.output.info.rank
    for position, part in enumerate(layer.inputs):
        place = tuple(position if axis == layer.descriptor.axis % rank else slice(None) for axis in range(rank))
        convert(planner, planner.tensor(part), part.info, whole.indexed(place), layer.output.info)


@lowers(PadDescriptor, refusal=unless_convertible)
def pad(planner: Planner, layer: Layer[PadDescriptor]) -> None:
    descriptor, info, view = layer.descriptor, layer.output.info, as_output_stores(planner, layer)
    if descriptor.padding_mode is PaddingMode.CONSTANT:
        from armnn_py.backends.reference.values import scalar

        with np.errstate(over="ignore"):
            value = stored_values(scalar(descriptor.pad_value, info), info)
        pad_with(planner, view, planner.bind(layer.output, planner.joined(layer.output)), descriptor.pad_list, value)
        return
    for axis, (before, after) in reversed(list(enumerate(descriptor.pad_list))):
        if not provably_equal(before + after, 0):
            positions = _padded_positions(planner, descriptor.padding_mode, before, view.shape[axis], after)
            view = taken(planner, view, axis, positions)
    planner.bind(layer.output, view)


def _padded_positions(planner: Planner, mode: PaddingMode, before: int, length: int, after: int) -> View:
    period, mirror = {
        PaddingMode.EDGE: (0, 0),
        PaddingMode.WRAP: (length, 0),
        PaddingMode.REFLECT: (2 * length - 2, 2 * length - 2),
        PaddingMode.SYMMETRIC: (2 * length, 2 * length - 1),
    }[mode]
    output = planner.temporary((count := before + length + after,), np.int64)
    planner.step(
        "padded_range_any", count, count, output=output, before=before, length=length, period=period, mirror=mirror
    )
    return output
