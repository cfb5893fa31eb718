"""Descriptors and their shape rules, one module per family. The names are those of `catalog`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from armnn_py.layers.catalog import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        catalog = import_module("armnn_py.layers.catalog")
        globals().update({each: getattr(catalog, each) for each in ("__all__", *catalog.__all__)})
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")
