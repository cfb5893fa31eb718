"""An optimised network as a flat list of workloads, ready to run from any thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from armnn_py.backends.base import Backend, CompiledWorkload, StepProfile
from armnn_py.errors import ArmnnError
from armnn_py.graph import (
    AnyLayer,
    Array,
    ConstantDescriptor,
    InputDescriptor,
    Network,
    OutputDescriptor,
    OutputSlot,
    PreCompiledDescriptor,
    TensorInfo,
    Workload,
)
from armnn_py.graph.tensor import fits
from armnn_py.limits import limits


class _Step(NamedTuple):
    """One workload. Tensors are positions in the list of values that a call keeps."""

    workload: Workload
    compiled: CompiledWorkload | None  # the same workload, if it is of that kind
    reads: list[int]
    writes: list[int]
    frees: list[int]
    forms: list[TensorInfo]
    label: str
    description: StepProfile


class Program:
    """Maps inputs, then states, to outputs, then next states. It keeps no layer, and never changes."""

    def __init__(self, network: Network, backend: Callable[[str], Backend]) -> None:
        sources = [layer.output for layer in (*network.inputs, *network.state_inputs)]
        results = [layer.inputs[0] for layer in (*network.outputs, *network.state_outputs)]
        position = {slot: index for index, slot in enumerate(sources)}
        self._steps: list[_Step] = []
        for layer in network:
            for slot in layer.outputs:
                position.setdefault(slot, len(position))
            if not isinstance(layer.descriptor, ConstantDescriptor | InputDescriptor | OutputDescriptor):
                self._steps.append(_make_step(layer, backend, position))
        self._constants = [slot.value for slot in position][len(sources) :]
        self._results = [position[slot] for slot in results]
        self.result_forms = [slot.info for slot in results]
        self.has_static_results = all(form.is_static for form in self.result_forms)

        compiled = [step.compiled for step in self._steps if step.compiled is not None]
        self.arena_bytes = sum(workload.arena_bytes for workload in compiled)
        self.packed_bytes = sum(workload.packed_bytes for workload in compiled)
        limits.check_arena(self._plan_frees([max(slot.info.nbytes, 0) for slot in position]))

        # A compiled workload's outputs are new arrays. Any other result may be an input, a constant,
        # another result or a backend's own buffer, so the caller gets a copy.
        new = {tensor for step in self._steps if step.compiled is not None for tensor in step.writes}
        self._new_results = {tensor: index for index, tensor in enumerate(self._results) if tensor in new}
        self.sole_workload: CompiledWorkload | None = None
        """The workload, if it alone takes exactly the inputs and gives exactly the results."""
        if [(step.reads, step.writes) for step in self._steps] == [(list(range(len(sources))), self._results)]:
            self.sole_workload = self._steps[0].compiled

    def _plan_frees(self, sizes: list[int]) -> int:
        """Lets each computed tensor go after its last use, and returns the most bytes that are then live at once."""
        last_use = {tensor: step for step in self._steps for tensor in (*step.writes, *step.reads)}
        kept, live, peak = set(self._results), 0, 0
        for step in self._steps:
            for tensor in step.writes:
                if tensor not in kept:
                    last_use[tensor].frees.append(tensor)
            live += sum([sizes[tensor] for tensor in step.writes])
            peak = max(peak, live)
            live -= sum([sizes[tensor] for tensor in step.frees])
        return peak

    def run(
        self, inputs: list[Array], out: Sequence[Array] = (), profile: list[StepProfile] | None = None
    ) -> list[Array]:
        """The first results go into `out`, and the others into new arrays. `profile` gains an entry per step."""
        if self.sole_workload is not None and profile is None and len(out) in (0, len(self._results)):
            return self.sole_workload(inputs, out or None)
        values: list[Any] = [*inputs, *self._constants]
        for step in self._steps:
            operands = [values[tensor] for tensor in step.reads]
            if step.compiled is None:
                made = _run_plain(step, operands, profile)
            elif profile is None:
                made = step.compiled(_contiguous(operands), self._destinations(step, out) if out else None)
            else:
                made, timed = step.compiled.profile(_contiguous(operands))
                profile += timed
            for tensor, array in zip(step.writes, made, strict=True):
                values[tensor] = array
            for tensor in step.frees:
                values[tensor] = None
        results = list(out)
        for index, tensor in enumerate(self._results):
            if index >= len(out):
                results.append(values[tensor] if self._new_results.get(tensor) == index else values[tensor].copy())
            elif values[tensor] is not out[index]:
                out[index][...] = values[tensor]
        return results

    def _destinations(self, step: _Step, out: Sequence[Array]) -> list[Array]:
        indices = [self._new_results.get(tensor, len(out)) for tensor in step.writes]
        return [
            out[index] if index < len(out) else np.empty(form.dims, form.dtype)
            for index, form in zip(indices, step.forms, strict=True)
        ]


def _make_step(layer: AnyLayer, backend: Callable[[str], Backend], position: dict[OutputSlot, int]) -> _Step:
    backend_id, descriptor = layer.backend or "", layer.descriptor
    label = f"backend {backend_id}'s workload for {layer}"
    if isinstance(descriptor, PreCompiledDescriptor):
        workload = descriptor.workload
    else:
        workload = backend(backend_id).create_workload(layer)
    if not callable(workload):
        raise ArmnnError(f"{label} is {workload!r}, which cannot be called")
    return _Step(
        workload,
        workload if _is_compiled(workload) else None,
        [position[slot.source] for slot in layer.input_slots],
        [position[slot] for slot in layer.outputs],
        [],
        [slot.info for slot in layer.outputs],
        label,
        StepProfile(layer.type, backend_id, layer.sources, 0.0),
    )


def _is_compiled(workload: object) -> TypeGuard[CompiledWorkload]:
    # Checking against a protocol is slow, so the usual answer comes first.
    return hasattr(workload, "try_run") and isinstance(workload, CompiledWorkload)


def _contiguous(arrays: list[Array]) -> list[Array]:
    return [array if array.flags.c_contiguous and array.flags.aligned else array.copy() for array in arrays]


def _run_plain(step: _Step, operands: list[Array], profile: list[StepProfile] | None) -> list[Array]:
    """Runs a workload that anyone may have written, and checks what it gives before a kernel reads that."""
    start = perf_counter()
    try:
        made = step.workload(operands)
    except (ArmnnError, MemoryError):
        raise
    except Exception as error:
        raise ArmnnError(f"{step.label} failed: {type(error).__name__}: {error}") from error
    if profile is not None:
        profile.append(step.description._replace(seconds=perf_counter() - start))
    if not isinstance(made, list | tuple) or len(made) != len(step.forms):
        came = f"{len(made)}" if isinstance(made, list | tuple) else f"a {type(made).__name__}"
        raise ArmnnError(f"{step.label} must return a list of {len(step.forms)} array(s), not {came}")
    arrays = [np.asarray(array) for array in made]
    for array, form in zip(arrays, step.forms, strict=True):
        if array.dtype != form.dtype or not fits(array.shape, form.shape):
            raise ArmnnError(f"{step.label} returned {array.dtype}{list(array.shape)} in place of {form}")
    return arrays
