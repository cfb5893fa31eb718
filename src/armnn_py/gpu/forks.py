"""An OpenCL driver does not survive `fork`: its threads are gone, and its locks may be held for ever.

So a child makes no call to a driver that its parent has used, not even to free what it inherited.
"""

from __future__ import annotations

import ctypes
import os
import weakref

REASON = (
    "OpenCL was in use before this process was forked, and does not survive that; "
    'start processes with "spawn" or "forkserver", or use GpuAcc only after the fork'
)

_user: int | None = None  # the process that first used the driver
_owners: set[weakref.ref[DriverOwner]] = set()


class DriverOwner:
    """The base of whatever holds objects of the driver. In a forked child it is never freed."""

    def __init__(self) -> None:
        _owners.add(weakref.ref(self, _owners.discard))  # not a WeakSet, whose Python callback could swallow Ctrl-C


def note_use_of_the_driver() -> None:
    global _user
    _user = _user or os.getpid()


def has_lost_the_driver() -> bool:
    return _user is not None and _user != os.getpid()


def keep_for_ever(value: object) -> None:
    """Leaks a reference. One in a list would not do, as the interpreter frees those when it exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _keep_all_owners() -> None:
    for owner in tuple(_owners):
        keep_for_ever(owner())


os.register_at_fork(after_in_child=_keep_all_owners)
