"""Turns an optimised network into a Program."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from armnn_py.backends.accelerated.template import PlanTemplate
from armnn_py.backends.base import Backend, CompiledWorkload, StepProfile
from armnn_py.graph import (
    AnyLayer,
    ConstantDescriptor,
    Descriptor,
    InputDescriptor,
    Network,
    OutputDescriptor,
    PreCompiledDescriptor,
    TensorInfo,
)
from armnn_py.layers.control import ControlFlowBase
from armnn_py.lazy import shelved
from armnn_py.limits import limits
from armnn_py.runtime.program import Call, Program, Schedule
from armnn_py.sizes import larger
from armnn_py.sizes.substitution import Substitution

if TYPE_CHECKING:
    from armnn_py.optimizer.states import Update
    from armnn_py.runtime.program import Variables


def make_program(
    network: Network,
    backend: Callable[[str], Backend],
    nest: Callable[[AnyLayer], object],
    variables: Variables,
    updates: Sequence[Update],
    *,
    is_last_stage: bool,
) -> Program:
    """`nest` makes the workload of an If or a Loop."""
    sources = [layer.output for layer in (*network.inputs, *network.state_inputs)]
    results = [layer.inputs[0] for layer in (*network.outputs, *network.state_outputs)]
    position = {slot: index for index, slot in enumerate(sources)}
    schedule, calls, workloads, new = Schedule(), list[Call](), list[Any](), set[int]()
    for layer in network:
        for slot in layer.outputs:
            position.setdefault(slot, len(position))
        if isinstance(layer.descriptor, ConstantDescriptor | InputDescriptor | OutputDescriptor):
            continue
        is_nested = isinstance(layer.descriptor, ControlFlowBase)
        workload, bind = (nest(layer), None) if is_nested else _workload(layer, backend, variables)
        reads, writes = ([position[slot] for slot in slots] for slots in (layer.inputs, layer.outputs))
        calls.append(call := Call(reads, writes, _is_compiled(workload), bind))
        workloads.append(workload)
        if is_nested or call.is_compiled:
            new.update(writes)
    schedule.calls, schedule.input_count = calls, len(sources)
    schedule.constants = [slot.read() if slot.is_constant else None for slot in position][len(sources) :]
    schedule.results = [position[slot] for slot in results]
    schedule.new_results = {tensor: index for index, tensor in enumerate(schedule.results) if tensor in new}
    # Any other result may be an input, a constant, another result or a backend's own buffer, so the caller gets a copy.
    schedule.copied = [
        index
        for index, tensor in enumerate(schedule.results)
        if schedule.new_results.get(tensor) != index and (is_last_stage or tensor >= len(sources))
    ]
    formed = new.union(schedule.results)
    schedule.forms = shelved("forms", {index: slot.info for slot, index in position.items() if index in formed})
    schedule.has_static_results = all(slot.info.is_static for slot in results)
    whole = (True, list(range(len(sources))), schedule.results)
    schedule.is_one_call = [(call.is_compiled, call.reads, call.writes) for call in calls] == [whole]
    schedule.substitution = Substitution if any(call.bind and not call.is_compiled for call in calls) else None
    schedule.updates = [(*update,) for update in updates]
    limits.check_arena(_plan_frees(schedule, [larger(slot.info.nbytes, 0) for slot in position]))
    return Program(schedule, workloads, variables)


def _workload(
    layer: AnyLayer, backend: Callable[[str], Backend], variables: Variables
) -> tuple[Any, Callable[..., Any] | None]:
    """The workload at the traced sizes, and what makes it at others."""
    backend_id, descriptor, sizes = layer.backend or "", layer.descriptor, Substitution(variables)
    description = StepProfile(layer.type, backend_id, layer.sources, 0.0)
    if isinstance(descriptor, PreCompiledDescriptor):
        if isinstance(workload := descriptor.workload, PlanTemplate):
            return workload.bind(variables), workload.bind
    elif _has_sizes(layer, sizes):
        from armnn_py.runtime.checked_workload import TracedLayer

        return (bind := TracedLayer(backend(backend_id), layer, description))(sizes), bind
    else:
        workload = backend(backend_id).create_workload(layer)
    if _is_compiled(workload):
        return workload, None
    from armnn_py.runtime.checked_workload import CheckedWorkload

    return CheckedWorkload(workload, layer, description), None


def _has_sizes(layer: AnyLayer, sizes: Substitution) -> bool:
    parts: list[Descriptor | TensorInfo] = [layer.descriptor, *[slot.info for slot in (*layer.inputs, *layer.outputs)]]
    return any(part.with_sizes(sizes) is not part for part in parts)


def _is_compiled(workload: object) -> bool:
    # Checking against a protocol is slow, so the usual answer comes first.
    return hasattr(workload, "try_run") and isinstance(workload, CompiledWorkload)


def _plan_frees(schedule: Schedule, sizes: list[int]) -> int:
    """Lets each computed tensor go after its last use, and returns the most bytes that are then live at once."""
    last_use = {tensor: call for call in schedule.calls for tensor in (*call.writes, *call.reads)}
    kept, live, peaks = set(schedule.results), 0, [0]
    for call in schedule.calls:
        for tensor in call.writes:
            if tensor not in kept:
                last_use[tensor].frees.append(tensor)
        live += sum([sizes[tensor] for tensor in call.writes])
        peaks.append(live)
        live -= sum([sizes[tensor] for tensor in call.frees])
    return larger(*peaks)
