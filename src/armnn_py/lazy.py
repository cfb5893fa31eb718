"""What is fetched when it is first asked for, so that a start pays only for what it uses."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable
from importlib import import_module
from typing import Generic, TypeVar

T = TypeVar("T")

IMPORTED_AT = time.time_ns()
"""A file of the package that has changed since may belong to another build."""


def lazy_names(package: str, homes: dict[str, str]) -> Callable[[str], object]:
    """Makes a package's `__getattr__`. `homes` maps each module to its names, separated by spaces."""

    def fetch(name: str) -> object:
        for home, names in homes.items():
            if name in names.split():
                value: object = getattr(import_module(f"{package}.{home}"), name)
                setattr(sys.modules[package], name, value)
                return value
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return fetch


class Shelved(Generic[T]):
    """A part of a model that most calls do without. A cache entry unpickles it, and imports its classes, on demand.

    The values on one shelf are pickled together, and share no object with the rest of the model.
    """

    __slots__ = ("get", "shelf")

    def __init__(self, shelf: str, get: Callable[[], T]) -> None:
        self.shelf, self.get = shelf, get


def shelved(shelf: str, value: T) -> Shelved[T]:
    return Shelved(shelf, lambda: value)
