"""What a user can ask of the optimizer and of each backend."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from typing import Any

from armnn_py.errors import InvalidArgumentError
from armnn_py.record import Record

CACHE_OPTIONS = {"SaveCachedNetwork": bool, "CachedNetworkFilePath": str}
"""Arm NN's way to name a cache, which `load` honours for CpuAcc and GpuAcc."""


class ShapeInferenceMethod(StrEnum):
    VALIDATE_ONLY = auto()  # every tensor declares its shape
    INFER_AND_VALIDATE = auto()  # shapes that are left out are filled in


class BackendOptions:
    """Named settings for one backend, such as `BackendOptions("CpuAcc", {"NumberOfThreads": 2})`."""

    __slots__ = ("backend_id", "options")

    def __init__(self, backend_id: str, options: Mapping[str, Any]) -> None:
        if not isinstance(backend_id, str) or not isinstance(options, Mapping):
            raise InvalidArgumentError(
                f"BackendOptions takes a backend's id and a dict of options, not {backend_id!r} and {options!r}"
            )
        self.backend_id, self.options = backend_id, dict(options)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BackendOptions):
            return False
        return self.backend_id == other.backend_id and self.options == other.options

    def __hash__(self) -> int:
        return hash((self.backend_id, frozenset(self.options)))

    def __repr__(self) -> str:
        return f"BackendOptions({self.backend_id!r}, {self.options})"


class OptimizerOptions(Record):
    """Everything defaults to off or empty. `str(options)` lists every field."""

    reduce_fp32_to_fp16: bool = False
    debug: bool = False
    debug_to_file: bool | str | os.PathLike[str] = False  # True, or the folder to write to
    reduce_fp32_to_bf16: bool = False
    shape_inference_method: ShapeInferenceMethod = ShapeInferenceMethod.VALIDATE_ONLY
    allow_expanded_dims: bool = False
    import_enabled: bool = False
    export_enabled: bool = False
    model_options: Sequence[BackendOptions] = ()
    profiling_enabled: bool = False
    keep_fp32: Sequence[str] = ()  # layers that reduce_fp32_to_fp16 leaves alone

    def _assign(self, base: dict[str, Any], changes: dict[str, Any]) -> None:
        super()._assign(base, changes)
        fields = vars(self)
        for name, kind in (("model_options", BackendOptions), ("keep_fp32", str)):
            given = fields[name]
            fields[name] = tuple(given) if isinstance(given, tuple | set | frozenset) else (given,)
            if not all(isinstance(item, kind) for item in fields[name]):
                raise InvalidArgumentError(f"{name} is a sequence of {kind.__name__}, not {given!r}")
        if not isinstance(self.debug_to_file, int | str | os.PathLike):
            raise InvalidArgumentError(f"debug_to_file is True, False or a folder, not {self.debug_to_file!r}")

    @property
    def debug_folder(self) -> str | None:
        """The `folder` of the Debug layers."""
        if isinstance(self.debug_to_file, int):
            return "" if self.debug_to_file else None
        return os.fspath(self.debug_to_file) or None

    def for_backend(self, backend_id: str) -> dict[str, Any]:
        """One backend's model options, merged; a later setting wins."""
        merged: dict[str, Any] = {}
        for each in self.model_options:
            if each.backend_id == backend_id:
                merged.update(each.options)
        if self.reduce_fp32_to_bf16:
            merged["FastMathEnabled"] = True
        return merged

    def __str__(self) -> str:
        shown = {**self.fields(), "shape_inference_method": self.shape_inference_method.name}
        return "OptimizerOptions:" + "".join(f"\n  {name}: {value}" for name, value in shown.items())
