"""Gives each buffer a place in the arena, reusing the bytes of those that no later step reads."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable
from heapq import heappop, heappush

from armnn_py.backends.accelerated.plan.views import Buffer
from armnn_py.integers import round_up
from armnn_py.pages import CACHE_LINE
from armnn_py.sizes import Size, larger, sample


def place_buffers(buffers: Iterable[Buffer]) -> int:
    """Sets the buffers' offsets, each to the tightest gap at its first step, and returns the arena's size."""
    sizes = {buffer: round_up(buffer.size, CACHE_LINE) for buffer in buffers if buffer.size}
    in_order = sorted(sizes, key=lambda each: (each.first_step, -sample(sizes[each])))
    space = _FreeSpace()
    expiring: list[tuple[int, int, int]] = []
    for buffer in in_order:
        while expiring and expiring[0][0] < buffer.first_step:
            space.give_back(*heappop(expiring)[1:])
        buffer.offset = space.take(size := sample(sizes[buffer]))
        heappush(expiring, (buffer.last_step, buffer.offset, buffer.offset + size))
    if Size in map(type, sizes.values()):
        # The sizes that were traced have decided which buffer lies on which. That order keeps them apart at any other.
        below = _neighbours_below(in_order)
        for buffer in sorted(in_order, key=lambda each: each.offset):
            buffer.offset = larger(0, *[other.offset + sizes[other] for other in below[buffer]])
    return larger(0, *[buffer.offset + size for buffer, size in sizes.items()])


def _neighbours_below(in_order: list[Buffer]) -> dict[Buffer, list[Buffer]]:
    """For each buffer, those directly below it while it is live. Keeping these apart keeps all apart."""
    below: dict[Buffer, list[Buffer]] = {buffer: [] for buffer in in_order}
    live: list[Buffer] = []
    expiring: list[tuple[int, int]] = []
    for buffer in in_order:
        while expiring and expiring[0][0] < buffer.first_step:
            del live[bisect_left(live, heappop(expiring)[1], key=lambda each: each.offset)]
        live.insert(place := bisect_left(live, buffer.offset, key=lambda each: each.offset), buffer)
        below[buffer] += live[max(place - 1, 0) : place]
        for above in live[place + 1 : place + 2]:
            below[above].append(buffer)
        heappush(expiring, (buffer.last_step, buffer.offset))
    return below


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
