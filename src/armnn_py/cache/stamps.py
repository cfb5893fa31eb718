"""Tells whether files have changed: by their digest or, as git does, by a status that is still the same.

The status includes ctime, which no program can set back.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Sequence
from typing import TypeAlias

Status: TypeAlias = tuple[int, int, int, int]
Stamp: TypeAlias = tuple[Sequence[str], list[Status] | None, bytes]
"""Paths, their statuses unless those cannot be relied on, and the digest of all the content."""

_TICK = 11_000_000  # in nanoseconds: the clock that dates files moves at least so often
_COARSE_UNIT, _COARSE_TICK = 10_000_000, 2_000_000_000  # FAT, and read-only images, whose dates may be made up


class ChangedError(Exception):
    """A file is not what it was."""


def statuses(paths: Sequence[str], folder: int | None = None) -> list[Status]:
    return [status(os.stat(path, dir_fd=folder)) for path in paths]


def status(found: os.stat_result) -> Status:
    return found.st_ctime_ns, found.st_mtime_ns, found.st_size, found.st_ino


def await_tick() -> int:
    """Waits for the file clock to tick, so that later changes get later dates, and gives the time."""
    time.sleep(_TICK / 1e9)
    return time.time_ns()


def may_have_changed(found: list[Status], since: int) -> bool:
    """Whether a file may have changed since then. Future dates do not count: a board's clock may be unset."""
    now = time.time_ns()
    recent = [changed for changed, _, _, _ in found if since - _COARSE_TICK <= changed <= now]
    return any(changed >= since - _TICK or changed % _COARSE_UNIT == 0 for changed in recent)


def make_stamp(paths: Sequence[str], folder: int | None = None) -> Stamp:
    import hashlib

    began, before, digest = time.time_ns(), statuses(paths, folder), hashlib.sha256()
    for path in paths:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise ChangedError(f"{path} is not a regular file")
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if statuses(paths, folder) != before:
        raise ChangedError(f"one of {paths[0]} and the files with it is being written")
    is_telling = not may_have_changed(before, began) and all(changed % _COARSE_UNIT for changed, _, _, _ in before)
    return paths, before if is_telling else None, digest.digest()


def confirm(stamp: Stamp, folder: int | None = None) -> Stamp:
    """Raises ChangedError if the content differs. Else gives the stamp, with new statuses if need be."""
    paths, known, digest = stamp
    if (found := statuses(paths, folder)) == known:
        return stamp
    is_resized = known is not None and any(new[2] != old[2] for new, old in zip(found, known, strict=True))
    if is_resized or (renewed := make_stamp(paths, folder))[2] != digest:
        raise ChangedError(f"{paths[0]}, or a file that goes with it, has changed")
    return renewed
