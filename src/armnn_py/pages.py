"""Memory straight from the system: on huge pages where it has them, and given back piece by piece.

Faulting in small pages costs more than packing the weights that go into them, and kernels that stream through
weights miss the TLB less on huge ones.
"""

from __future__ import annotations

import mmap
import weakref
from contextlib import suppress
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from armnn_py.integers import ceil_div

_Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

CACHE_LINE = 64
WORTH_OWN_PAGES = 1 << 16
_SLAB_BYTES = 32 << 20
_HUGE_PAGE = 2 << 20
_BLOCK = max(1 << 16, mmap.PAGESIZE)


def address(array: _Array) -> int:
    return int(array.__array_interface__["data"][0])


class _Mapping(mmap.mmap):
    """Anonymous memory. An array that `lend` gives lives as long as any view of it, since numpy makes it their base."""

    def __new__(cls, size: int) -> Any:
        try:
            return super().__new__(cls, -1, size, flags=mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise MemoryError(f"{size:,} bytes cannot be allocated") from None

    def __init__(self, size: int) -> None:
        # Beside larger base pages a huge one is 32 MB or more, which a small model should not pay for.
        self.advise("MADV_HUGEPAGE" if mmap.PAGESIZE == 4096 else "MADV_NOHUGEPAGE", 0, size)

    def advise(self, advice: str, start: int, size: int) -> None:
        with suppress(AttributeError, OSError, ValueError):  # an advice that the system lacks, or an empty range
            self.madvise(getattr(mmap, advice), start, size)

    def lend(self, start: int, size: int) -> _Array:
        array = np.frombuffer(self, np.uint8, size, start)
        weakref.finalize(array, self.take_back, start, size).atexit = False
        return array

    def take_back(self, start: int, size: int) -> None:
        self.advise("MADV_NOHUGEPAGE", start, size)  # or Linux would fill the hole again to make a huge page
        self.advise("MADV_DONTNEED", start, size)


# The slab being filled and how far, and the rest of the tray. Popping one keeps other threads away without a lock.
_open_slabs: list[tuple[_Mapping, int]] = []
_open_trays: list[_Array] = []


def allocate(size: int) -> _Array:
    """Uninitialised bytes that start on a cache line.

    Successive allocations are neighbours, so they share huge pages, and the CPU's prefetcher runs on into the next.
    """
    if size > _SLAB_BYTES // 2:
        return np.frombuffer(_Mapping(size + -size % _HUGE_PAGE), np.uint8, size)
    return _from_tray(size) if size <= _BLOCK // 4 else _from_slab(size + -size % mmap.PAGESIZE)[:size]


def _from_slab(size: int) -> _Array:
    try:
        slab, start = _open_slabs.pop()
    except IndexError:
        slab, start = _Mapping(_SLAB_BYTES), 0
    if start + size > _SLAB_BYTES:
        slab.take_back(start, _SLAB_BYTES - start)
        slab, start = _Mapping(_SLAB_BYTES), 0
    _open_slabs.append((slab, start + size))
    return slab.lend(start, size)


def _from_tray(size: int) -> _Array:
    """A tray is a block of the slab, which is freed with the last of its pieces."""
    try:
        tray = _open_trays.pop()
    except IndexError:
        tray = _from_slab(_BLOCK)
    if len(tray) < size:
        tray = _from_slab(_BLOCK)
    _open_trays.append(tray[size + -size % CACHE_LINE :])
    return tray[:size]


class _DivisibleMapping(_Mapping):
    """Its loans may overlap. A block goes back to the system with the last loan that touches it."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._loans: list[list[None]] = [[] for _ in range(0, size, _BLOCK)]  # lists, as they count atomically

    def lend(self, start: int, size: int) -> _Array:
        for block in _blocks(start, size):
            self._loans[block].append(None)
        return super().lend(start, size)

    def take_back(self, start: int, size: int) -> None:
        for block in _blocks(start, size):
            self._loans[block].pop()
        for is_lent, run in groupby(_blocks(start, size), lambda block: bool(self._loans[block])):
            if not is_lent:
                blocks = list(run)
                super().take_back(blocks[0] * _BLOCK, len(blocks) * _BLOCK)


def _blocks(start: int, size: int) -> range:
    return range(start // _BLOCK, ceil_div(start + size, _BLOCK))


def allocate_divisible(size: int) -> _Array:
    """Uninitialised bytes, of which `detach` can keep some while the rest are freed."""
    return np.empty(size, np.uint8) if size < _HUGE_PAGE // 2 else _DivisibleMapping(size).lend(0, size)


def detach(array: _Array) -> _Array:
    """An equal array that keeps only its own part of divisible memory alive. Only a small one is copied."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if not isinstance(owner, _DivisibleMapping):
        return array
    if array.nbytes < WORTH_OWN_PAGES:
        return array.copy(order="K")
    reaches = [(size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    start = address(array) - before - address(np.frombuffer(owner, np.uint8))
    loan = owner.lend(start, sum(map(abs, reaches)) + array.itemsize)
    return np.ndarray(array.shape, array.dtype, loan, before, array.strides)
