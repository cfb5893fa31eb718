"""Gives each buffer a place in the arena, reusing the bytes of those that no later step reads."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable
from heapq import heappop, heappush

from armnn_py.backends.accelerated.plan.views import Buffer
from armnn_py.integers import round_up
from armnn_py.pages import CACHE_LINE


def place_buffers(buffers: Iterable[Buffer]) -> int:
    """Sets the buffers' offsets, each to the tightest gap at its first step, and returns the arena's size."""
    live: list[tuple[int, int]] = []
    expiring: list[tuple[int, tuple[int, int]]] = []
    total = 0
    for buffer in sorted(buffers, key=lambda each: (each.first_step, -each.size)):
        while expiring and expiring[0][0] < buffer.first_step:
            live.remove(heappop(expiring)[1])
        size = round_up(buffer.size, CACHE_LINE)
        buffer.offset = _tightest_gap(live, size)
        extent = (buffer.offset, buffer.offset + size)
        insort(live, extent)
        heappush(expiring, (buffer.last_step, extent))
        total = max(total, extent[1])
    return total


def _tightest_gap(live: list[tuple[int, int]], size: int) -> int:
    gaps, start = [], 0
    for begin, end in live:
        if begin - start >= size:
            gaps.append((begin - start, start))
        start = end
    return min(gaps)[1] if gaps else start
