"""Writing a file so that it appears whole or not at all."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces a file only once the new one is on disk. Links to it, its permissions and its owner are kept."""
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):  # a pipe or a device cannot be replaced, and a folder refuses
        path.write_bytes(data)
        return
    destination = path.resolve()
    temporary = destination.with_name(f".armnn-py-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            if old:
                _copy_access(old, file.fileno())  # first, so that private data is never open to others
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    """Each step may be refused alone: only root gives a file away, but any member may keep its group."""
    with suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    with suppress(OSError):
        os.fchown(descriptor, old.st_uid, -1)
