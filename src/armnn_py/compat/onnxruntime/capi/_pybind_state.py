"""Another name for the extension module."""

from armnn_py.compat.onnxruntime.capi.onnxruntime_pybind11_state import __getattr__  # noqa: F401
from armnn_py.compat.onnxruntime.errors import *  # noqa: F403
