"""A list of kernel calls, and the workload that it becomes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.arena import place_buffers
from armnn_py.backends.accelerated.plan.arguments import Arguments
from armnn_py.backends.accelerated.plan.target import Kernel, Target
from armnn_py.backends.accelerated.plan.views import ARENA, Buffer
from armnn_py.backends.base import StepProfile
from armnn_py.graph import Array, TensorInfo
from armnn_py.integers import round_up
from armnn_py.limits import limits

# In core cycles. Handing out a task costs a few hundred, and moves its data to another core's cache.
SMALLEST_TASK = 6_000
CYCLES_BETWEEN_CHECKPOINTS = 20_000_000
TASKS_PER_THREAD = 8
_ALIGNMENT = 128  # the arena's own, so that no two threads' scratch shares a cache line


class _Step(NamedTuple):
    kernel: Kernel
    arguments: Arguments
    units: int
    tasks: int
    checkpoint: bool
    complaint: str
    macs: int
    sources: list[str]


class PlanWorkload(_native.Plan):
    """A CompiledWorkload: one C call that runs every step."""

    packed_bytes: int
    steps: list[StepProfile]

    def profile(self, inputs: list[Array]) -> tuple[list[Array], list[StepProfile]]:
        outputs, times = self.time_steps(inputs)
        return outputs, [step._replace(seconds=seconds) for step, seconds in zip(self.steps, times, strict=True)]


class StepList:
    def __init__(self, target: Target, threads: int = 1, *, fast_math: bool = False) -> None:
        self.fast_math = fast_math
        self.target, self.threads = target, min(threads, _native.MAX_THREADS)
        self.sources: list[str] = []
        """The source layers that the steps being added stand for."""
        self._steps: list[_Step] = []
        self._buffers: list[Buffer] = []
        self._scratch_bytes = 0
        self._unchecked_cycles = 0.0

    def tasks_for(self, cycles: float) -> int:
        """How many pieces a step of this cost is worth cutting into."""
        tasks = min(int(cycles // SMALLEST_TASK), self.threads * TASKS_PER_THREAD) if self.threads > 1 else 1
        return tasks - tasks % self.threads if tasks > self.threads else max(tasks, 1)

    def step(
        self,
        kernel: str,
        units: int,
        cycles: float,
        /,
        *,
        scratch: int = 0,
        macs: int = 0,
        complaint: str = "",
        **values: Any,
    ) -> None:
        """Appends a call of `kernel` on `units` units of work, with `values` as its arguments.

        `cycles` is a rough cost on one core, `scratch` the bytes that each thread needs, and
        `complaint` the error message in case the kernel rejects its data.
        """
        found = self.target.kernel(kernel)
        arguments = Arguments(found.layout, values)
        for _, view in arguments.tensors:
            if view.buffer.first_step < 0:
                view.buffer.first_step = len(self._steps)
                self._buffers.append(view.buffer)
            view.buffer.last_step = len(self._steps)
        self._scratch_bytes = max(self._scratch_bytes, scratch)
        checkpoints, self._unchecked_cycles = divmod(self._unchecked_cycles + cycles, CYCLES_BETWEEN_CHECKPOINTS)
        tasks = min(self.tasks_for(cycles), units)
        self._steps.append(_Step(found, arguments, units, tasks, checkpoints > 0, complaint, macs, self.sources))

    def finish(self, inputs: Sequence[TensorInfo] = (), outputs: Sequence[TensorInfo] = ()) -> PlanWorkload:
        tensor_bytes = round_up(place_buffers(buffer for buffer in self._buffers if buffer.base == ARENA), _ALIGNMENT)
        constants = {id(table): table for step in self._steps for table in step.arguments.tables}
        constants |= {id(buffer.constant): buffer.constant for buffer in self._buffers if buffer.constant is not None}
        workload = PlanWorkload(
            [
                (s.kernel.address, s.arguments.packed(), s.units, s.tasks, s.checkpoint, s.complaint)
                for s in self._steps
            ],
            list(constants.values()),
            [(info.dims, info.dtype) for info in inputs],
            [(info.dims, info.dtype) for info in outputs],
            min(self.threads, max((step.tasks for step in self._steps), default=1)),
            tensor_bytes,
            round_up(self._scratch_bytes, _ALIGNMENT),
        )
        limits.check_arena(workload.arena_bytes)
        workload.packed_bytes = sum(constant.nbytes for constant in constants.values())
        workload.steps = [
            StepProfile(step.kernel.name, "CpuAcc", tuple(dict.fromkeys(step.sources)), 0.0, step.macs)
            for step in self._steps
        ]
        return workload


def run_now(target: Target, threads: int, kernel: str, units: int, cycles: float, /, **values: Any) -> None:
    """Runs one kernel that works through pointers alone, as those that pack weights do."""
    found, steps = target.kernel(kernel), StepList(target, threads)
    arguments, tasks = Arguments(found.layout, values).packed(), min(steps.tasks_for(cycles), units)
    _native.Plan([(found.address, arguments, units, tasks, False, "")], [], [], [], min(steps.threads, tasks), 0, 0)([])
