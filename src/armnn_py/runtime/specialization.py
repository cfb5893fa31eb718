"""Finds the program for a call: planning once for many sizes, and binding that to the sizes at hand."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Final, NamedTuple

import numpy as np

from armnn_py.backends.accelerated._native import Tape
from armnn_py.backends.accelerated.plan.tape import write_guards
from armnn_py.backends.base import StepProfile
from armnn_py.errors import InvalidArgumentError, LayerValidationError, UnsupportedError
from armnn_py.graph import OPEN, AnyLayer, Array, Network
from armnn_py.optimizer.input_shapes import bind_input_shapes, default_shape
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.report import Fallback
from armnn_py.optimizer.settings import Settings
from armnn_py.optimizer.staging import cut
from armnn_py.optimizer.states import plan_updates
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.program import NestedWorkload, Program
from armnn_py.runtime.stage import Stage, Variables, all_inputs
from armnn_py.sizes.nodes import Trace
from armnn_py.sizes.size import variable

MAX_VARIANTS = 64  # for each stage along a call's way
_TRIAL_SIZES: Final = (32, 1)  # not 1 first, since passes remove some layers at that size


class Tail(NamedTuple):
    """The stage that takes another's results as its inputs. It is the same wherever the guards up to the cut hold."""

    stage: Stage
    guards: Tape


class Variant:
    """A stage's program for all the variables that its guards admit."""

    def __init__(self, key: Hashable, trace: Trace, program: Program, tail: Tail | None) -> None:
        self.key, self.guards, self.pins, self.tail = key, write_guards(trace), tuple(trace.pins), tail
        self._program, self.last_use, trace.is_finished = program, 0, True

    def bind(self, variables: Variables) -> Program:
        program = self._program
        if program.variables != variables:
            program = self._program = program.rebound(variables)
        return program


