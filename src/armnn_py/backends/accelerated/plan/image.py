"""Lays out steps as the one block of memory that `kernels/plan/plan.h` describes."""

from __future__ import annotations

import struct
from array import array
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeAlias

from armnn_py.backends.accelerated.plan.arguments import Arguments, Grid, Layout, layout_of, shared_layout
from armnn_py.backends.accelerated.plan.tape import TapeWriter
from armnn_py.backends.accelerated.plan.target import Kernel
from armnn_py.backends.accelerated.template import PlanTemplate
from armnn_py.graph import Array, TensorInfo
from armnn_py.sizes import Size, spelling

Complaint: TypeAlias = str | tuple[str | int, ...]
"""An error message, or its pieces if some are sizes."""

_FIELD_ALIGNMENT = 8
_WORD = struct.calcsize("P")
_WORDS_IN_PATCH = 5  # the offset is the last


class Step(NamedTuple):
    kernel: Kernel
    arguments: Arguments
    units: int
    tasks: int
    cycles: int = 0
    complaint: Complaint = ""
    macs: int = 0
    sources: Sequence[str] = ()


class Image:
    """The arguments lie in the order of their steps, so that the prefetcher has them ready."""

    def __init__(self, steps: Sequence[Step], dimensions: Sequence[int], **header: int) -> None:
        self._steps, self.bytes = steps, bytearray(shared_layout("ann_plan").size)
        self.traced: list[tuple[int, int, Size]] = []
        """The offset and width of each field that is patched."""
        self._arguments_at: list[int] = []
        grids: list[tuple[int, Grid]] = []
        for step in steps:
            step.arguments.locate_tensors()
            self.bytes += bytes(-len(self.bytes) % _FIELD_ALIGNMENT)
            self._arguments_at.append(start := len(self.bytes))
            self._write(step.arguments, start)
            grids += [(start + offset, grid) for offset, grid in step.arguments.grids]
        rows = [
            {"function": step.kernel.address, "arguments_at": at, "units": step.units, "tasks": step.tasks}
            | {"cycles": step.cycles}
            for step, at in zip(steps, self._arguments_at, strict=True)
        ]
        header["steps_at"] = self._steps_at = self._append(shared_layout("ann_step"), rows)
        header["grids_at"] = self._append(shared_layout("ann_grid"), _grid_rows(grids))
        header["dimensions_at"] = self._append(layout_of("ptrdiff_t size;"), [{"size": size} for size in dimensions])
        self._write(
            Arguments(shared_layout("ann_plan"), header | {"step_count": len(steps), "grid_count": len(grids)}), 0
        )

    def as_template(self, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> PlanTemplate:
        writer, steps = TapeWriter(), self._steps

        def taped(value: Any) -> Any:
            return writer.value(value) if type(value) is Size else value

        patches = array("q", [each for at, width, size in self.traced for each in (at, width, *writer.value(size))])
        complaints = [each if isinstance(each := step.complaint, str) else tuple(map(taped, each)) for step in steps]
        counts = [taped(count) for step in steps for count in (step.units, step.macs)]
        ranks, dtypes = (tuple(getattr(info, name) for info in (*inputs, *outputs)) for name in ("rank", "dtype"))
        template = PlanTemplate(bytes(self.bytes), writer.finish(), patches.tobytes(), ranks, dtypes, len(inputs))
        template.complaints, template.counts = [*complaints], counts
        template.profiles = [(step.kernel.name, tuple(dict.fromkeys(step.sources))) for step in steps]
        template.constants, template.pointers, template.patched_pointers = self._find_addresses()
        return template

    def _find_addresses(self) -> tuple[list[Array], list[int], list[int]]:
        fields: list[tuple[int, Array]] = []
        for step, start in zip(self._steps, self._arguments_at, strict=True):
            fields += [(start + offset, table) for offset, table in step.arguments.tables]
            held = [(offset, view.buffer.constant) for offset, view in step.arguments.tensors]
            fields += [(start + offset + _WORD, constant) for offset, constant in held if constant is not None]
        constants = {id(constant): constant for _, constant in fields}
        positions = {identity: position for position, identity in enumerate(constants)}
        patch_ends = {at: number * _WORDS_IN_PATCH for number, (at, _, _) in enumerate(self.traced, 1)}
        pointers, patched_pointers = list[int](), list[int]()
        for at, constant in fields:
            if at in patch_ends:
                patched_pointers += patch_ends[at] - 1, positions[id(constant)]
            else:
                pointers += at // _WORD, positions[id(constant)]
        row = shared_layout("ann_step")
        for number in range(len(self._steps)):
            pointers += (self._steps_at + number * row.size + row.fields["function"].offset) // _WORD, len(constants)
        return list(constants.values()), pointers, patched_pointers

    def _append(self, layout: Layout, rows: Sequence[dict[str, int]]) -> int:
        self.bytes += bytes(-len(self.bytes) % _FIELD_ALIGNMENT)
        start = len(self.bytes)
        for row in rows:
            self._write(Arguments(layout, row), len(self.bytes))
        return start

    def _write(self, struct: Arguments, start: int) -> None:
        self.bytes[start : start + len(struct.bytes)] = struct.bytes
        self.traced += [(start + offset, width, size) for offset, width, size in struct.traced]


def _grid_rows(grids: Sequence[tuple[int, Grid]]) -> list[dict[str, int]]:
    firsts: dict[Hashable, int] = {}
    rows = []
    for number, (pointer_at, grid) in enumerate(grids):
        first = firsts.setdefault(spelling(grid), number)
        rows.append(
            {"pointer_at": pointer_at} | ({"twin": -1, **grid._asdict()} if first == number else {"twin": first})
        )
    return rows
