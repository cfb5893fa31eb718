"""Keeps track of where each tensor of a subgraph lives while its layers are lowered to steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armnn_py.backends.accelerated.plan.agenda import Agenda
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.copying import copy, flip
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.storage import is_flipped, stored_dtype, stored_values
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.plan.views import FIRST_ARRAY, View
from armnn_py.backends.accelerated.template import Plan, PlanTemplate
from armnn_py.graph import AnyLayer, InputDescriptor, OutputSlot, Shape
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor, PaddingMode, PermutationBase, ReshapeDescriptor
from armnn_py.layers.slicing import SlicingBase

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

JOINS = ("Concat", "CacheUpdate")
_HOME_SEARCH_DEPTH = 8


def _pads_last_axis_alone(pad: PadDescriptor) -> bool:
    return pad.padding_mode is PaddingMode.CONSTANT and not any(map(any, pad.pad_list[:-1]))


def _undone_order(slot: OutputSlot, after: PermutationBase) -> Shape | None:
    """For a state that is transposed, appended to and transposed back: the first transpose's order."""
    layer = slot.layer
    if layer.type not in JOINS:
        return None
    while layer.type in JOINS or isinstance(layer.descriptor, ReshapeDescriptor | SlicingBase):
        layer = layer.inputs[0].layer
    before = layer.descriptor
    if not isinstance(before, PermutationBase) or not isinstance(layer.inputs[0].layer.descriptor, InputDescriptor):
        return None
    return before.axes if tuple(np.argsort(before.axes)) == after.axes else None


class Placement(StepList):
    """A lowering reads its inputs with `tensor`, `rows` or `dense`, and makes its outputs with `output` or `bind`."""

    def __init__(
        self,
        target: Target,
        threads: int,
        agenda: Agenda,
        inputs: Sequence[OutputSlot],
        outputs: Sequence[OutputSlot],
        *,
        fast_math: bool,
    ) -> None:
        super().__init__(target, threads, fast_math=fast_math)
        self.agenda = agenda
        self._inputs, self._outputs = inputs, outputs
        arrays = [
            View.dense(slot.shape, slot.info.dtype, FIRST_ARRAY + index)
            for index, slot in enumerate((*inputs, *outputs))
        ]
        self._input_arrays = dict(zip(inputs, arrays, strict=False))
        self._output_arrays = dict(zip(outputs, arrays[len(inputs) :], strict=True))
        self._views: dict[OutputSlot, View] = {}
        self._origins: dict[AnyLayer, Sequence[Shape]] = {}  # of each Concat's parts, which may be thousands
        self._homes = {slot: array for slot, array in self._output_arrays.items() if not is_flipped(slot.info)}

    def _sources(self) -> Sequence[str]:
        return self.agenda.sources

    # Inputs

    def is_ready(self, slot: OutputSlot) -> bool:
        """Whether the steps so far have made this tensor."""
        return slot in self._views or slot in self._input_arrays or slot.is_constant

    def tensor(self, slot: OutputSlot) -> View:
        """A tensor in its stored form, with whatever strides it has."""
        if slot not in self._views:
            self._views[slot] = self._arrive(slot)
        return self._views[slot]

    def _arrive(self, slot: OutputSlot) -> View:
        if slot.is_constant:
            key = ("stored", is_flipped(slot.info))
            values = derived(slot, key, lambda: np.asarray(stored_values(slot.read(), slot.info), order="C"))
            return View.of_constant(values)
        array = self._input_arrays[slot]
        if not is_flipped(slot.info):
            return array
        stored = self.temporary(slot.shape, np.int8)
        flip(self, array, stored)
        return stored

    def dense(self, slot: OutputSlot) -> View:
        """A tensor in C order, copied into that if need be."""
        view = self.tensor(slot)
        if not view.is_dense:
            self._views[slot] = self.temporary(view.shape, view.dtype)
            copy(self, view, self._views[slot])
        return self._views[slot]

    def rows(self, slot: OutputSlot) -> View:
        """A tensor that has a `row_stride`, copied if need be."""
        view = self.tensor(slot)
        return self.dense(slot) if view.row_stride is None else view

    # Outputs

    def temporary(self, shape: Shape, dtype: DTypeLike) -> View:
        return View.dense(shape, np.dtype(dtype))

    def bind(self, slot: OutputSlot, view: View) -> View:
        """Says that a tensor is this view."""
        self._views[slot] = view
        return view

    def output(self, slot: OutputSlot, *, dense: bool = False) -> View:
        """Where to write a tensor: a view with a `row_stride`, or a dense one.

        If it can be, this is the caller's array or the tensor's part of a concatenation or padding, which saves a copy.
        """
        home = self._home(slot, _HOME_SEARCH_DEPTH)
        if home is None or not (home.is_dense or (not dense and home.row_stride is not None)):
            home = self.temporary(slot.shape, stored_dtype(slot.info))
        return self.bind(slot, home)

    def joined(self, slot: OutputSlot, depth: int = _HOME_SEARCH_DEPTH) -> View:
        """A Concat's or Pad's output place, of any strides. Some of its inputs may have been written there already."""
        if slot not in self._homes:
            self._homes[slot] = self._home(slot, depth) or self.temporary(slot.shape, stored_dtype(slot.info))
        return self._homes[slot]

    def _home(self, slot: OutputSlot, depth: int) -> View | None:
        if slot in self._homes or depth == 0:
            return self._homes.get(slot)
        for reader in slot.consumers:
            layer, descriptor = reader.layer, reader.layer.descriptor
            if layer not in self.agenda or not layer.output.info.same_type(slot.info):
                continue
            if isinstance(descriptor, ConcatDescriptor) and not descriptor.view_origins:
                if layer not in self._origins:
                    self._origins[layer] = descriptor.origins([each.shape for each in layer.inputs])
                return self.joined(layer.output, depth - 1).box(self._origins[layer][reader.index], slot.shape)
            if isinstance(descriptor, PadDescriptor) and _pads_last_axis_alone(descriptor):
                origin = tuple(before for before, _ in descriptor.pad_list)
                return self.joined(layer.output, depth - 1).box(origin, slot.shape)
            if isinstance(descriptor, ReshapeDescriptor) and (home := self._home(layer.output, depth - 1)):
                return home.reshaped(slot.shape)
            if isinstance(descriptor, PermutationBase) and (axes := _undone_order(slot, descriptor)):
                return self._homes[layer.output].transposed(axes) if layer.output in self._homes else None
        return None

    def deliver(self) -> Plan | PlanTemplate:
        """Copies the outputs that are not in the caller's arrays yet, and ends the plan."""
        for slot, array in self._output_arrays.items():
            if is_flipped(slot.info):
                flip(self, self.dense(slot), array)
            else:
                copy(self, self.tensor(slot), array)
        return self.finish([slot.info for slot in self._inputs], [slot.info for slot in self._outputs])
