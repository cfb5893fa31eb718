"""The entries in a folder: listing them, and removing them. No other file in it is touched."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Final, NamedTuple

from armnn_py.cache.entry import INDEX_SUFFIX, MAGIC, PREFIX, UntrustedError, open_trusted
from armnn_py.cache.stamps import ChangedError

DRAFT_SUFFIX: Final = ".draft"
WEIGHTS_SUFFIX: Final = ".weights"
MOST_ENTRIES = 256

_FORGOTTEN_AFTER: Final = 30 * 24 * 3600  # seconds
_LONGEST_LABEL: Final = 4096
_FILE_NAME: Final = re.compile(
    rf"({PREFIX}[0-9a-f]{{8}})(\{INDEX_SUFFIX}|\{DRAFT_SUFFIX}|-[0-9a-f]{{16}}\{WEIGHTS_SUFFIX})"
)


class Listed(NamedTuple):
    name: str
    files: list[str]
    size: int
    used: float
    """When it was last written or, where the file system notes that, read."""


def list_entries(folder: int) -> list[Listed]:
    """The latest first."""
    found: dict[str, dict[str, os.stat_result]] = {}
    for name, file in _files(folder):
        with suppress(FileNotFoundError):
            status = os.lstat(file, dir_fd=folder)
            found.setdefault(name, {})[file] = status
    entries = []
    for name, files in found.items():
        used = max(max(each.st_atime, each.st_mtime) for each in files.values())
        entries.append(Listed(name, list(files), sum(each.st_size for each in files.values()), used))
    return sorted(entries, key=lambda each: -each.used)


def _files(folder: int) -> Iterator[tuple[str, str]]:
    """The cache's files, each after the name of its entry. GpuAcc's kernels count as one entry."""
    for name in os.listdir(folder):
        if match := _FILE_NAME.fullmatch(name):
            yield match[1], name
        elif name == _kernels_name():
            for _, _, files, _ in os.fwalk(name, dir_fd=folder):
                yield from ((name, f"{name}/{file}") for file in files if file.endswith(".bin"))
                break


def _kernels_name() -> str:
    return f"opencl-{os.geteuid()}"


def describe_entry(entry: Listed, folder: int) -> str:
    """The model that it was made from, or why it is not used."""
    if entry.name == _kernels_name():
        return "(GpuAcc's kernels)"
    try:
        with open_trusted(entry.name + INDEX_SUFFIX, folder) as file:
            head = file.read(len(MAGIC) + 4 + _LONGEST_LABEL)
    except FileNotFoundError:
        return "(unfinished)"
    except (OSError, ChangedError, UntrustedError) as error:
        return f"(ignored: {error})"
    return os.fsdecode(head[len(MAGIC) + 4 :].partition(b"\0")[0]) if head.startswith(MAGIC) else "(damaged)"


def remove(names: Iterable[str], folder: int) -> None:
    """Safe while in use: a process that has a file mapped keeps it."""
    for name in names:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)


def remove_forgotten(folder: int) -> None:
    """Removes old entries, since nothing replaces that of a model which is gone."""
    for rank, entry in enumerate(list_entries(folder)):
        if rank >= MOST_ENTRIES or entry.used < time.time() - _FORGOTTEN_AFTER:
            remove(entry.files, folder)
