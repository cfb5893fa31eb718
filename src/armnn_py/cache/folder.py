"""The entries in a folder: listing them, and removing them. No other file in it is touched."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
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
    for match in filter(None, map(_FILE_NAME.fullmatch, os.listdir(folder))):
        with suppress(FileNotFoundError):
            status = os.lstat(match[0], dir_fd=folder)
            found.setdefault(match[1], {})[match[0]] = status
    entries = [
        Listed(
            name,
            [*files],
            sum(e.st_size for e in files.values()),
            max(max(e.st_atime, e.st_mtime) for e in files.values()),
        )
        for name, files in found.items()
    ]
    return sorted(entries, key=lambda each: -each.used)


def describe_entry(entry: Listed, folder: int) -> str:
    """The model that it was made from, or why it is not used."""
    try:
        with open_trusted(entry.name + INDEX_SUFFIX, folder) as file:
            head = file.read(len(MAGIC) + 4 + _LONGEST_LABEL)
    except FileNotFoundError:
        return "(unfinished)"
    except (OSError, ChangedError, UntrustedError) as error:
        return f"(ignored: {error})"
    return os.fsdecode(head[len(MAGIC) + 4 :].partition(b"\0")[0]) if head.startswith(MAGIC) else "(damaged)"


def remove(names: Iterable[str], folder: int) -> None:
    """A process that has a file mapped keeps it."""
    for name in names:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)


def remove_forgotten(folder: int) -> None:
    """Entries of models that are gone, or came as bytes, have no newer entry to replace them."""
    for rank, entry in enumerate(list_entries(folder)):
        if rank >= MOST_ENTRIES or entry.used < time.time() - _FORGOTTEN_AFTER:
            remove(entry.files, folder)
