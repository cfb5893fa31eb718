"""A loaded model: the one object that most programs need."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from armnn_py.backends.base import StepProfile
from armnn_py.backends.registry import DEFAULT_BACKENDS
from armnn_py.errors import LayerValidationError, OutOfMemoryError
from armnn_py.formats import Source, read_network
from armnn_py.graph import Array, Network
from armnn_py.graph.metadata import read_entries
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import default_shape
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.report import Fallback
from armnn_py.optimizer.settings import BackendChoice, Settings
from armnn_py.options import OptimizerOptions
from armnn_py.runtime import arguments
from armnn_py.runtime.arguments import Binding
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.specialization import Specializer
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
) -> Model:
    """Makes a Model of a .tflite, .onnx or .armnn file, of its bytes, or of a Network, which is left as it is.

    `threads=None` means the cores that the process may use. Each layer runs on the first of
    `backends` that takes it.
    """
    return Model(source, threads=threads, backends=backends, options=options)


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
    ) -> None:
        self._load(source, threads, backends, options)

    def _load(
        self,
        source: Source | Network | Blueprint,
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
                self._prepare(_canonical_network(source, settings), settings)
        except MemoryError as error:
            raise _out_of_memory("load", error) from None

    def _prepare(self, network: Network, settings: Settings) -> None:
        self._try_run: Callable[[object, object], list[Array] | None] = _decline
        self._turn = ForkSafeLock()
        self._lazy_metadata = network.lazy_metadata
        self.inputs = tuple(Binding.of(layer) for layer in network.inputs)
        self.outputs = tuple(Binding.of(layer) for layer in network.outputs)
        self._input_names = dict.fromkeys(each.name for each in self.inputs)
        self._state = self._initial_state = _initial_state(network)
        self._updated_states = _updated_states(network)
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
            if not self._state:
                return self._execute(arrays, destinations)
            with self._turn.current:
                state = list(self._state)
                results = self._execute(arrays + state, destinations)
                for index, value in zip(self._updated_states, results[len(self.outputs) :], strict=True):
                    state[index] = value
                self._state = state  # all at once, so that a failed call changes nothing
            return results[: len(self.outputs)]
        except MemoryError as error:
            raise _out_of_memory("run", error) from None

    def profile(self, inputs: Inputs) -> list[StepProfile]:
        """Runs once and gives each step's kernel, backend, source layers and time. State stays as it is."""
        steps: list[StepProfile] = []
        try:
            self._execute(arguments.input_arrays(inputs, self.inputs, in_place=False) + self._state, [], steps)
        except MemoryError as error:
            raise _out_of_memory("run", error) from None
        return steps

    def reset_state(self) -> None:
        """Puts every variable tensor back to real zero."""
        with self._turn.current:
            self._state = self._initial_state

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
        program, operands = self._specializer.run_to_last_stage(arrays, profile)
        # The next call can go straight to the workload, which itself checks that the arrays are as before.
        is_direct = operands is arrays and not (self._state or self._specializer.start.reads_values)
        workload = program.sole_workload if is_direct else None
        self._try_run = _decline if workload is None else workload.try_run
        if not out:
            return program.run(operands, (), profile)

        in_place = arguments.can_write_in_place(out, operands, self.outputs, must=self._options.export_enabled)
        if in_place and program.has_static_results:
            arguments.check_output_forms(out, program.result_forms, self.outputs)
            return program.run(operands, out)
        results = program.run(operands)
        arguments.check_output_forms(out, results, self.outputs)
        for destination, result in zip(out, results, strict=False):
            destination[...] = result
        return out + results[len(out) :]

    def __getstate__(self) -> dict[str, Any]:
        return {"network": self._specializer.blueprint, "arguments": self._arguments, "state": self._state}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._load(saved["network"], **saved["arguments"])
        self._state = [np.array(value, order="C") for value in saved["state"]]

    def __repr__(self) -> str:
        return f"<Model from {list(self.inputs)} to {list(self.outputs)}>"


def _canonical_network(source: Source | Network | Blueprint, settings: Settings) -> Network:
    if isinstance(source, Blueprint):
        network = source.build()
    else:
        network = source.copy() if isinstance(source, Network) else read_network(source)
        Pipeline(settings).canonicalize(network)
    if not isinstance(source, Network):  # whose constants, and what is packed from them, serve all its models
        take_over_constants(network)
    return network


def _decline(inputs: object, out: object) -> None:
    return None


def _out_of_memory(action: str, error: MemoryError) -> OutOfMemoryError:
    return OutOfMemoryError(f"there is not enough memory to {action} the model{f': {error}' if str(error) else ''}")


def _initial_state(network: Network) -> list[Array]:
    return [layer.output.info.quantize(np.zeros(default_shape(layer), np.float32)) for layer in network.state_inputs]


def _updated_states(network: Network) -> list[int]:
    """For each state output, the position of the state that it becomes."""
    positions = {layer.descriptor.binding_id: index for index, layer in enumerate(network.state_inputs)}
    updated = [positions[layer.descriptor.binding_id] for layer in network.state_outputs]
    for layer, index in zip(network.state_outputs, updated, strict=True):
        new, old = layer.inputs[0].info, network.state_inputs[index].output.info
        if new.dtype != old.dtype or (old.is_static and new.is_static and new.shape != old.shape):
            raise LayerValidationError(f"state {layer.name!r} is {old}, so it cannot be updated with {new}")
    return updated
