"""Makes the variants that calls lack: optimises and compiles a stage with its sizes traced."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Final

import numpy as np

from armnn_py.backends.accelerated.plan.tape import write_guards
from armnn_py.backends.base import Fallback
from armnn_py.backends.registry import absence_of
from armnn_py.errors import InvalidArgumentError, LayerValidationError, UnsupportedError
from armnn_py.graph import OPEN, AnyLayer, Array, Network, OutputDescriptor
from armnn_py.graph.descriptor import SourceBase
from armnn_py.layers.control import ControlFlowBase
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.lazy import shelved
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import bind_input_shapes, default_shape
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import cut
from armnn_py.runtime.scheduling import make_program
from armnn_py.runtime.specialization import Planning, Specializer, Stage, Variant
from armnn_py.runtime.stage_networks import all_inputs, make_stage, network_for_call
from armnn_py.sizes.nodes import Trace
from armnn_py.sizes.size import variable

if TYPE_CHECKING:
    from armnn_py.optimizer.states import Update
    from armnn_py.runtime.program import Variables

UNTRACEABLE: tuple[type[Exception], ...] = (TypeError, AttributeError, AssertionError, OverflowError)
"""Raised by code that insists on a true int without asking for one, and by numbers past int64."""

_NEED_NO_BACKEND: Final = (SourceBase, OutputDescriptor, DeferredDescriptor, ControlFlowBase)
_TRIAL_SIZES: Final = (32, 1)  # not 1 first, since passes remove some layers at that size


def specialize(network: Network, settings: Settings) -> Specializer:
    """Takes over a model's canonical network, and does now whatever need not wait for a call."""
    tracer = Tracer(settings)
    return tracer.specialize(network, Planning(shelved("tracing", tracer), shelved("fallbacks", {})))


