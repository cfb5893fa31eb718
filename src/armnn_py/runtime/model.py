"""A loaded model: the one object that most programs need.

A model from the cache starts within milliseconds, so this module, and those that run programs, import little.
"""

from __future__ import annotations

import os
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.backends.accelerated._native import ready_arrays
from armnn_py.errors import OutOfMemoryError

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import numpy as np
    from numpy.typing import ArrayLike

    from armnn_py.backends.base import CompiledWorkload, Fallback, StepProfile
    from armnn_py.cache.entry import Entry
    from armnn_py.cache.writing import Writer
    from armnn_py.formats import Source
    from armnn_py.graph import Array, Network, Shape
    from armnn_py.lazy import Shelved
    from armnn_py.optimizer.input_shapes import InputShapes
    from armnn_py.optimizer.settings import BackendChoice
    from armnn_py.options import OptimizerOptions
    from armnn_py.runtime.arguments import Binding
    from armnn_py.runtime.blueprint import Blueprint
    from armnn_py.runtime.program import Program
    from armnn_py.runtime.specialization import Specializer
    from armnn_py.runtime.state import States

Inputs: TypeAlias = "ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]"
Outputs: TypeAlias = "Array | Sequence[Array] | Mapping[str, Array]"


def load(
    source: Source | Network,
    *,
    threads: int | None = None,
    backends: BackendChoice = DEFAULT_BACKENDS,
    options: OptimizerOptions | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Sequence[str] | None = None,
    state: Mapping[str, str] | None = None,
    cache: str | os.PathLike[str] | None = None,
) -> Model:
    """Makes a Model of a .tflite, .onnx or .armnn file, of its bytes, or of a Network, which is left as it is.

    `threads=None` means the cores that the process may use. Each layer runs on the first of
    `backends` that takes it. `input_shapes` fixes open sizes, and only `outputs` are computed.
    `state` maps an input to the output that it takes at the next call; the Model keeps those to itself.
    `cache` is a folder that keeps the compiled model for the next start; the default is $ARMNN_PY_CACHE, or none.
    """
    return Model(
        source,
        threads=threads,
        backends=backends,
        options=options,
        input_shapes=input_shapes,
        outputs=outputs,
        state=state,
        cache=cache,
    )


class Parts:
    """All that loading makes, and so all that a cache entry holds. `runtime/loading.py` fills it in."""

    specializer: Shelved[Specializer]
    direct: CompiledWorkload | None
    """The workload of the latest call, if nothing else took part. It checks that the next call's arrays are alike."""
    states: States | None = None
    threads: int
    must_import: bool
    must_export: bool
    input_names: dict[str, None]
    input_forms: tuple[tuple[Shape | None, np.dtype[Any]], ...]
    output_count: int
    bindings: Shelved[tuple[tuple[Binding, ...], tuple[Binding, ...]]]
    metadata: Shelved[dict[str, Any]]
    outline: Shelved[tuple[Blueprint, list[str]]]


