"""ONNX Runtime's Python interface. A program for `onnxruntime` changes only its import, or not even that."""

from __future__ import annotations

import armnn_py
from armnn_py.compat.onnxruntime import capi, errors
from armnn_py.compat.onnxruntime.description import ModelMetadata, NodeArg
from armnn_py.compat.onnxruntime.options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from armnn_py.compat.onnxruntime.session import PROVIDER, InferenceSession
from armnn_py.compat.onnxruntime.values import IOBinding, OrtValue
from armnn_py.compat.redirection import VERSIONS

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]
__version__ = VERSIONS["onnxruntime"]


def get_available_providers() -> list[str]:
    return [PROVIDER]


def get_device() -> str:
    return "CPU"


def get_version_string() -> str:
    return __version__


def get_build_info() -> str:
    return f"armnn-py {armnn_py.__version__}, with the interface of ONNX Runtime {__version__}"


def set_seed(seed: int) -> None:
    raise errors.NotImplemented("armnn-py's random operators cannot be seeded")


def _without_effect(*arguments: object, **options: object) -> None:
    """There are no logs, no telemetry and no libraries to load."""


get_all_providers = get_available_providers
disable_telemetry_events = enable_telemetry_events = preload_dlls = _without_effect
set_default_logger_severity = set_default_logger_verbosity = _without_effect
