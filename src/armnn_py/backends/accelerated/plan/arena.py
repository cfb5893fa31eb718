"""Gives each buffer a place in the arena, reusing the bytes of those that no later step reads."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable
from heapq import heappop, heappush

from armnn_py.backends.accelerated.plan.views import Buffer
from armnn_py.integers import round_up
from armnn_py.pages import CACHE_LINE


def place_buffers(buffers: Iterable[Buffer]) -> int:
    """Sets the buffers' offsets, each to the tightest gap at its first step, and returns the arena's size."""
    space, total = _FreeSpace(), 0
    expiring: list[tuple[int, int, int]] = []
    for buffer in sorted(buffers, key=lambda each: (each.first_step, -each.size)):
        while expiring and expiring[0][0] < buffer.first_step:
            space.give_back(*heappop(expiring)[1:])
        size = round_up(buffer.size, CACHE_LINE)
        buffer.offset = space.take(size) if size else 0
        if size:
            heappush(expiring, (buffer.last_step, buffer.offset, buffer.offset + size))
        total = max(total, buffer.offset + size)
    return total


class _FreeSpace:
    """The gaps between live buffers, and all above the highest. Thousands may be live, so nothing scans them."""

    def __init__(self) -> None:
        self._top = 0
        self._by_size: list[tuple[int, int]] = []
        self._ends: dict[int, int] = {}  # by start
        self._starts: dict[int, int] = {}  # by end

    def take(self, size: int) -> int:
        position = bisect_left(self._by_size, (size, 0))
        if position == len(self._by_size):
            self._top += size
            return self._top - size
        room, start = self._by_size[position]
        self._close(start, start + room)
        if room > size:
            self._open(start + size, start + room)
        return start

    def give_back(self, start: int, end: int) -> None:
        if (below := self._starts.get(start)) is not None:
            self._close(below, start)
            start = below
        if (above := self._ends.get(end)) is not None:
            self._close(end, above)
            end = above
        if end == self._top:
            self._top = start
        else:
            self._open(start, end)

    def _open(self, start: int, end: int) -> None:
        insort(self._by_size, (end - start, start))
        self._ends[start], self._starts[end] = end, start

    def _close(self, start: int, end: int) -> None:
        del self._by_size[bisect_left(self._by_size, (end - start, start))], self._ends[start], self._starts[end]
