"""A loaded model: the one object that most programs need."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeAlias

from armnn_py.backends.base import StepProfile
from armnn_py.backends.registry import DEFAULT_BACKENDS
from armnn_py.errors import OutOfMemoryError
from armnn_py.formats import Source, read_network
from armnn_py.graph import Array, Network
from armnn_py.graph.metadata import read_entries
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import InputShapes
from armnn_py.optimizer.interface import choose_interface
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.report import Fallback
from armnn_py.optimizer.settings import BackendChoice, Settings
from armnn_py.options import OptimizerOptions
from armnn_py.runtime import arguments
from armnn_py.runtime.arguments import Binding
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.program import Program
from armnn_py.runtime.specialization import Specializer
from armnn_py.runtime.state import States
from armnn_py.runtime.weights import take_over_constants

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Inputs: TypeAlias = "ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]"
Outputs: TypeAlias = Array | Sequence[Array] | Mapping[str, Array]


def load(
    source: Source | Network,
    *,
    threads: int | None = None,
    backends: BackendChoice = DEFAULT_BACKENDS,
    options: OptimizerOptions | None = None,
    input_shapes: InputShapes | None = None,
    outputs: Sequence[str] | None = None,
    state: Mapping[str, str] | None = None,
) -> Model:
    """Makes a Model of a .tflite, .onnx or .armnn file, of its bytes, or of a Network, which is left as it is.

    `threads=None` means the cores that the process may use. Each layer runs on the first of
    `backends` that takes it. `input_shapes` fixes open sizes, and only `outputs` are computed.
    `state` maps an input to the output that it takes at the next call; the Model keeps those to itself.
    """
    return Model(
        source,
        threads=threads,
        backends=backends,
        options=options,
        input_shapes=input_shapes,
        outputs=outputs,
        state=state,
    )


class Model:
    """A network that is ready to run. Any number of threads may call it; it survives `fork`, and pickles."""

    inputs: tuple[Binding, ...]
    outputs: tuple[Binding, ...]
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
    ) -> None:
        self._load(partial(_canonical_network, source, outputs, state, input_shapes), threads, backends, options)

    def _load(
        self,
        make_network: Callable[[Settings], Network],
        threads: int | None,
        backends: BackendChoice,
        options: OptimizerOptions | None,
    ) -> None:
        try:
            with collect_once_afterwards():
                settings = Settings(backends, options, threads)
                self._options, self.threads = settings.options, settings.threads
                # As given, so that a copy on another machine settles its own defaults.
                self._arguments = {"threads": threads, "backends": settings.choice, "options": options}
                self._prepare(make_network(settings), settings)
        except MemoryError as error:
            raise _out_of_memory("load", error) from None

    def _prepare(self, network: Network, settings: Settings) -> None:
        self._try_run: Callable[[object, object], list[Array] | None] = _decline
        self._lazy_metadata = network.lazy_metadata
        self.inputs = tuple(Binding.of(layer) for layer in network.inputs)
        self.outputs = tuple(Binding.of(layer) for layer in network.outputs)
        self._input_names = dict.fromkeys(each.name for each in self.inputs)
        self._states = States(network, self.inputs) if network.state_inputs else None
        self._specializer = Specializer(network, settings)

    def run(self, inputs: Inputs, out: Outputs | None = None) -> list[Array]:
        """Runs on an array, a sequence of arrays or a dict by name, and returns an array per output.

        The results are new arrays that belong to the caller, or else the arrays of `out`.
        """
        try:
            given = arguments.in_order(inputs, self._input_names) if type(inputs) is dict else inputs
            if (outputs := self._try_run(given, out)) is not None:
                return outputs
            arrays = arguments.input_arrays(inputs, self.inputs, in_place=self._options.import_enabled)
            destinations = [] if out is None else arguments.output_arrays(out, self.outputs)
            return self._execute(arrays, destinations)
        except MemoryError as error:
            raise _out_of_memory("run", error) from None

    def profile(self, inputs: Inputs) -> list[StepProfile]:
        """Runs once and gives each step's kernel, backend, source layers and time. State stays as it is."""
        steps: list[StepProfile] = []
        try:
            self._execute(arguments.input_arrays(inputs, self.inputs, in_place=False), [], steps)
        except MemoryError as error:
            raise _out_of_memory("run", error) from None
        return steps

    def reset_state(self) -> None:
        """Puts every state back to how it starts: real zeros, or empty if it grows."""
        if self._states:
            self._states.reset()

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What the file says beside its graph."""
        return read_entries(self._lazy_metadata)

    @property
    def fallbacks(self) -> tuple[Fallback, ...]:
        """The layers that do not run on the preferred backend, at any shapes seen so far, and why."""
        return tuple(self._specializer.fallbacks.values())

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
        # The next call can go straight to the workload, which itself checks that the arrays are as before.
        is_direct = operands is arrays and not self._specializer.start.reads_values
        workload = program.sole_workload if is_direct else None
        self._try_run = _decline if workload is None else workload.try_run
        return self._finish(out, profile, program, operands, ())

    def _finish(
        self,
        out: list[Array],
        profile: list[StepProfile] | None,
        program: Program,
        operands: list[Array],
        next_states: Sequence[Array | None],
    ) -> list[Array]:
        in_place = (
            bool(out)
            and arguments.can_write_in_place(out, operands, self.outputs, must=self._options.export_enabled)
            and program.has_static_results
        )
        if in_place:
            arguments.check_output_forms(out, program.result_forms, self.outputs)
        destinations: Sequence[Array | None] = out if in_place else []
        if next_states:
            destinations = [*(destinations or [None] * len(self.outputs)), *next_states]
        results = program.run(operands, destinations, profile, extends=bool(next_states))
        if in_place or not out:
            return results
        arguments.check_output_forms(out, results, self.outputs)
        for destination, result in zip(out, results, strict=False):
            destination[...] = result
        return out + results[len(out) :]

    def __getstate__(self) -> dict[str, Any]:
        state = self._states and self._states.saved()
        return {"network": self._specializer.blueprint, "arguments": self._arguments, "state": state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._load(partial(_restored_network, saved["network"]), **saved["arguments"])
        if self._states:
            self._states.restore(saved["state"])

    def __repr__(self) -> str:
        return f"<Model from {list(self.inputs)} to {list(self.outputs)}>"


def _canonical_network(
    source: Source | Network,
    outputs: Sequence[str] | None,
    state: Mapping[str, str] | None,
    input_shapes: InputShapes | None,
    settings: Settings,
) -> Network:
    network, pipeline = source.copy() if isinstance(source, Network) else read_network(source), Pipeline(settings)
    shapes = choose_interface(network, outputs, state, input_shapes)
    pipeline.canonicalize(network)
    if shapes:
        for layer, shape in shapes.items():
            layer.output.info = layer.output.info.with_shape(shape)
        pipeline.resolve_shapes(network)
    if not isinstance(source, Network):  # whose constants, and what is packed from them, serve all its models
        take_over_constants(network)
    return network


def _restored_network(blueprint: Blueprint, settings: Settings) -> Network:
    take_over_constants(network := blueprint.build())
    return network


def _decline(inputs: object, out: object) -> None:
    return None


def _out_of_memory(action: str, error: MemoryError) -> OutOfMemoryError:
    return OutOfMemoryError(f"there is not enough memory to {action} the model{f': {error}' if str(error) else ''}")
