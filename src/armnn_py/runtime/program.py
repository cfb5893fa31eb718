"""An optimised network as a flat list of workloads, ready to run from any thread."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from armnn_py.errors import ArmnnError

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from armnn_py.backends.base import CompiledWorkload, StepProfile
    from armnn_py.graph import Array, TensorInfo
    from armnn_py.lazy import Shelved
    from armnn_py.sizes.substitution import Substitution

    Variables: TypeAlias = tuple[int, ...]
    Wiring: TypeAlias = tuple[Callable[..., bool], list[int], list[int], list[int]]
    """A plan's `repeat`, the tensors that it reads and writes, and the program's results."""


class Call:
    """The place of one workload. Tensors are numbered from the inputs on.

    A workload that is not a CompiledWorkload takes its inputs and a profile, or None.
    """

    __slots__ = ("bind", "frees", "is_compiled", "reads", "writes", "written")

    def __init__(self, reads: list[int], writes: list[int], is_compiled: bool, bind: Callable[..., Any] | None) -> None:
        """If its sizes are traced, `bind` makes the workload: from the variables if compiled, or else from sizes."""
        self.reads, self.writes, self.is_compiled, self.bind = reads, writes, is_compiled, bind
        self.written = slice(writes[0], writes[-1] + 1) if writes else slice(0)  # they are consecutive
        self.frees: list[int] = []


class Schedule:
    """What a program does at every size. `runtime/scheduling.py` fills it in."""

    calls: list[Call]
    input_count: int
    constants: list[Array | None]
    """For each tensor after the inputs."""
    results: list[int]
    new_results: dict[int, int]
    """The tensors that a workload makes anew, with the position of the result that may so be the tensor itself."""
    copied: list[int]
    """The positions of the results that must be copied."""
    forms: Shelved[dict[int, TensorInfo]]
    has_static_results: bool
    is_one_call: bool
    """Whether one compiled workload takes exactly the inputs and gives exactly the results."""
    substitution: type[Substitution] | None
    """If a workload that is not compiled has traced sizes."""
    updates: list[tuple[int, int | None, int]]
    """What each of the last results does to a state: see `optimizer.states.Update`."""


class Program:
    """Maps inputs, then states, to outputs, then next states. It keeps no layer, and never changes."""

    __slots__ = ("_workloads", "schedule", "sole_workload", "variables")

    def __init__(self, schedule: Schedule, workloads: list[Any], variables: Variables) -> None:
        self.schedule, self._workloads, self.variables = schedule, workloads, variables
        self.sole_workload: CompiledWorkload | None = workloads[0] if schedule.is_one_call else None

    def rebound(self, variables: Variables) -> Program:
        """The same program at other sizes, which the guards of its trace admit."""
        schedule, workloads = self.schedule, self._workloads.copy()
        sizes = schedule.substitution and schedule.substitution(variables)
        for index, call in enumerate(schedule.calls):
            if call.bind is not None:
                workloads[index] = call.bind(variables if call.is_compiled else sizes)
        return Program(schedule, workloads, variables)

    def sizes(self) -> Substitution:
        """What works out the trace's sizes at this program's variables."""
        from armnn_py.sizes.substitution import Substitution

        return Substitution(self.variables)

    def forms(self, tensors: Sequence[int]) -> list[TensorInfo]:
        """Of results, or of tensors that a workload writes."""
        forms, sizes = self.schedule.forms.get(), self.sizes()
        return [forms[tensor].with_sizes(sizes) for tensor in tensors]

    @property
    def arena_bytes(self) -> int:
        return sum(each.arena_bytes for each in self._workloads)

    @property
    def packed_bytes(self) -> int:
        return sum(each.packed_bytes for each in self._workloads)

    @property
    def wiring(self) -> Wiring | None:
        """If the program is one compiled call that can be repeated."""
        calls = self.schedule.calls
        if len(calls) != 1 or max(calls[0].reads, default=0) >= self.schedule.input_count:
            return None
        repeat = getattr(self._workloads[0], "repeat", None)
        return repeat and (repeat, calls[0].reads, calls[0].writes, self.schedule.results)

    def run(
        self,
        inputs: list[Array],
        out: Sequence[Array | None] = (),
        profile: list[StepProfile] | None = None,
        extends: bool = False,
    ) -> list[Array]:
        """Results go into `out` where that has an array for them, or else into new ones.

        With `extends`, an array of `out` may begin with the input that its result is an extension of.
        `profile` gains an entry per step.
        """
        if (sole := self.sole_workload) is not None and profile is None:
            attempt = getattr(sole, "try_extend", None) if extends else sole.try_run
            if attempt and (results := attempt(inputs, out or None)) is not None:
                return results
        schedule = self.schedule
        values: list[Any] = inputs + schedule.constants
        for index, call in enumerate(schedule.calls):
            workload, operands = self._workloads[index], list(map(values.__getitem__, call.reads))
            if not call.is_compiled:
                made = workload(operands, profile)
            elif profile is not None:
                extended = [self._destinations(call, out)] if extends and hasattr(workload, "try_extend") else []
                made, timed = workload.profile(contiguous(operands), *extended)
                profile += timed
            elif out:
                made = self._run_into(call, workload, contiguous(operands), out, extends)
            elif (made := workload.try_run(operands, None)) is None:
                made = workload(contiguous(operands))
            if len(made) != len(call.writes):
                raise ArmnnError(f"{workload!r} gave {len(made)} array(s), not {len(call.writes)}")
            values[call.written] = made
            for tensor in call.frees:
                values[tensor] = None
        results = list(map(values.__getitem__, schedule.results))
        for index in schedule.copied:
            if index >= len(out) or out[index] is None:
                results[index] = results[index].copy()
        for index, destination in enumerate(out):
            if destination is not None and destination is not results[index]:
                destination[...] = results[index]
                results[index] = destination
        return results

    def _destinations(self, call: Call, out: Sequence[Array | None]) -> list[Array | None]:
        indices = [self.schedule.new_results.get(tensor, len(out)) for tensor in call.writes]
        return [out[index] if index < len(out) else None for index in indices]

    def _run_into(
        self, call: Call, workload: CompiledWorkload, operands: list[Array], out: Sequence[Array | None], extends: bool
    ) -> list[Array]:
        given = self._destinations(call, out)
        if extends:  # another backend's workload may not expect arrays that overlap, so its results are copied
            attempt = getattr(workload, "try_extend", None)
            return (attempt and attempt(operands, given)) or workload(operands)
        forms = zip(given, self.forms(call.writes), strict=True)
        return workload(operands, [np.empty(form.dims, form.dtype) if x is None else x for x, form in forms])


def contiguous(arrays: list[Array]) -> list[Array]:
    return [array if array.flags.c_contiguous and array.flags.aligned else array.copy() for array in arrays]
