"""An optimised network as a flat list of workloads, ready to run from any thread."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import numpy as np

from armnn_py.backends.base import Backend, CompiledWorkload, StepProfile, WorkloadTemplate
from armnn_py.errors import ArmnnError
from armnn_py.graph import (
    AnyLayer,
    Array,
    ConstantDescriptor,
    Descriptor,
    InputDescriptor,
    Layer,
    Network,
    OutputDescriptor,
    OutputSlot,
    PreCompiledDescriptor,
    TensorInfo,
    Workload,
)
from armnn_py.graph.tensor import fits
from armnn_py.layers.control import ControlFlowBase
from armnn_py.limits import limits
from armnn_py.runtime.stage import Variables
from armnn_py.sizes import larger
from armnn_py.sizes.substitution import Substitution

if TYPE_CHECKING:
    from armnn_py.optimizer.states import Update


class NestedWorkload(ABC):
    """Runs an If or a Loop, at any shapes, on aligned C-contiguous arrays. Its outputs are new arrays."""

    @property
    @abstractmethod
    def programs(self) -> list[Program]:
        """Those that its networks ran last."""

    @abstractmethod
    def __call__(self, inputs: list[Array], profile: list[StepProfile] | None = None) -> list[Array]: ...


class Wiring(NamedTuple):
    """A program of one compiled call that can be repeated. Tensors are numbered from the inputs on."""

    repeat: Callable[..., bool]
    reads: list[int]
    writes: list[int]
    results: list[int]


class _Call(NamedTuple):
    """One workload. Tensors are positions in the list of values that a call keeps."""

    workload: Workload
    compiled: CompiledWorkload | None  # the same workload, if it is of that kind
    reads: list[int]
    writes: list[int]
    frees: list[int]
    forms: list[TensorInfo]
    label: str
    description: StepProfile
    rebind: Callable[[Variables, Substitution], Workload] | None  # if its sizes are traced
    nested: NestedWorkload | None  # the same workload, if it is of that kind


class Program:
    """Maps inputs, then states, to outputs, then next states. It keeps no layer, and never changes."""

    updates: Sequence[Update] = ()
    """What each of the last results does to a state."""

    def __init__(
        self,
        network: Network,
        backend: Callable[[str], Backend],
        nest: Callable[[AnyLayer], NestedWorkload],
        variables: Variables = (),
    ) -> None:
        sources = [layer.output for layer in (*network.inputs, *network.state_inputs)]
        results = [layer.inputs[0] for layer in (*network.outputs, *network.state_outputs)]
        position = {slot: index for index, slot in enumerate(sources)}
        self.variables, substitution = variables, Substitution(variables)
        self._calls: list[_Call] = []
        for layer in network:
            for slot in layer.outputs:
                position.setdefault(slot, len(position))
            if not isinstance(layer.descriptor, ConstantDescriptor | InputDescriptor | OutputDescriptor):
                self._calls.append(_make_call(layer, backend, nest, position, variables, substitution))
        self._input_count = len(sources)
        self._constants = [slot.value for slot in position][len(sources) :]
        self._results = [position[slot] for slot in results]
        self._result_forms = [slot.info for slot in results]
        self.has_static_results = all(form.is_static for form in self._result_forms)
        limits.check_arena(self._plan_frees([larger(slot.info.nbytes, 0) for slot in position]))

        # A compiled or nested workload's outputs are new arrays. Any other result may be an input, a constant,
        # another result or a backend's own buffer, so the caller gets a copy.
        new = {tensor for call in self._calls if call.compiled or call.nested for tensor in call.writes}
        self._new_results = {tensor: index for index, tensor in enumerate(self._results) if tensor in new}
        self.sole_workload: CompiledWorkload | None = None
        """The workload, if it alone takes exactly the inputs and gives exactly the results."""
        if [(call.reads, call.writes) for call in self._calls] == [(list(range(len(sources))), self._results)]:
            self.sole_workload = self._calls[0].compiled

    def rebound(self, variables: Variables) -> Program:
        """The same program at other sizes, which the guards of its trace admit."""
        program, substitution = object.__new__(Program), Substitution(variables)
        vars(program).update(vars(self), variables=variables)
        program._calls = [_rebound(call, variables, substitution) for call in self._calls]
        if self.sole_workload is not None:
            program.sole_workload = program._calls[0].compiled
        return program

    @property
    def result_forms(self) -> list[TensorInfo]:
        substitution = Substitution(self.variables)
        return [form.with_sizes(substitution) for form in self._result_forms]

    @property
    def arena_bytes(self) -> int:
        return sum(each.arena_bytes for each in self._parts())

    @property
    def packed_bytes(self) -> int:
        return sum(each.packed_bytes for each in self._parts())

    def _parts(self) -> list[CompiledWorkload | Program]:
        nested = [program for call in self._calls if call.nested for program in call.nested.programs]
        return [*(call.compiled for call in self._calls if call.compiled), *nested]

    @property
    def wiring(self) -> Wiring | None:
        if len(self._calls) != 1 or max(self._calls[0].reads, default=0) >= self._input_count:
            return None
        (call,) = self._calls
        repeat = getattr(call.compiled, "repeat", None)
        return repeat and Wiring(repeat, call.reads, call.writes, self._results)

    def _plan_frees(self, sizes: list[int]) -> int:
        """Lets each computed tensor go after its last use, and returns the most bytes that are then live at once."""
        last_use = {tensor: call for call in self._calls for tensor in (*call.writes, *call.reads)}
        kept, live, peaks = set(self._results), 0, [0]
        for call in self._calls:
            for tensor in call.writes:
                if tensor not in kept:
                    last_use[tensor].frees.append(tensor)
            live += sum([sizes[tensor] for tensor in call.writes])
            peaks.append(live)
            live -= sum([sizes[tensor] for tensor in call.frees])
        return larger(*peaks)

    def run(
        self,
        inputs: list[Array],
        out: Sequence[Array | None] = (),
        profile: list[StepProfile] | None = None,
        *,
        extends: bool = False,
    ) -> list[Array]:
        """Results go into `out` where that has an array for them, or else into new ones.

        With `extends`, an array of `out` may begin with the input that its result is an extension of.
        `profile` gains an entry per step.
        """
        if (workload := self.sole_workload) is not None and profile is None:
            attempt = getattr(workload, "try_extend", None) if extends else workload.try_run
            if attempt and (results := attempt(inputs, out or None)) is not None:
                return results
        values: list[Any] = [*inputs, *self._constants]
        for call in self._calls:
            operands = [values[tensor] for tensor in call.reads]
            if call.nested is not None:
                made = call.nested(_contiguous(operands), profile)
            elif call.compiled is None:
                made = _run_plain(call, operands, profile)
            elif profile is None:
                made = self._run_compiled(call, call.compiled, _contiguous(operands), out, extends)
            else:
                made, timed = call.compiled.profile(_contiguous(operands))
                profile += timed
            for tensor, array in zip(call.writes, made, strict=True):
                values[tensor] = array
            for tensor in call.frees:
                values[tensor] = None
        results = []
        for index, (tensor, destination) in enumerate(zip_longest(self._results, out)):
            if destination is None:
                destination = values[tensor] if self._new_results.get(tensor) == index else values[tensor].copy()
            elif values[tensor] is not destination:
                destination[...] = values[tensor]
            results.append(destination)
        return results

    def _run_compiled(
        self, call: _Call, workload: CompiledWorkload, operands: list[Array], out: Sequence[Array | None], extends: bool
    ) -> list[Array]:
        if not out:
            return workload(operands)
        indices = [self._new_results.get(tensor, len(out)) for tensor in call.writes]
        given = [out[index] if index < len(out) else None for index in indices]
        if extends:  # another backend's workload may not expect arrays that overlap, so its results are copied
            attempt = getattr(workload, "try_extend", None)
            return (attempt and attempt(operands, given)) or workload(operands)
        size = Substitution(self.variables)
        forms = zip(given, call.forms, strict=True)
        return workload(operands, [np.empty(size(form.dims), form.dtype) if x is None else x for x, form in forms])


def _make_call(
    layer: AnyLayer,
    backend: Callable[[str], Backend],
    nest: Callable[[AnyLayer], NestedWorkload],
    position: dict[OutputSlot, int],
    variables: Variables,
    substitution: Substitution,
) -> _Call:
    backend_id, descriptor = layer.backend or "", layer.descriptor
    label = f"backend {backend_id}'s workload for {layer}"
    rebind: Callable[[Variables, Substitution], Workload] | None = None
    workload: Workload | None
    if isinstance(descriptor, PreCompiledDescriptor):
        if isinstance(workload := descriptor.workload, WorkloadTemplate):
            workload = (rebind := partial(_bind_template, workload))(variables, substitution)
    elif isinstance(descriptor, ControlFlowBase):
        workload = nest(layer)
    elif _has_sizes(layer, substitution):
        infos = [[slot.info for slot in slots] for slots in (layer.inputs, layer.outputs)]
        rebind = partial(_create_at_sizes, backend(backend_id), descriptor, infos[0], infos[1], layer.name)
        workload = rebind(variables, substitution)
    else:
        workload = backend(backend_id).create_workload(layer)
    if not callable(workload):
        raise ArmnnError(f"{label} is {workload!r}, which cannot be called")
    compiled, forms = workload if _is_compiled(workload) else None, [slot.info for slot in layer.outputs]
    return _Call(
        workload,
        compiled,
        [position[slot.source] for slot in layer.input_slots],
        [position[slot] for slot in layer.outputs],
        [],
        forms,
        label,
        StepProfile(layer.type, backend_id, layer.sources, 0.0),
        rebind,
        workload if isinstance(workload, NestedWorkload) else None,
    )


def _has_sizes(layer: AnyLayer, substitution: Substitution) -> bool:
    parts: list[Descriptor | TensorInfo] = [layer.descriptor, *[slot.info for slot in (*layer.inputs, *layer.outputs)]]
    return any(part.with_sizes(substitution) is not part for part in parts)


def _bind_template(template: WorkloadTemplate, variables: Variables, substitution: Substitution) -> Workload:
    return template.bind(variables)


def _create_at_sizes(
    backend: Backend,
    descriptor: Descriptor,
    inputs: list[TensorInfo],
    outputs: list[TensorInfo],
    name: str,
    variables: Variables,
    substitution: Substitution,
) -> Workload:
    """The workload of a stand-alone layer, whose sizes are plain ints."""
    inputs, outputs = ([info.with_sizes(substitution) for info in infos] for infos in (inputs, outputs))
    operands = Layer(InputDescriptor(), [], inputs, "").outputs
    return backend.create_workload(Layer(descriptor.with_sizes(substitution), operands, outputs, name))


def _rebound(call: _Call, variables: Variables, substitution: Substitution) -> _Call:
    if call.rebind is None:
        return call
    workload: Any = call.rebind(variables, substitution)
    return _Call(workload, call.compiled and workload, *call[2:])


def _is_compiled(workload: object) -> TypeGuard[CompiledWorkload]:
    # Checking against a protocol is slow, so the usual answer comes first.
    return hasattr(workload, "try_run") and isinstance(workload, CompiledWorkload)


def _contiguous(arrays: list[Array]) -> list[Array]:
    return [array if array.flags.c_contiguous and array.flags.aligned else array.copy() for array in arrays]


def _run_plain(call: _Call, operands: list[Array], profile: list[StepProfile] | None) -> list[Array]:
    """Runs a workload that anyone may have written, and checks what it gives before a kernel reads that."""
    start = perf_counter()
    try:
        made = call.workload(operands)
    except (ArmnnError, MemoryError):
        raise
    except Exception as error:
        raise ArmnnError(f"{call.label} failed: {type(error).__name__}: {error}") from error
    if profile is not None:
        profile.append(call.description._replace(seconds=perf_counter() - start))
    if not isinstance(made, list | tuple) or len(made) != len(call.forms):
        came = f"{len(made)}" if isinstance(made, list | tuple) else f"a {type(made).__name__}"
        raise ArmnnError(f"{call.label} must return a list of {len(call.forms)} array(s), not {came}")
    arrays = [np.asarray(array) for array in made]
    for array, form in zip(arrays, call.forms, strict=True):
        # Traced sizes are the built-in backends', which need no watching.
        if array.dtype != form.dtype or (call.rebind is None and not fits(array.shape, form.shape)):
            raise ArmnnError(f"{call.label} returned {array.dtype}{list(array.shape)} in place of {form}")
    return arrays