class Model:
    """A network that is ready to run. Any number of threads may call it; it survives `fork`, and pickles."""

    threads: int

    def __init__(
        self,
        source: Source | Network,
        *,
        threads: int | None = None,
        backends: BackendChoice = DEFAULT_BACKENDS,
        options: OptimizerOptions | None = None,
        input_shapes: InputShapes | None = None,
        outputs: Sequence[str] | None = None,
        state: Mapping[str, str] | None = None,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        is_list = hasattr(backends, "__iter__") and not isinstance(backends, str)
        choice: tuple[Any, ...] = tuple(backends) if is_list else (backends,)  # type: ignore[arg-type]
        # As given, so that a copy on another machine settles its own defaults.
        self._arguments: dict[str, Any] = {"threads": threads, "backends": choice, "options": options}
        interface, entry = (input_shapes, outputs, state), None
        try:
            if cache is not None or options is not None or os.environ.get("ARMNN_PY_CACHE"):
                from armnn_py.cache.entry import find_entry

                entry, options = find_entry(cache, source, threads, choice, options, interface)
            if entry and (parts := entry.read()) is not None:
                self._adopt(parts, entry)
                if entry.outdated_index and entry.may_write:
                    self._writer.renew_stamps()
            else:
                from armnn_py.optimizer.garbage import collect_once_afterwards

                with collect_once_afterwards():  # imports make many objects too
                    from armnn_py.optimizer.settings import Settings
                    from armnn_py.runtime.loading import compile_source

                    files = compile_source(parts := Parts(), source, Settings(choice, options, threads), *interface)
                self._adopt(parts, entry)
                if entry:
                    self._writer.note_files(files)
                    self._save_news()
        except MemoryError as error:
            raise _out_of_memory("load", error) from None

    def _adopt(self, parts: Parts, entry: Entry | None) -> None:
        self._parts, self._states, self.threads, self._entry = parts, parts.states, parts.threads, entry

    @cached_property
    def _writer(self) -> Writer:
        from armnn_py.cache.writing import Writer

        assert self._entry is not None
        return Writer(self._entry)

    def _save_news(self) -> None:
        if self._entry is not None and (planning := self._specializer.planning).has_news:
            with planning.lock.current:
                if planning.has_news:
                    planning.has_news = False
                    self._writer.write(self._parts)

    @cached_property
    def _specializer(self) -> Specializer:
        return self._parts.specializer.get()

    @cached_property
    def inputs(self) -> tuple[Binding, ...]:
        return self._parts.bindings.get()[0]

    @cached_property
    def outputs(self) -> tuple[Binding, ...]:
        return self._parts.bindings.get()[1]

    def run(self, inputs: Inputs, out: Outputs | None = None) -> list[Array]:
        """Runs on an array, a sequence of arrays or a dict by name, and returns an array per output.

        The results are new arrays that belong to the caller, or else the arrays of `out`.
        """
        try:
            parts = self._parts
            given: object = inputs
            if type(inputs) is dict and inputs.keys() == parts.input_names.keys():
                given = list(map(inputs.__getitem__, parts.input_names))
            if (direct := parts.direct) is not None and (outputs := direct.try_run(given, out)) is not None:
                return outputs
            if out is None and (arrays := ready_arrays(given, parts.input_forms)) is not None:
                return self._execute(arrays, [])
            from armnn_py.runtime import arguments

            arrays = arguments.input_arrays(inputs, self.inputs, in_place=parts.must_import)
            return self._execute(arrays, [] if out is None else arguments.output_arrays(out, self.outputs))
        except MemoryError as error:
            raise _out_of_memory("run", error) from None

    def profile(self, inputs: Inputs) -> list[StepProfile]:
        """Runs once and gives each step's kernel, backend, source layers and time. State stays as it is."""
        from armnn_py.runtime import arguments

        steps: list[StepProfile] = []
        try:
            self._execute(arguments.input_arrays(inputs, self.inputs, in_place=False), [], steps)
        except MemoryError as error:
            raise _out_of_memory("run", error) from None
        return steps

    def with_outputs(self, names: Sequence[str]) -> Model:
        """A Model that computes only these outputs, in this order. It shares the weights, but no state."""
        return Model(self._specializer.start.blueprint.get().build(), outputs=names, cache="", **self._arguments)

    def reset_state(self) -> None:
        """Puts every state back to how it starts: real zeros, or empty if it grows."""
        if self._states:
            self._states.reset()

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What the file says beside its graph."""
        return dict(self._parts.metadata.get())

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        """The layers that do not run on the preferred backend, at any shapes seen so far, and why."""
        return self._specializer.fallbacks()

    @property
    def arena_bytes(self) -> int:
        """The working memory that a call borrows for compiled kernels, at the latest input shapes."""
        return sum(program.arena_bytes for program in self._specializer.latest)

    @property
    def packed_bytes(self) -> int:
        """The size of the weights as compiled kernels hold them, at the latest input shapes."""
        return sum(program.packed_bytes for program in self._specializer.latest)

    def _execute(self, arrays: list[Array], out: list[Array], profile: list[StepProfile] | None = None) -> list[Array]:
        if self._states:
            prepare = partial(self._specializer.run_to_last_stage, profile=profile)
            return self._states.run(arrays, prepare, partial(self._finish, out, profile), advance=profile is None)
        program, operands = self._specializer.run_to_last_stage(arrays, profile)
        is_direct = operands is arrays and not self._specializer.start.reads_values
        self._parts.direct = program.sole_workload if is_direct else None
        return self._finish(out, profile, program, operands, ())

    def _finish(
        self,
        out: list[Array],
        profile: list[StepProfile] | None,
        program: Program,
        operands: list[Array],
        next_states: Sequence[Array | None],
    ) -> list[Array]:
        """Runs the last stage, and saves before any state advances, so that Ctrl-C meanwhile changes none."""
        if out or next_states:
            results = self._run_into(out, profile, program, operands, next_states)
        else:
            results = program.run(operands, (), profile)
        if self._entry is not None:
            self._save_news()
        return results

    def _run_into(
        self,
        out: list[Array],
        profile: list[StepProfile] | None,
        program: Program,
        operands: list[Array],
        next_states: Sequence[Array | None],
    ) -> list[Array]:
        destinations: list[Array | None] = [None] * self._parts.output_count if next_states else []
        if not out:
            return program.run(operands, [*destinations, *next_states], profile, bool(next_states))
        from armnn_py.runtime.arguments import can_write_in_place, check_output_forms

        schedule = program.schedule
        if (
            can_write_in_place(out, operands, self.outputs, must=self._parts.must_export)
            and schedule.has_static_results
        ):
            check_output_forms(out, program.forms(schedule.results), self.outputs)
            return program.run(operands, [*out, *next_states], profile, bool(next_states))
        results = program.run(operands, [*destinations, *next_states], profile, bool(next_states))
        check_output_forms(out, results, self.outputs)
        for destination, result in zip(out, results, strict=False):
            destination[...] = result
        return out + results[len(out) :]

    def __new__(cls, *arguments: Any, **options: Any) -> Model:
        if not (arguments or options) and cls is Model:  # only a pickle without a version calls it so
            from armnn_py.runtime.versions import refusal

            raise refusal("an earlier version")
        return super().__new__(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """The version is checked first, before any class that another version may lack is looked up."""
        from armnn_py.runtime.versions import blank, this_version

        network, state = self._specializer.start.blueprint.get(), self._states and self._states.saved()
        return blank, (type(self), this_version()), {"network": network, "arguments": self._arguments, "state": state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        from armnn_py.optimizer.settings import Settings
        from armnn_py.runtime.loading import compile_blueprint

        self._arguments = saved["arguments"]
        try:
            compile_blueprint(parts := Parts(), saved["network"], Settings(**self._arguments))
            self._adopt(parts, None)
        except MemoryError as error:
            raise _out_of_memory("load", error) from None
        if self._states:
            self._states.restore(saved["state"])

    def __repr__(self) -> str:
        return f"<Model from {list(self.inputs)} to {list(self.outputs)}>"


def outline_of(model: Model) -> tuple[Network, list[str]]:
    """A network of just the inputs, and every file that the model names."""
    inputs, files = model._parts.outline.get()
    return inputs.build(), files


def _out_of_memory(action: str, error: MemoryError) -> OutOfMemoryError:
    detail = f": {error}" if str(error) else ""
    return OutOfMemoryError(f"there is not enough memory to {action} the model{detail}")
