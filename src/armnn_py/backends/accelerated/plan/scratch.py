"""Laying out the memory that each thread has to itself during a step."""

from __future__ import annotations

from armnn_py.integers import ceil_div, round_up
from armnn_py.pages import CACHE_LINE

_OVERRUN = 128  # staging and row sums work in whole vectors


class Scratch:
    """Hands out offsets in a thread's scratch memory."""

    def __init__(self) -> None:
        self.size = 0

    def take(self, size: int) -> int:
        offset, self.size = self.size, self.size + round_up(size + _OVERRUN, CACHE_LINE)
        return offset


def scratch_pitch(size: int) -> int:
    """An odd number of lines, as in `matmul/band.h`."""
    return (ceil_div(size, CACHE_LINE) // 2 * 2 + 1) * CACHE_LINE
