"""Keeps track of where each tensor of a subgraph lives while its layers are lowered to steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.copying import copy, flip
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.storage import is_flipped, stored_dtype, stored_values
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.plan.views import FIRST_ARRAY, View
from armnn_py.backends.accelerated.template import Plan, PlanTemplate
from armnn_py.graph import AnyLayer, ConstantDescriptor, Descriptor, InputDescriptor, Layer, OutputSlot, Shape
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor, PaddingMode, PermutationBase, ReshapeDescriptor
from armnn_py.layers.slicing import SlicingBase

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

D = TypeVar("D", bound=Descriptor)

JOINS = ("Concat", "CacheUpdate")
_HOME_SEARCH_DEPTH = 8
_MOST_LAYERS_AHEAD = 4


def other_operand(slot: OutputSlot) -> OutputSlot:
    """What a tensor's only reader, a layer of two inputs, combines it with."""
    (reader,) = slot.consumers
    return reader.layer.inputs[1 - reader.index]


def _pads_last_axis_alone(pad: PadDescriptor) -> bool:
    return pad.padding_mode is PaddingMode.CONSTANT and not any(map(any, pad.pad_list[:-1]))


def _undone_order(slot: OutputSlot, after: PermutationBase) -> Shape | None:
    """If a tensor is a transposed input with more appended, and is transposed back as a state is: the first order."""
    layer = slot.layer
    if layer.type not in JOINS:
        return None
    while layer.type in JOINS or isinstance(layer.descriptor, ReshapeDescriptor | SlicingBase):
        layer = layer.inputs[0].layer
    before = layer.descriptor
    if not isinstance(before, PermutationBase) or not isinstance(layer.inputs[0].layer.descriptor, InputDescriptor):
        return None
    return before.axes if tuple(np.argsort(before.axes)) == after.axes else None


class Planner(StepList):
    """A lowering reads its inputs with `tensor`, `rows` or `dense`, and makes its outputs with `output` or `bind`."""

    def __init__(
        self,
        target: Target,
        options: Mapping[str, Any],
        layers: Sequence[AnyLayer],
        inputs: Sequence[OutputSlot],
        outputs: Sequence[OutputSlot],
    ) -> None:
        super().__init__(target, options.get("NumberOfThreads") or 1, fast_math=bool(options.get("FastMathEnabled")))
        self.allows_winograd = bool(options.get("WinogradEnabled", True))
        self._waiting = dict.fromkeys(layers)
        self._postponed: dict[AnyLayer, tuple[Sequence[AnyLayer], Callable[[], None]]] = {}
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
            if layer not in self._waiting or not layer.output.info.same_type(slot.info):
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

    # Fusion

    def follower(self, slot: OutputSlot, kind: type[D]) -> Layer[D] | None:
        """The only reader of a tensor, if it is of this kind and could be fused with the tensor's maker."""
        layer: Layer[Any] | None = slot.sole_consumer
        fusable = layer in self._waiting and slot not in self._output_arrays
        return layer if layer is not None and fusable and isinstance(layer.descriptor, kind) else None

    def absorb(self, *layers: AnyLayer) -> None:
        """Says that the steps of the layer being lowered do these layers' work too."""
        for layer in layers:
            del self._waiting[layer]
            self.sources.extend(layer.sources)

    def postpone(self, chain: Sequence[AnyLayer], lower: Callable[[], None]) -> None:
        """Takes over a chain that starts at the layer being lowered, whose later operands may not be made yet.

        `lower` makes its steps when the turn of its last layer comes.
        """
        for layer in chain[1:]:
            del self._waiting[layer]
        self._postponed[chain[-1]] = chain, lower

    def prepare(self, slot: OutputSlot) -> bool:
        """Makes a tensor ahead of its turn, if that takes only a few layers, and says whether it is ready."""
        missing: dict[AnyLayer, None] = {}
        if not self._find_missing(slot, missing, _MOST_LAYERS_AHEAD):
            return False
        interrupted = self.sources
        for layer in missing:
            if layer in self._waiting and all(map(self.is_ready, layer.inputs)):
                self.sources = []
                self.absorb(layer)
                self._lower(self, layer)
        self.sources = interrupted
        return self.is_ready(slot)

    def _find_missing(self, slot: OutputSlot, missing: dict[AnyLayer, None], depth: int) -> bool:
        if self.is_ready(slot):
            return True
        if depth == 0 or slot.layer not in self._waiting:
            return False
        found = all(self._find_missing(each, missing, depth - 1) for each in slot.layer.inputs)
        missing[slot.layer] = None
        return found

    def _next_sources(self) -> None:
        # Layers that became views made no step, so the next one stands for them.
        if self._steps and self._steps[-1].sources is self.sources:
            self.sources = []

    def compile(self, lower: Callable[[Planner, AnyLayer], None]) -> Plan | PlanTemplate:
        self._lower = lower
        for layer in list(self._waiting):
            if layer in self._waiting and not isinstance(layer.descriptor, ConstantDescriptor):
                self._next_sources()
                self.absorb(layer)
                lower(self, layer)
            if layer in self._postponed:
                chain, lower_chain = self._postponed.pop(layer)
                self._next_sources()
                self.sources.extend(name for each in chain for name in each.sources)
                lower_chain()
        for slot, array in self._output_arrays.items():
            if is_flipped(slot.info):
                flip(self, self.dense(slot), array)
            else:
                copy(self, self.tensor(slot), array)
        return self.finish([slot.info for slot in self._inputs], [slot.info for slot in self._outputs])
