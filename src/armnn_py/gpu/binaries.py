"""Compiled programs on disk. A driver runs what it is given, so only this user's own, whole files are read."""

from __future__ import annotations

import hashlib
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from armnn_py.atomic import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CacheEntry:
    """A checksum of the key and the binary, then the binary. What cannot be read or written is done without."""

    def __init__(self, folder: str, identity: Sequence[str]) -> None:
        """`identity` is all that the binary depends on."""
        self._key = hashlib.sha256(json.dumps(identity).encode()).digest()
        self._path = Path(folder, f"opencl-{os.geteuid()}", f"{self._key.hex()}.bin")

    def read(self) -> bytes | None:
        with suppress(OSError, ValueError):
            if _is_own(self._path.parent.lstat(), stat.S_IFDIR):
                # Neither through a link nor into a pipe, and the file that is checked is the one that is read.
                with os.fdopen(os.open(self._path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    if _is_own(os.fstat(file.fileno()), stat.S_IFREG):
                        checksum, binary = file.read(_CHECKSUM_BYTES), file.read()
                        return binary if checksum == self._checksum(binary) else None
        return None

    def write(self, binary: bytes) -> None:
        with suppress(OSError, ValueError):
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if binary and _is_own(self._path.parent.lstat(), stat.S_IFDIR):
                self._path.unlink(missing_ok=True)  # or the new file would take its owner, or follow its link
                write_atomically(self._path, self._checksum(binary) + binary)
                self._path.chmod(0o600)

    def _checksum(self, binary: bytes) -> bytes:
        return hashlib.sha256(self._key + binary).digest()


def _is_own(status: os.stat_result, kind: int) -> bool:
    is_open_to_others = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_IFMT(status.st_mode) == kind and status.st_uid == os.geteuid() and not is_open_to_others
