"""An inference runtime for .tflite, .onnx and .armnn models. Start with `load`."""

from importlib import import_module
from typing import TYPE_CHECKING

from armnn_py.lazy import lazy_names
from armnn_py.limits import limits as limits  # at once, or its module would take the name

__version__ = "0.1.0"

# Each name is imported when it is first used.
_HOMES = {
    "runtime.model": "load Model",
    "runtime.arguments": "Binding",
    "errors": "ArmnnError InvalidArgumentError LayerValidationError OutOfMemoryError ParseError UnsupportedError",
    "formats": "read_network",
    "export": "write_network",
    "export.edges": "with_quantized_io",
    "quantizer": "quantize",
    "graph": "Network Layer InputSlot OutputSlot TensorInfo Quantization Strategy Descriptor ConstantDescriptor "
    "InputDescriptor OutputDescriptor PreCompiledDescriptor",
    "graph.dot": "to_dot",
    "graph.subgraph": "SubgraphView",
    "layers.window": "Window",
    "options": "BackendOptions OptimizerOptions ShapeInferenceMethod",
    "optimizer.pipeline": "optimize",
    "optimizer.report": "OptimizedNetwork PassProfile",
    "backends.base": "Backend CompiledWorkload Fallback OptimizationViews StepProfile SubstitutionPair",
    "backends.registry": "available_backends get_backend register_backend",
}

if TYPE_CHECKING:
    from armnn_py.backends.base import Backend as Backend
    from armnn_py.backends.base import CompiledWorkload as CompiledWorkload
    from armnn_py.backends.base import Fallback as Fallback
    from armnn_py.backends.base import OptimizationViews as OptimizationViews
    from armnn_py.backends.base import StepProfile as StepProfile
    from armnn_py.backends.base import SubstitutionPair as SubstitutionPair
    from armnn_py.backends.registry import available_backends as available_backends
    from armnn_py.backends.registry import get_backend as get_backend
    from armnn_py.backends.registry import register_backend as register_backend
    from armnn_py.errors import ArmnnError as ArmnnError
    from armnn_py.errors import InvalidArgumentError as InvalidArgumentError
    from armnn_py.errors import LayerValidationError as LayerValidationError
    from armnn_py.errors import OutOfMemoryError as OutOfMemoryError
    from armnn_py.errors import ParseError as ParseError
    from armnn_py.errors import UnsupportedError as UnsupportedError
    from armnn_py.export import write_network as write_network
    from armnn_py.export.edges import with_quantized_io as with_quantized_io
    from armnn_py.formats import read_network as read_network
    from armnn_py.graph import ConstantDescriptor as ConstantDescriptor
    from armnn_py.graph import Descriptor as Descriptor
    from armnn_py.graph import InputDescriptor as InputDescriptor
    from armnn_py.graph import InputSlot as InputSlot
    from armnn_py.graph import Layer as Layer
    from armnn_py.graph import Network as Network
    from armnn_py.graph import OutputDescriptor as OutputDescriptor
    from armnn_py.graph import OutputSlot as OutputSlot
    from armnn_py.graph import PreCompiledDescriptor as PreCompiledDescriptor
    from armnn_py.graph import Quantization as Quantization
    from armnn_py.graph import Strategy as Strategy
    from armnn_py.graph import TensorInfo as TensorInfo
    from armnn_py.graph.dot import to_dot as to_dot
    from armnn_py.graph.subgraph import SubgraphView as SubgraphView
    from armnn_py.layers.catalog import *  # noqa: F403 (every descriptor, and the enums of their fields)
    from armnn_py.layers.window import Window as Window
    from armnn_py.optimizer.pipeline import optimize as optimize
    from armnn_py.optimizer.report import OptimizedNetwork as OptimizedNetwork
    from armnn_py.optimizer.report import PassProfile as PassProfile
    from armnn_py.options import BackendOptions as BackendOptions
    from armnn_py.options import OptimizerOptions as OptimizerOptions
    from armnn_py.options import ShapeInferenceMethod as ShapeInferenceMethod
    from armnn_py.quantizer import quantize as quantize
    from armnn_py.runtime.arguments import Binding as Binding
    from armnn_py.runtime.model import Model as Model
    from armnn_py.runtime.model import load as load
else:
    _fetch = lazy_names(__name__, _HOMES)

    def __getattr__(name: str) -> object:
        if name == "__all__":
            return ["limits", *" ".join(_HOMES.values()).split(), *import_module("armnn_py.layers").__all__]
        try:
            return _fetch(name)
        except AttributeError:
            if name in ("layers", "compat"):
                return import_module(f"armnn_py.{name}")
            if not name[:1].isupper() or name not in (layers := import_module("armnn_py.layers")).__all__:
                raise
        return globals().setdefault(name, getattr(layers, name))

    def __dir__() -> list[str]:
        return sorted([*__getattr__("__all__"), "__version__"])
