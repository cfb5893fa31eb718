"""Each built-in backend has a module for a family of layers, which is imported when one of them is first met."""

from __future__ import annotations

import importlib


def import_family(package: str, family: str) -> None:
    """Imports a backend's module for a family, if it has one."""
    module = f"{package}.{family}"
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