class Specializer:
    """Runs one canonical network at any shapes. Any number of threads may use it."""

    def __init__(self, network: Network, settings: Settings, fallbacks: dict[Hashable, Fallback] | None = None) -> None:
        """Takes over the network, and does now whatever need not wait for a call."""
        self._settings, self.blueprint = settings, Blueprint(network)
        self._traces_sizes = all(getattr(each, "takes_traced_sizes", False) for each in settings.backends.values())
        self._states = len(network.state_inputs)
        self._variants: dict[Hashable, list[Variant]] = {}
        self._by_depth: dict[int, list[Variant]] = {}
        self._clock = itertools.count()
        self._lock = ForkSafeLock()
        self._bodies: dict[Network, Specializer] = {}
        self.fallbacks = {} if fallbacks is None else fallbacks
        self.trace_count = 0
        self.start = Stage(network, self.blueprint)
        self.latest: list[Program] = []
        """The programs of the latest call, one for each stage."""
        if self.start.is_fixed:
            self.latest = [
                self._remember(self.start, self._compile(network, self.start, self.start, Trace(), ())).bind(())
            ]
        else:
            self._anticipate(network)

    def run(self, arrays: list[Array], profile: list[StepProfile] | None = None) -> list[Array]:
        """From aligned C-contiguous inputs, then states, to new arrays for the outputs, then the next states."""
        program, arrays = self.run_to_last_stage(arrays, profile)
        return program.run(arrays, (), profile)

    def run_to_last_stage(
        self, arrays: list[Array], profile: list[StepProfile] | None = None
    ) -> tuple[Program, list[Array]]:
        """The program that gives the results, and its inputs."""
        stage, programs = self.start, []
        variables: Variables = ()
        while True:
            began, inherited = perf_counter(), len(variables)
            key, variables = stage.read(arrays, variables)
            variant = self._find(key, variables) or self._find_or_trace(stage, key, arrays, variables, inherited)
            variant.last_use = next(self._clock)
            programs.append(program := variant.bind(variables))
            if profile is not None and not stage.is_fixed:
                profile.append(StepProfile("planning", "", variant.pins, perf_counter() - began))
            if variant.tail is None:
                self.latest = programs
                return program, arrays
            stage, arrays = variant.tail.stage, program.run(arrays, (), profile) + arrays[len(arrays) - self._states :]

    def _find(self, key: Hashable, variables: Variables) -> Variant | None:
        for variant in self._variants.get(key, ()):
            if variant.guards.admits(variables):
                return variant
        return None

    def _find_or_trace(
        self, stage: Stage, key: Hashable, arrays: Sequence[Array], variables: Variables, inherited: int
    ) -> Variant:
        with self._lock.current:  # one at a time, so that weights are packed once
            if found := self._find(key, variables):
                return found
            try:
                if self._traces_sizes:
                    # Raised by code that insists on a true int without asking for one, and by numbers past int64.
                    with suppress(*UNTRACEABLE):
                        return self._trace(stage, key, arrays, variables, inherited, is_pinned=False)
                return self._trace(stage, key, arrays, variables, inherited, is_pinned=True)
            except LayerValidationError as error:
                layers = zip(all_inputs(stage.blueprint.build()), arrays, strict=True)
                given = ", ".join(f"{layer.name!r} {array.dtype}{list(array.shape)}" for layer, array in layers)
                what = "the inputs" if stage is self.start else "the tensors that it computed from these inputs,"
                raise InvalidArgumentError(f"the model cannot take {what} {given}: {error}") from None

    def _trace(
        self,
        stage: Stage,
        key: Hashable,
        arrays: Sequence[Array],
        variables: Variables,
        inherited: int,
        is_pinned: bool,
    ) -> Variant:
        trace = Trace()
        sizes = [variable(trace, value) for value in variables]
        if is_pinned:
            sizes = list(map(int, sizes))
            trace.pins = {"every layer": None}
        return self._remember(stage, self._compile(stage.build(arrays, sizes, inherited), stage, key, trace, variables))

    def _compile(self, network: Network, stage: Stage, key: Hashable, trace: Trace, variables: Variables) -> Variant:
        pipeline = Pipeline(self._settings)
        pipeline.resolve_shapes(network)
        head, rest = cut(network)
        tail = None
        if rest is not None:  # one that is there already has its own variants
            known = (each.tail for each in self._variants.get(key, ()) if each.tail)
            tail = next((each for each in known if each.guards.admits(variables)), None)
            tail = tail or Tail(Stage(rest, Blueprint(rest), stage.depth + 1), write_guards(trace))
        updates = plan_updates(head)
        optimized = pipeline.compile(head)
        program = Program(optimized, self._settings.backend, self._nest, variables)
        program.updates = updates
        self._note(optimized.fallbacks)
        self.trace_count += 1
        return Variant(key, trace, program, tail)

    def _nest(self, layer: AnyLayer) -> NestedWorkload:
        from armnn_py.runtime.control_flow import create_workload

        return create_workload(layer, self._of_body)

    def _of_body(self, body: Network) -> Specializer:
        """One for all the variants that hold the body."""
        if body not in self._bodies:
            self._bodies[body] = Specializer(body.copy(), self._settings, self.fallbacks)
        return self._bodies[body]

    def _note(self, fallbacks: tuple[Fallback, ...]) -> None:
        """Keeps one entry per layer, however many variants hold it. Unnamed layers are told apart by counting."""
        seen: dict[Hashable, int] = {}
        for fallback in fallbacks:
            kind = (fallback.name, fallback.type, fallback.backend)
            seen[kind] = seen.get(kind, 0) + 1
            self.fallbacks[kind, seen[kind]] = fallback

    def _remember(self, stage: Stage, variant: Variant) -> Variant:
        """Lists are replaced and never changed, since other threads read them without the lock."""
        peers = self._by_depth.setdefault(stage.depth, [])
        if len(peers) >= MAX_VARIANTS:
            peers.remove(oldest := min(peers, key=lambda each: each.last_use))
            if others := [each for each in self._variants.pop(oldest.key) if each is not oldest]:
                self._variants[oldest.key] = others
        peers.append(variant)
        self._variants[variant.key] = [variant, *self._variants.get(variant.key, ())]
        return variant

    def _anticipate(self, network: Network) -> None:
        """Finds unsupported layers by guessing sizes, so only what is refused at every guess counts.

        If just the batch is open, the file's default, or 1, is likely to be right, and is planned.
        """
        if any(layer.output.info.shape is None for layer in network.inputs):
            return
        is_likely = not self.start.reads_values and all(map(_has_only_its_batch_open, network.inputs))
        refusals: list[UnsupportedError] = []
        for attempt, size in enumerate(sorted(_TRIAL_SIZES) if is_likely else _TRIAL_SIZES):
            trial = self.blueprint.build() if attempt else network
            try:
                bind_input_shapes(trial, [default_shape(layer, size) for layer in trial.inputs])
                if is_likely and not attempt:
                    self._plan_ahead(
                        [np.broadcast_to(np.zeros((), e.output.info.dtype), e.output.shape) for e in all_inputs(trial)]
                    )
                    return
                pipeline = Pipeline(self._settings)
                pipeline.resolve_shapes(trial)
                self._note(pipeline.assign(cut(trial)[0]).fallbacks)
                return
            except UnsupportedError as refusal:
                refusals.append(refusal)
            except (LayerValidationError, InvalidArgumentError):  # the guess does not suit the model
                continue
        if len(refusals) == len(_TRIAL_SIZES):
            raise refusals[0]

    def _plan_ahead(self, stand_ins: list[Array]) -> None:
        key, variables = self.start.read(stand_ins, ())
        self.latest = [self._find_or_trace(self.start, key, stand_ins, variables, 0).bind(variables)]


UNTRACEABLE: tuple[type[Exception], ...] = (TypeError, AttributeError, AssertionError, OverflowError)


def _has_only_its_batch_open(layer: AnyLayer) -> bool:
    shape = layer.output.shape
    return OPEN not in (shape[1:] or shape)
