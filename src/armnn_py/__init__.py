"""An inference runtime for .tflite, .onnx and .armnn models. Start with `load`."""

import importlib
from typing import TYPE_CHECKING

from armnn_py import layers
from armnn_py.backends.base import Backend, CompiledWorkload, OptimizationViews, StepProfile, SubstitutionPair
from armnn_py.backends.registry import available_backends, get_backend, register_backend
from armnn_py.errors import (
    ArmnnError,
    InvalidArgumentError,
    LayerValidationError,
    OutOfMemoryError,
    ParseError,
    UnsupportedError,
)
from armnn_py.graph import (
    ConstantDescriptor,
    Descriptor,
    InputDescriptor,
    InputSlot,
    Layer,
    Network,
    OutputDescriptor,
    OutputSlot,
    PreCompiledDescriptor,
    Quantization,
    Strategy,
    TensorInfo,
)
from armnn_py.graph.subgraph import SubgraphView
from armnn_py.layers import *  # noqa: F403 (every descriptor, and the enums of their fields)
from armnn_py.layers.window import Window
from armnn_py.limits import limits
from armnn_py.optimizer.report import Fallback, OptimizedNetwork, PassProfile
from armnn_py.options import BackendOptions, OptimizerOptions, ShapeInferenceMethod

# The readers, the passes and the runtime are most of the import time, so they wait for their first use.
if TYPE_CHECKING:
    from armnn_py.export import write_network
    from armnn_py.export.edges import with_quantized_io
    from armnn_py.formats import read_network
    from armnn_py.graph.dot import to_dot
    from armnn_py.optimizer.pipeline import optimize
    from armnn_py.runtime.arguments import Binding
    from armnn_py.runtime.model import Model, load
else:
    _HOMES = {
        "Binding": "runtime.arguments",
        "Model": "runtime.model",
        "load": "runtime.model",
        "optimize": "optimizer.pipeline",
        "read_network": "formats",
        "to_dot": "graph.dot",
        "with_quantized_io": "export.edges",
        "write_network": "export",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'armnn_py' has no attribute {name!r}")
        return globals().setdefault(name, getattr(importlib.import_module(f"armnn_py.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return sorted([*__all__, "__version__"])


__version__ = "0.1.0"

__all__ = [
    "ArmnnError",
    "Backend",
    "BackendOptions",
    "Binding",
    "CompiledWorkload",
    "ConstantDescriptor",
    "Descriptor",
    "Fallback",
    "InputDescriptor",
    "InputSlot",
    "InvalidArgumentError",
    "Layer",
    "LayerValidationError",
    "Model",
    "Network",
    "OptimizationViews",
    "OptimizedNetwork",
    "OptimizerOptions",
    "OutOfMemoryError",
    "OutputDescriptor",
    "OutputSlot",
    "ParseError",
    "PassProfile",
    "PreCompiledDescriptor",
    "Quantization",
    "ShapeInferenceMethod",
    "StepProfile",
    "Strategy",
    "SubgraphView",
    "SubstitutionPair",
    "TensorInfo",
    "UnsupportedError",
    "Window",
    "available_backends",
    "get_backend",
    "limits",
    "load",
    "optimize",
    "read_network",
    "register_backend",
    "to_dot",
    "with_quantized_io",
    "write_network",
]
__all__ += layers.__all__
