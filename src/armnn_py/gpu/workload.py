"""A subgraph at one set of shapes, ready to run from any thread."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import Array
from armnn_py.gpu.memory import Block, Tensor

if TYPE_CHECKING:
    from armnn_py.gpu.device import Device, Launch


class Step(NamedTuple):
    launch: Launch
    description: ann.StepProfile


class Workload:
    """A CompiledWorkload. `steps` describes each launch."""

    def __init__(
        self,
        device: Device,
        steps: Sequence[Step],
        inputs: Sequence[Block],
        outputs: Sequence[Tensor],
        buffer_sizes: Sequence[int],
        packed_bytes: int,
    ) -> None:
        self._device, self._scratch, self._buffer_sizes = device, device.scratch(), buffer_sizes
        self._inputs, self._outputs = inputs, outputs
        self._launches, self.steps = [step.launch for step in steps], [step.description for step in steps]
        self.arena_bytes, self.packed_bytes = sum(buffer_sizes), packed_bytes

    def __call__(self, inputs: list[Array], out: Sequence[Array] | None = None) -> list[Array]:
        return self._run(inputs, out, timed=False)[0]

    def try_run(self, inputs: object, out: object) -> None:
        """Beside a trip to the device, the runtime's own checks of the arguments cost nothing."""

    def profile(self, inputs: list[Array]) -> tuple[list[Array], list[ann.StepProfile]]:
        results, times = self._run(inputs, None, timed=True)
        return results, [step._replace(seconds=seconds) for step, seconds in zip(self.steps, times, strict=True)]

    def _run(self, inputs: list[Array], out: Sequence[Array] | None, *, timed: bool) -> tuple[list[Array], list[float]]:
        results = list(out or [np.empty(tensor.info.dims, tensor.info.dtype) for tensor in self._outputs])
        writes = [(block, np.ascontiguousarray(array)) for block, array in zip(self._inputs, inputs, strict=True)]
        reads = [(tensor.memory, array) for tensor, array in zip(self._outputs, results, strict=True)]
        return results, self._device.run(self._launches, self._scratch, self._buffer_sizes, writes, reads, timed=timed)
