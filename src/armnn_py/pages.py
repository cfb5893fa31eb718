"""Memory straight from the system: on huge pages where it has them, and given back piece by piece.

Faulting in small pages costs more than packing the weights that go into them, and kernels that stream through
weights miss the TLB less on huge ones.
"""

from __future__ import annotations

import math
import mmap
import weakref
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeAlias

import numpy as np

_Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

CACHE_LINE = 64
WORTH_OWN_PAGES = 1 << 16
_SLAB_BYTES = 32 << 20
HUGE_PAGE = 2 << 20
_BLOCK = max(1 << 16, mmap.PAGESIZE)
_DIVISION = 1 << 18  # each is freed by a system call of its own


def address(array: _Array) -> int:
    return int(array.__array_interface__["data"][0])


class _Lease(partial[None]):
    """Calls its function, which frees some pages, when nothing refers to it any more.

    It runs no Python code: Ctrl-C could land there, and Python drops whatever a finalizer raises.
    """

    __del__ = partial.__call__


class _Loan(np.ndarray[Any, np.dtype[Any]]):
    """An array over a mapping. Its pages are freed once it and all its views are gone."""

    leases: list[_Lease]


class _Mapping(mmap.mmap):
    """Anonymous memory."""

    def __new__(cls, size: int) -> Any:
        try:
            return super().__new__(cls, -1, size, flags=mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise MemoryError(f"{size:,} bytes cannot be allocated") from None

    def __init__(self, size: int) -> None:
        # Beside larger base pages a huge one is 32 MB or more, which a small model should not pay for.
        has_huge_pages = self.advise("MADV_HUGEPAGE" if mmap.PAGESIZE == 4096 else "MADV_NOHUGEPAGE")
        self._frees = self.advise("MADV_DONTNEED")  # locked memory refuses
        self._refills = has_huge_pages  # Linux fills a hole again to make a huge page, unless it is told not to

    def advise(self, advice: str, *span: int) -> bool:
        """Whether the system has this advice, and took it."""
        with suppress(AttributeError, OSError):
            self.madvise(getattr(mmap, advice), *span)
            return True
        return False

    def lease(self, start: int, size: int) -> list[_Lease]:
        """Leases that free these pages when they are dropped."""
        if not (self._frees and size):
            return []
        advices = ["MADV_DONTNEED", "MADV_NOHUGEPAGE"] if self._refills else ["MADV_DONTNEED"]
        return [_Lease(self.madvise, getattr(mmap, advice), start, size) for advice in advices]

    def lend(self, start: int, size: int, leases: list[_Lease]) -> _Array:
        loan = _Loan((size,), np.uint8, self, start)
        loan.leases = leases
        return loan.view(np.ndarray)


# The slab and the tray that are being filled. A thread pops one while it uses it, so no lock is needed.
_open_slabs: list[tuple[_Mapping, int]] = []
_open_trays: list[_Array] = []


def allocate(size: int) -> _Array:
    """Uninitialised bytes that start on a cache line.

    Successive allocations are neighbours, so they share huge pages, and the CPU's prefetcher runs on into the next.
    """
    if size > _SLAB_BYTES // 2:
        return np.frombuffer(_Mapping(size + -size % HUGE_PAGE), np.uint8, size)
    return _from_tray(size) if size <= _BLOCK // 4 else _from_slab(size + -size % mmap.PAGESIZE)[:size]


def reserve(size: int) -> _Array:
    """Bytes of their own, which take memory as they are written. It comes in small pages until they fill a huge one."""
    mapping = _Mapping(size)
    mapping.advise("MADV_NOHUGEPAGE", 0, HUGE_PAGE)
    return np.frombuffer(mapping, np.uint8, size)


def _from_slab(size: int) -> _Array:
    try:
        slab, start = _open_slabs.pop()
    except IndexError:
        slab, start = _Mapping(_SLAB_BYTES), 0
    if start + size > _SLAB_BYTES:
        slab.lease(start, _SLAB_BYTES - start)  # and drop it, since the rest will never be used
        slab, start = _Mapping(_SLAB_BYTES), 0
    _open_slabs.append((slab, start + size))
    return slab.lend(start, size, slab.lease(start, size))


def _from_tray(size: int) -> _Array:
    """Small allocations share a block of the slab, the tray, which is freed with the last of them."""
    try:
        tray = _open_trays.pop()
    except IndexError:
        tray = _from_slab(_BLOCK)
    if len(tray) < size:
        tray = _from_slab(_BLOCK)
    _open_trays.append(tray[size + -size % CACHE_LINE :])
    return tray[:size]


class Recycler:
    """Makes a large array in the memory of an earlier one, if that has been dropped.

    The C library gives such memory straight back, and the system then clears each page again when it is first written.
    """

    def __init__(self) -> None:
        self._idle: deque[_Mapping] = deque(maxlen=1)

    def empty(self, shape: Sequence[int], dtype: np.dtype[Any]) -> _Array:
        size = math.prod(shape) * dtype.itemsize
        try:
            mapping = self._idle.popleft()
        except IndexError:
            mapping = None
        if mapping is None or not size <= len(mapping) < 2 * size:
            mapping = _Mapping(size + -size % HUGE_PAGE)
        return mapping.lend(0, size, [_Lease(self._idle.append, mapping)]).view(dtype).reshape(shape)


class _DivisibleMapping(_Mapping):
    """Memory in divisions, each of which is freed once no loan overlaps it."""

    def lend_whole(self) -> _Array:
        divisions = [self.lease(start, _DIVISION) for start in range(0, len(self), _DIVISION)]
        self._divisions = [list(map(weakref.ref, leases)) for leases in divisions]
        return self.lend(0, len(self), [lease for leases in divisions for lease in leases])

    def lend_again(self, start: int, size: int) -> _Array:
        """A part of what is on loan."""
        divisions = self._divisions[start // _DIVISION : (start + size - 1) // _DIVISION + 1]
        return self.lend(start, size, [lease for each in divisions for weak in each if (lease := weak())])


def allocate_divisible(size: int) -> _Array:
    """Uninitialised bytes, of which `detach` can keep some while the rest are freed."""
    return np.empty(size, np.uint8) if size < HUGE_PAGE // 2 else _DivisibleMapping(size).lend_whole()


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
    loan = owner.lend_again(start, sum(map(abs, reaches)) + array.itemsize)
    return np.ndarray(array.shape, array.dtype, loan, before, array.strides)
