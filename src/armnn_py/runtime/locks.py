"""A lock that a forked child never finds held."""

from __future__ import annotations

import os
import threading
import weakref


class ForkSafeLock:
    """Use as `with lock.current:`. The thread that held it at a fork does not exist in the child."""

    def __init__(self) -> None:
        self.current = threading.RLock()
        _locks.add(weakref.ref(self, _locks.discard))  # not a WeakSet, whose Python callback could swallow Ctrl-C

    def __reduce__(self) -> tuple[type[ForkSafeLock], tuple[()]]:
        return ForkSafeLock, ()


def _renew_locks() -> None:
    for lock in filter(None, [weak() for weak in tuple(_locks)]):
        lock.current = threading.RLock()


_locks: set[weakref.ref[ForkSafeLock]] = set()
os.register_at_fork(after_in_child=_renew_locks)
