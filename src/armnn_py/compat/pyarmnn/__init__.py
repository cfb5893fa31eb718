"""A drop-in for PyArmNN 20.08 to 23.x, over armnn_py's public API. `import pyarmnn` gives the same names."""

from armnn_py.compat.pyarmnn.constants import CONSTANTS
from armnn_py.compat.pyarmnn.descriptors import DESCRIPTORS
from armnn_py.compat.pyarmnn.fields import PermutationVector
from armnn_py.compat.pyarmnn.layers import IConnectableLayer, IInputSlot, IOutputSlot
from armnn_py.compat.pyarmnn.lstm_params import LstmInputParams, QuantizedLstmInputParams
from armnn_py.compat.pyarmnn.network import INetwork
from armnn_py.compat.pyarmnn.optimizer import IDeviceSpec, IOptimizedNetwork, Optimize
from armnn_py.compat.pyarmnn.options import (
    BackendId,
    BackendOption,
    BackendOptions,
    CreationOptions,
    INetworkProperties,
    OptimizerOptions,
)
from armnn_py.compat.pyarmnn.parsers import IDeserializer, IOnnxParser, ITfLiteParser, TfLiteParserOptions
from armnn_py.compat.pyarmnn.profiler import IProfiler, ProfilerData, get_profiling_data
from armnn_py.compat.pyarmnn.quantization import dequantize, quantize
from armnn_py.compat.pyarmnn.runtime import IRuntime
from armnn_py.compat.pyarmnn.tensor_info import TensorInfo, TensorShape
from armnn_py.compat.pyarmnn.tensors import (
    ConstTensor,
    Tensor,
    make_input_tensors,
    make_output_tensors,
    workload_tensors_to_ndarray,
)
from armnn_py.compat.pyarmnn.version import ARMNN_VERSION, GetMajorVersion, GetMinorVersion, GetVersion
from armnn_py.compat.pyarmnn.views import ConcatDescriptor, CreateDescriptorForConcatenation, SplitterDescriptor

__version__ = __arm_ml_version__ = ARMNN_VERSION

__all__ = [
    "ARMNN_VERSION",
    "BackendId",
    "BackendOption",
    "BackendOptions",
    "ConcatDescriptor",
    "ConstTensor",
    "CreateDescriptorForConcatenation",
    "CreationOptions",
    "GetMajorVersion",
    "GetMinorVersion",
    "GetVersion",
    "IConnectableLayer",
    "IDeserializer",
    "IDeviceSpec",
    "IInputSlot",
    "INetwork",
    "INetworkProperties",
    "IOnnxParser",
    "IOptimizedNetwork",
    "IOutputSlot",
    "IProfiler",
    "IRuntime",
    "ITfLiteParser",
    "LstmInputParams",
    "Optimize",
    "OptimizerOptions",
    "PermutationVector",
    "ProfilerData",
    "QuantizedLstmInputParams",
    "SplitterDescriptor",
    "Tensor",
    "TensorInfo",
    "TensorShape",
    "TfLiteParserOptions",
    "__arm_ml_version__",
    "__version__",
    "dequantize",
    "get_profiling_data",
    "make_input_tensors",
    "make_output_tensors",
    "quantize",
    "workload_tensors_to_ndarray",
]

# The constants and the other descriptors come from tables.
globals().update(CONSTANTS | DESCRIPTORS)
__all__ += [*CONSTANTS, *DESCRIPTORS]
