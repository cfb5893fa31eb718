"""Refusing a pickled Model of another version. Every version's pickles name `blank`, so it must stay as it is."""

from __future__ import annotations

import sys
from typing import TypeVar

from armnn_py.errors import UnsupportedError

T = TypeVar("T")


def this_version() -> str:
    version: str = sys.modules["armnn_py"].__version__
    return version


def blank(kind: type[T], version: str) -> T:
    if version != this_version():
        raise refusal(f"version {version}")
    return object.__new__(kind)


def refusal(which: str) -> UnsupportedError:
    return UnsupportedError(
        f"this Model was pickled by {which} of armnn-py, and this is version {this_version()}; "
        "load the model's file again, and store networks as .armnn files"
    )