class Tracer:
    """Compiles variants. The cache unpickles it on demand, so it must not refer to running programs."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._traces_sizes = all(
            getattr(each, "takes_traced_sizes", False) or absence_of(each) for each in settings.backends.values()
        )
        self._bodies: dict[Network, int] = {}  # positions in `Planning.bodies`

    def specialize(self, network: Network, planning: Planning) -> Specializer:
        start = make_stage(network)
        owner = Specializer(planning, start, len(network.state_inputs))
        if start.is_fixed:
            owner.remember(start, variant := self._compile(owner, network, start, start, Trace(), ()))
            owner.latest = [variant.program]
        elif _is_likely_known(start, network) or not self._has_function_for_every_layer(network):
            self._anticipate(owner, network)
        else:
            owner.is_surveyed = False
        return owner

    def survey(self, owner: Specializer) -> None:
        """Notes the fallbacks at guessed sizes, for a model that has seen none yet."""
        with suppress(UnsupportedError):
            self._anticipate(owner, owner.start.blueprint.get().build())
        owner.is_surveyed = True

    def _has_function_for_every_layer(self, network: Network) -> bool:
        """Whether CpuRef runs every layer, so that a trial at guessed sizes would find nothing missing."""
        if (reference := self._settings.backends.get("CpuRef")) is None:
            return False
        from armnn_py.backends.reference.registry import runs

        return all(
            reference.refusal(layer) is None
            if all(slot.info.is_static for slot in (*layer.inputs, *layer.outputs))
            else runs(type(layer.descriptor))
            for layer in network
            if not isinstance(layer.descriptor, _NEED_NO_BACKEND)
        )

    def trace(
        self,
        owner: Specializer,
        stage: Stage,
        key: Hashable,
        arrays: Sequence[Array],
        variables: Variables,
        inherited: int,
    ) -> Variant:
        def attempt(is_pinned: bool) -> Variant:
            trace = Trace()
            sizes = [variable(trace, value) for value in variables]
            if is_pinned:
                sizes = list(map(int, sizes))
                trace.pins = {"every layer": None}
            with collect_once_afterwards():
                return self._compile(
                    owner, network_for_call(stage, arrays, sizes, inherited), stage, key, trace, variables
                )

        try:
            if self._traces_sizes:
                with suppress(*UNTRACEABLE):
                    return attempt(is_pinned=False)
            return attempt(is_pinned=True)
        except LayerValidationError as error:
            layers = zip(all_inputs(stage.blueprint.get().build()), arrays, strict=True)
            given = ", ".join(f"{layer.name!r} {array.dtype}{list(array.shape)}" for layer, array in layers)
            what = "the tensors that it computed from these inputs," if stage.depth else "the inputs"
            raise InvalidArgumentError(f"the model cannot take {what} {given}: {error}") from None

    def _compile(
        self, owner: Specializer, network: Network, stage: Stage, key: Hashable, trace: Trace, variables: Variables
    ) -> Variant:
        pipeline = Pipeline(self._settings)
        pipeline.resolve_shapes(network)
        head, rest = cut(network)
        tail = tail_guards = None
        if rest is not None:  # reuse an earlier tail if it fits, since that has its variants already
            known = ((each.tail, each.tail_guards) for each in owner.variants.get(key, ()))
            found = next(((tail, guards) for tail, guards in known if guards and guards.admits(variables)), None)
            tail, tail_guards = found or (make_stage(rest, stage.depth + 1), write_guards(trace))
        updates = _plan_updates(head)
        optimized, nest = pipeline.compile(head), partial(self._nest, owner.planning)
        program = make_program(optimized, self._settings.backend, nest, variables, updates, is_last_stage=tail is None)
        _note(owner.planning, optimized.fallbacks)
        variant = Variant(key, write_guards(trace), tuple(trace.pins), program)
        variant.tail, variant.tail_guards, trace.is_finished = tail, tail_guards, True
        return variant

    def _nest(self, planning: Planning, layer: AnyLayer) -> object:
        from armnn_py.runtime.nesting import create_workload

        return create_workload(layer, partial(self._of_body, planning))

    def _of_body(self, planning: Planning, body: Network) -> Specializer:
        """The body's Specializer, which all variants share."""
        if body not in self._bodies:
            planning.bodies.append(self.specialize(body.copy(), planning))
            self._bodies[body] = len(planning.bodies) - 1
        return planning.bodies[self._bodies[body]]

    def _anticipate(self, owner: Specializer, network: Network) -> None:
        """Tries guessed sizes to find unsupported layers at load. It raises only if every guess is refused.

        If only the batch is open, the guess is likely to be right, so its plan is kept.
        """
        if any(layer.output.info.shape is None for layer in network.inputs):
            return
        is_likely = _is_likely_known(owner.start, network)
        refusals: list[UnsupportedError] = []
        for attempt, size in enumerate(sorted(_TRIAL_SIZES) if is_likely else _TRIAL_SIZES):
            trial = owner.start.blueprint.get().build() if attempt else network
            try:
                bind_input_shapes(trial, [default_shape(layer, size) for layer in trial.inputs])
                if is_likely and not attempt:
                    slots = [layer.output for layer in all_inputs(trial)]
                    stand_ins = [np.broadcast_to(np.zeros((), slot.info.dtype), slot.shape) for slot in slots]
                    owner.latest = [owner.find(owner.start, stand_ins, ())[1]]
                    return
                pipeline = Pipeline(self._settings)
                pipeline.resolve_shapes(trial)
                _note(owner.planning, pipeline.assign(cut(trial)[0]).fallbacks)
                return
            except UnsupportedError as refusal:
                refusals.append(refusal)
            except (LayerValidationError, InvalidArgumentError):  # the guess does not suit the model
                continue
        if len(refusals) == len(_TRIAL_SIZES):
            raise refusals[0]


def _plan_updates(network: Network) -> list[Update]:
    if not network.state_outputs:
        return []
    from armnn_py.optimizer.states import plan_updates

    return plan_updates(network)


def _note(planning: Planning, fallbacks: tuple[Fallback, ...]) -> None:
    """Keeps one entry per layer, however many variants hold it. Unnamed layers are told apart by counting."""
    seen: Counter[Hashable] = Counter()
    for fallback in fallbacks:
        seen[kind := (fallback.name, fallback.type, fallback.backend)] += 1
        planning.fallbacks.get()[kind, seen[kind]] = fallback


def _is_likely_known(start: Stage, network: Network) -> bool:
    """Whether just the batch is open."""
    shapes = [layer.output.info.shape for layer in network.inputs]
    return not start.reads_values and all(shape is not None and OPEN not in (shape[1:] or shape) for shape in shapes)
