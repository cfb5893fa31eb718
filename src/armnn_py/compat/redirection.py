"""Answers the imports of other runtimes with our own modules. Every process under `install` starts with this."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import NoReturn

VERSIONS = {"onnxruntime": "1.32.0", "ai_edge_litert": "2.4.1", "tflite_runtime": "2.14.0"}
"""The packages that we stand in for, and the releases whose interfaces we follow."""

_INNER = (
    "",
    ".capi",
    ".capi._pybind_state",
    ".capi.onnxruntime_pybind11_state",
    ".capi.onnxruntime_inference_collection",
)
_HOMES = {f"onnxruntime{inner}": f"armnn_py.compat.onnxruntime{inner}" for inner in _INNER}
_HOMES |= {f"{package}.interpreter": "armnn_py.compat.litert" for package in ("ai_edge_litert", "tflite_runtime")}


class Redirection:
    """A finder and loader for `sys.meta_path`. LiteRT's other modules stay its own, where it is installed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in _HOMES or (name in VERSIONS and PathFinder.find_spec(name) is None):
            return ModuleSpec(name, self, is_package=name in VERSIONS)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        """The import system's own blank module will do."""

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in _HOMES:
            sys.modules[module.__name__] = import_module(_HOMES[module.__name__])
        else:
            vars(module)["__version__"] = VERSIONS[module.__name__]

    def find_distributions(self, context: object = None) -> list[object]:
        """For programs that ask `importlib.metadata` whether a runtime is installed. Listings do not show ours."""
        name = (getattr(context, "name", None) or "").lower().replace("-", "_")
        if name not in VERSIONS:
            return []
        from importlib.metadata import Distribution

        class StandIn(Distribution):
            def read_text(self, filename: str) -> str | None:
                return (
                    f"Metadata-Version: 2.1\nName: {name}\nVersion: {VERSIONS[name]}\n"
                    if filename == "METADATA"
                    else None
                )

            def locate_file(self, path: object) -> NoReturn:
                raise FileNotFoundError(f"armnn-py stands in for {name}, and has none of its files")

        return [StandIn()]


def redirect_imports() -> None:
    """Later imports give our modules. Code that has imported the real ones already keeps those."""
    if any(isinstance(finder, Redirection) for finder in sys.meta_path):
        return
    sys.meta_path.insert(0, Redirection())
    for name in [name for name in sys.modules if name in _HOMES or name.startswith("onnxruntime.")]:
        del sys.modules[name]
        package, _, member = name.rpartition(".")
        if package in sys.modules:
            vars(sys.modules[package]).pop(member, None)
