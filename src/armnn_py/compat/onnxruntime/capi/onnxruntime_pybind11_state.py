"""The names of ONNX Runtime's extension module."""

from importlib import import_module

from armnn_py.compat.onnxruntime.errors import *  # noqa: F403


def __getattr__(name: str) -> object:
    """The package itself has all but the exceptions."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(import_module("armnn_py.compat.onnxruntime"), name)
