"""Lays out steps as the one block of memory that `kernels/plan/plan.h` describes."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple, TypeAlias

from armnn_py.backends.accelerated.plan.arguments import Arguments, Grid, Layout, layout_of, shared_layout
from armnn_py.backends.accelerated.plan.target import Kernel
from armnn_py.sizes import Size, spelling

Complaint: TypeAlias = str | tuple[str | int, ...]
"""An error message, or its pieces if some are sizes."""

_FIELD_ALIGNMENT = 8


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
        self.bytes = bytearray(shared_layout("ann_plan").size)
        self.traced: list[tuple[int, int, Size]] = []
        """The offset and width of each field that is patched."""
        self.arguments_at: list[int] = []
        grids: list[tuple[int, Grid]] = []
        for step in steps:
            step.arguments.locate_tensors()
            self.bytes += bytes(-len(self.bytes) % _FIELD_ALIGNMENT)
            self.arguments_at.append(start := len(self.bytes))
            self._write(step.arguments, start)
            grids += [(start + offset, grid) for offset, grid in step.arguments.grids]
        rows = [
            {"function": step.kernel.address, "arguments_at": at, "units": step.units, "tasks": step.tasks}
            | {"cycles": step.cycles}
            for step, at in zip(steps, self.arguments_at, strict=True)
        ]
        header["steps_at"] = self._append(shared_layout("ann_step"), rows)
        header["grids_at"] = self._append(shared_layout("ann_grid"), _grid_rows(grids))
        header["dimensions_at"] = self._append(layout_of("ptrdiff_t size;"), [{"size": size} for size in dimensions])
        self._write(
            Arguments(shared_layout("ann_plan"), header | {"step_count": len(steps), "grid_count": len(grids)}), 0
        )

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
