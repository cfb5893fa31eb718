"""Keeping Python's cycle collector from slowing the building of graphs."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

_is_paused = False
_oldest_generation = 0  # that holds anything made during the pause


@contextmanager
def collect_once_afterwards() -> Iterator[None]:
    """Pauses the cycle collector, which would scan the growing graph and the whole heap again and again.

    All that is made meanwhile stays in the youngest generation, so one small collection at the end frees the discarded
    layers and their weights.
    """
    global _is_paused, _oldest_generation
    if not gc.isenabled():
        yield
        return
    try:
        _is_paused, _oldest_generation = True, 0
        gc.disable()
        yield
        gc.collect(_oldest_generation)
    finally:
        _resume()


def collect_early() -> None:
    """Frees what has been discarded so far in the pause."""
    global _oldest_generation
    gc.collect(0)
    _oldest_generation = 1


def _resume() -> None:
    global _is_paused
    if _is_paused:
        _is_paused = False
        gc.enable()


os.register_at_fork(after_in_child=_resume)
