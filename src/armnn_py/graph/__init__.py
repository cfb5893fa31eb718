"""Tensors, layers, networks and the means to walk and rewrite them."""

from typing import TYPE_CHECKING

from armnn_py.lazy import lazy_names

if TYPE_CHECKING:
    from armnn_py.graph.descriptor import (
        ConstantDescriptor,
        Descriptor,
        InputDescriptor,
        OutputDescriptor,
        PreCompiledDescriptor,
        Workload,
    )
    from armnn_py.graph.layer import AnyLayer, InputSlot, Layer, OutputSlot
    from armnn_py.graph.network import Network
    from armnn_py.graph.strategy import Strategy
    from armnn_py.graph.tensor import OPEN, Array, Quantization, Shape, TensorInfo
else:
    __getattr__ = lazy_names(
        __name__,
        {
            "tensor": "OPEN Array Quantization Shape TensorInfo",
            "descriptor": "Descriptor Workload ConstantDescriptor InputDescriptor OutputDescriptor "
            "PreCompiledDescriptor",
            "layer": "AnyLayer InputSlot Layer OutputSlot",
            "network": "Network",
            "strategy": "Strategy",
        },
    )

__all__ = [
    "OPEN",
    "AnyLayer",
    "Array",
    "ConstantDescriptor",
    "Descriptor",
    "InputDescriptor",
    "InputSlot",
    "Layer",
    "Network",
    "OutputDescriptor",
    "OutputSlot",
    "PreCompiledDescriptor",
    "Quantization",
    "Shape",
    "Strategy",
    "TensorInfo",
    "Workload",
]
