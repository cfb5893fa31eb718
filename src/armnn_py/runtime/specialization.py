"""Finds the program for a call: one that was traced for many sizes, bound to the sizes at hand."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING

from armnn_py.limits import limit_values
from armnn_py.runtime.locks import ForkSafeLock

if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence

    from armnn_py.backends.accelerated._native import Tape
    from armnn_py.backends.base import CompiledWorkload, Fallback, StepProfile
    from armnn_py.graph import Array
    from armnn_py.lazy import Shelved
    from armnn_py.runtime.blueprint import Blueprint
    from armnn_py.runtime.program import Program, Variables
    from armnn_py.runtime.tracing import Tracer

MAX_VARIANTS = 64  # for each stage


class Stage:
    """A part of a model that can be planned once its inputs are at hand. `runtime/stage_networks.py` fills it in.

    Its variables are those of the stages before it, its inputs' open sizes, and the integers that decide shapes.
    What else decides a plan is its key: unknown ranks, and deciding inputs that are not a few integers.
    """

    blueprint: Shelved[Blueprint]
    depth: int
    open_axes: list[tuple[int, int]]
    unranked: list[int]
    integers: list[int]
    constants: list[int]
    reads_values: bool
    is_fixed: bool

    def read(self, arrays: Sequence[Array], inherited: Variables) -> tuple[Hashable, Variables]:
        """The key and the variables of a call."""
        variables = [*inherited]
        for index, axis in self.open_axes:
            variables.append(arrays[index].shape[axis])
        for index in self.integers:
            variables += arrays[index].ravel().tolist()
        if not (self.unranked or self.constants):
            return self, tuple(variables)
        for index in self.unranked:
            variables += arrays[index].shape
        ranks = [arrays[index].ndim for index in self.unranked]
        values = [(arrays[index].shape, arrays[index].tobytes()) for index in self.constants]
        return (self, *ranks, *values), tuple(variables)


class Variant:
    """A stage's program for all the variables that its guards admit.

    `tail` is the next stage, if any. Variants share it wherever `tail_guards` hold.
    """

    tail: Stage | None = None
    tail_guards: Tape | None = None

    def __init__(self, key: Hashable, guards: Tape, pins: tuple[str, ...], program: Program) -> None:
        self.key, self.guards, self.pins, self.program = key, guards, pins, program
        self.last_use = 0
        self.limits = limit_values()
        """Those that the guards check. Under others, it takes no new sizes."""


class Planning:
    """What the Specializers of one model share. One thread traces at a time, so that weights are packed once."""

    def __init__(self, tracer: Shelved[Tracer], fallbacks: Shelved[dict[Hashable, Fallback]]) -> None:
        self.tracer, self.fallbacks, self.lock = tracer, fallbacks, ForkSafeLock()
        self.bodies: list[Specializer] = []
        self.has_news = False
        """Whether a trace is yet to be saved."""


class Specializer:
    """Runs one canonical network, a model or a body in it, at any shapes. Any number of threads may use it."""

    def __init__(self, planning: Planning, start: Stage, state_count: int) -> None:
        self.planning, self.start, self._state_count = planning, start, state_count
        self.variants: dict[Hashable, list[Variant]] = {}
        self._by_depth: dict[int, list[Variant]] = {}
        self._clock = self.trace_count = 0
        self.is_surveyed = True
        """Whether the fallbacks at some sizes are known."""
        self._only_program: Program | None = None
        self.latest: list[Program] = []
        """The programs of the latest call, one for each stage."""

    def fallbacks(self) -> tuple[Fallback, ...]:
        with self.planning.lock.current:
            if not self.is_surveyed:
                self.planning.tracer.get().survey(self)
            return tuple(self.planning.fallbacks.get().values())

    def direct_workload(self) -> CompiledWorkload | None:
        """Before any call: the workload that is the whole network at the sizes that loading expected."""
        variants = self.variants.get(self.start, ())
        return variants[0].program.sole_workload if variants and variants[0].tail is None else None

    def run(self, arrays: list[Array], profile: list[StepProfile] | None = None) -> list[Array]:
        """From aligned C-contiguous inputs, then states, to new arrays for the outputs, then the next states."""
        program, arrays = self.run_to_last_stage(arrays, profile)
        return program.run(arrays, (), profile)

    def run_to_last_stage(
        self, arrays: list[Array], profile: list[StepProfile] | None = None
    ) -> tuple[Program, list[Array]]:
        """The program that gives the results, and its inputs."""
        if self._only_program is not None:
            return self._only_program, arrays
        stage, programs = self.start, []
        variables: Variables = ()
        self._clock += 1
        while True:
            began = perf_counter() if profile is not None else 0.0
            variant, program = self.find(stage, arrays, variables)
            programs.append(program)
            if profile is not None and not stage.is_fixed:
                from armnn_py.backends.base import StepProfile

                profile.append(StepProfile("planning", "", variant.pins, perf_counter() - began))
            if variant.tail is None:
                self.latest = programs
                return program, arrays
            results = program.run(arrays, (), profile)
            arrays = results + arrays[-self._state_count :] if self._state_count else results
            stage, variables = variant.tail, program.variables

    def find(self, stage: Stage, arrays: Sequence[Array], inherited: Variables) -> tuple[Variant, Program]:
        """The variant for a stage's inputs, which is traced if there is none, and its program at their sizes."""
        key, variables = stage.read(arrays, inherited)
        if (variant := self._admitting(key, variables)) is None:
            with self.planning.lock.current:
                if (variant := self._admitting(key, variables)) is None:
                    variant = self.planning.tracer.get().trace(self, stage, key, arrays, variables, len(inherited))
                    self.remember(stage, variant)
        variant.last_use, program = self._clock, variant.program
        if program.variables != variables:
            program = variant.program = program.rebound(variables)
        return variant, program

    def _admitting(self, key: Hashable, variables: Variables) -> Variant | None:
        for variant in self.variants.get(key, ()):
            if variant.program.variables == variables or (
                variant.guards.admits(variables) and variant.limits == limit_values()
            ):
                return variant
        return None

    def remember(self, stage: Stage, variant: Variant) -> None:
        """Adds a variant. It replaces lists instead of changing them, as other threads read them unlocked."""
        peers = self._by_depth.setdefault(stage.depth, [])
        if len(peers) >= MAX_VARIANTS:
            peers.remove(oldest := min(peers, key=lambda each: each.last_use))
            if others := [each for each in self.variants.pop(oldest.key) if each is not oldest]:
                self.variants[oldest.key] = others
        peers.append(variant)
        self.variants[variant.key] = [variant, *self.variants.get(variant.key, ())]
        if stage is self.start and stage.is_fixed and variant.tail is None:
            self._only_program = variant.program
        self.trace_count += 1
        self.is_surveyed = True
        self.planning.has_news = True
