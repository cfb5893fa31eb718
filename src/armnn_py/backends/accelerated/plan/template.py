"""What lowering leaves: a template that serves every size which its trace admits, and the plans bound from it."""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from typing import Any

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.image import Image, Step
from armnn_py.backends.accelerated.plan.tape import TapeValue, TapeWriter
from armnn_py.backends.base import StepProfile, WorkloadTemplate
from armnn_py.graph import Array, TensorInfo
from armnn_py.sizes import Size


class Plan(_native.Plan):
    """A CompiledWorkload: one C call that runs every step."""

    __slots__ = ()

    @property
    def packed_bytes(self) -> int:
        size: int = self.template.packed_bytes
        return size

    @property
    def steps(self) -> list[StepProfile]:
        """Those that have work at this plan's sizes."""
        return list(self.template.describe_steps(self.variables).values())

    def profile(self, inputs: list[Array]) -> tuple[list[Array], list[StepProfile]]:
        outputs, times = self.time_steps(inputs)
        steps = self.template.describe_steps(self.variables)
        return outputs, [step._replace(seconds=times[position]) for position, step in steps.items()]


class PlanTemplate(_native.Template, WorkloadTemplate):
    def __init__(
        self, image: Image, steps: Sequence[Step], inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]
    ) -> None:
        writer = TapeWriter()

        def taped(value: Any) -> Any:
            return writer.value(value) if type(value) is Size else value

        patches = array("q", [each for at, width, size in image.traced for each in (at, width, *writer.value(size))])
        self._complaints = [each if isinstance(each := s.complaint, str) else tuple(map(taped, each)) for s in steps]
        self._profiles = [(step.kernel.name, tuple(dict.fromkeys(step.sources))) for step in steps]
        self._counts = [taped(count) for step in steps for count in (step.units, step.macs)]
        self._constants = _constants(steps)
        self.packed_bytes = sum(constant.nbytes for constant in self._constants)
        ranks, dtypes = (tuple(getattr(info, name) for info in (*inputs, *outputs)) for name in ("rank", "dtype"))
        super().__init__(bytes(image.bytes), writer.finish(), patches.tobytes(), ranks, dtypes, len(inputs))

    def bind(self, variables: tuple[int, ...]) -> Plan:
        return Plan(self, variables)

    def complaint(self, step: int, variables: tuple[int, ...]) -> str:
        return "".join(map(str, self._worked_out(self._complaints[step], variables)))

    def describe_steps(self, variables: tuple[int, ...]) -> dict[int, StepProfile]:
        """By position, the steps that have work."""
        counts = self._worked_out(self._counts, variables)
        rows = enumerate(zip(self._profiles, counts[::2], counts[1::2], strict=True))
        return {
            at: StepProfile(name, "CpuAcc", layers, 0.0, macs) for at, ((name, layers), units, macs) in rows if units
        }

    def _worked_out(self, items: Sequence[Any], variables: tuple[int, ...]) -> list[Any]:
        values = self.tape.values(variables) or []
        return [item.among(values) if isinstance(item, TapeValue) else item for item in items]


def _constants(steps: Sequence[Step]) -> list[Array]:
    """All that the image points to."""
    arrays = [table for step in steps for _, table in step.arguments.tables]
    arrays += [
        held for step in steps for _, view in step.arguments.tensors if (held := view.buffer.constant) is not None
    ]
    return list({id(each): each for each in arrays}.values())
