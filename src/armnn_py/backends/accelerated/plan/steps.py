"""A list of kernel calls, and the template that it becomes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.arena import place_buffers
from armnn_py.backends.accelerated.plan.arguments import Arguments
from armnn_py.backends.accelerated.plan.image import Complaint, Image, Step
from armnn_py.backends.accelerated.plan.target import Target
from armnn_py.backends.accelerated.plan.views import ARENA, Buffer
from armnn_py.backends.accelerated.template import Plan, PlanTemplate
from armnn_py.graph import TensorInfo
from armnn_py.integers import round_up
from armnn_py.limits import limits
from armnn_py.sizes import approximately, if_less, larger, provably_equal, smaller

# In core cycles. Handing out a task costs a few hundred, and moves its data to another core's cache.
SMALLEST_TASK = 6_000
TASKS_PER_THREAD = 8


class StepList:
    def __init__(self, target: Target, threads: int = 1, *, fast_math: bool = False) -> None:
        self.fast_math = fast_math
        self.target, self.threads = target, min(threads, _native.MAX_THREADS)
        self._steps: list[Step] = []
        self._buffers: list[Buffer] = []
        self._scratch_sizes, self._thread_counts = [0], [1]
        self._is_wanted = 1

    def _sources(self) -> Sequence[str]:
        """The layers that a step added now stands for."""
        return ()

    def cases(self, size: int, bound: int) -> Iterator[bool]:
        """Yields whether a size is less than a bound, or both answers if that varies from call to call.

        A call runs only the steps that were added under its own answer. So the loop's body must not make or place a
        tensor of the graph: get the views first.
        """
        is_less, outer = if_less(size, bound, 1, 0), self._is_wanted
        for case, is_taken in ((True, is_less), (False, 1 - is_less)):
            if not provably_equal(is_taken, 0):
                self._is_wanted = outer * is_taken
                yield case
        self._is_wanted = outer

    def tasks_for(self, cycles: float) -> int:
        """How many pieces a step of this cost is worth cutting into: up to one a thread, or a whole number each."""
        if self.threads == 1:
            return 1
        tasks = smaller(approximately(cycles) // SMALLEST_TASK, self.threads * TASKS_PER_THREAD)
        return larger(tasks // self.threads * self.threads, smaller(tasks, self.threads), 1)

    def ask_for_threads(self, count: int) -> None:
        """For a kernel that shares out parts of a unit itself."""
        self._thread_counts.append(count)

    def step(
        self,
        kernel: str,
        units: int,
        cycles: float,
        /,
        *,
        scratch: int = 0,
        macs: int = 0,
        complaint: Complaint = "",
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
        self._scratch_sizes.append(scratch)
        units = units * self._is_wanted
        tasks = smaller(self.tasks_for(cycles), units)
        self._steps.append(
            Step(found, arguments, units, tasks, approximately(cycles), complaint, macs, self._sources())
        )

    def finish(self, inputs: Sequence[TensorInfo] = (), outputs: Sequence[TensorInfo] = ()) -> Plan | PlanTemplate:
        """A plan, or a template for plans if any size is traced."""
        # Whole lines, so that no two threads' scratch shares one.
        arena_buffers = [buffer for buffer in self._buffers if buffer.base == ARENA]
        tensor_bytes = round_up(place_buffers(arena_buffers), _native.ARENA_ALIGNMENT)
        scratch_bytes = round_up(larger(*self._scratch_sizes), _native.ARENA_ALIGNMENT)
        threads = smaller(self.threads, larger(*self._thread_counts, *[step.tasks for step in self._steps]))
        limits.check_arena(tensor_bytes + threads * scratch_bytes)
        dimensions = [size for info in (*inputs, *outputs) for size in info.dims]
        image = Image(self._steps, dimensions, threads=threads, tensor_bytes=tensor_bytes, scratch_bytes=scratch_bytes)
        template = image.as_template(inputs, outputs)
        return template if template.tape.variable_count else template.bind(())


def run_now(target: Target, threads: int, kernel: str, units: int, cycles: float, /, **values: Any) -> None:
    """Runs one kernel that works through pointers alone, as those that pack weights do."""
    found, steps = target.kernel(kernel), StepList(target, threads)
    step = Step(found, Arguments(found.layout, values), units, min(steps.tasks_for(cycles), units))
    _native.BoundImage(_native.Template(bytes(Image([step], (), threads=min(steps.threads, step.tasks)).bytes)))([])
