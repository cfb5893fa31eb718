"""What stands in for Arm NN's delegate to LiteRT."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any, NamedTuple

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.backends.registry import present_backends
from armnn_py.errors import InvalidArgumentError
from armnn_py.options import BackendOptions, OptimizerOptions


class Delegate(NamedTuple):
    """The settings that a program gave Arm NN's delegate."""

    backends: tuple[str, ...]
    options: OptimizerOptions
    threads: int | None


class _AbsentDelegateError(InvalidArgumentError, OSError):
    """LiteRT raises OSError for a library that is missing and ValueError for one that fails; programs catch either."""


def load_delegate(library: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> Delegate:
    """Stands in for Arm NN's delegate, and loads nothing. It refuses any other library.

    It honours `backends`, `reduce-fp32-to-fp16`, `enable-fast-math`, `number-of-threads`, `save-cached-network` and
    `cached-network-filepath`. The other options tune Arm NN's own kernels or logs.
    """
    if "armnn" not in PurePath(library).name.lower():
        raise _AbsentDelegateError(f"armnn-py cannot use the delegate {os.fspath(library)!r}: leave it out")
    settings = {name: str(value).strip() for name, value in (options or {}).items()}
    enabled = {name for name, value in settings.items() if value.lower() in ("1", "true")}
    threads = settings.get("number-of-threads", "0")
    if not threads.isdecimal():
        raise InvalidArgumentError(f"number-of-threads must be a whole number, not {threads!r}")
    backends = _backends(settings.get("backends", "").replace(",", " ").split())
    chosen: dict[str, Any] = {"FastMathEnabled": True} if "enable-fast-math" in enabled else {}
    if path := settings.get("cached-network-filepath"):
        chosen |= {"CachedNetworkFilePath": path, "SaveCachedNetwork": "save-cached-network" in enabled}
    model_options = [BackendOptions("CpuAcc", chosen)] if chosen else []
    return Delegate(
        backends,
        OptimizerOptions(reduce_fp32_to_fp16="reduce-fp32-to-fp16" in enabled, model_options=model_options),
        int(threads) or None,
    )


def _backends(listed: list[str]) -> tuple[str, ...]:
    """CpuAcc takes what the listed backends decline, as LiteRT's own kernels did, unless CpuRef is listed first."""
    if listed[:1] == ["CpuRef"]:
        return ("CpuRef",)
    preferred = present_backends(name for name in listed if name != "CpuRef")
    return tuple(dict.fromkeys([*preferred, *DEFAULT_BACKENDS]))
