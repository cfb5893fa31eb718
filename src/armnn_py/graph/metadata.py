"""Entries of a network's metadata that are read from the file's bytes only if somebody asks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


class Unread(NamedTuple):
    """Stands for an entry. `read` must pickle, and gives something empty if the file turns out to lack the entry."""

    read: Callable[[], Any]


def read_entries(metadata: dict[str, Any]) -> dict[str, Any]:
    """Makes the dict a plain one, in place."""
    for key, entry in list(metadata.items()):
        if isinstance(entry, Unread):
            if value := entry.read():
                metadata[key] = value
            else:
                metadata.pop(key, None)
    return metadata
