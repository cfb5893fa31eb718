"""Eight-bit arithmetic whose scales and zero points are tensors."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import saturate
from armnn_py.graph import Array
from armnn_py.layers.integer import DynamicQuantizeDescriptor, MatMulIntegerDescriptor


@implements(DynamicQuantizeDescriptor)
def dynamic_quantize(node: Node[DynamicQuantizeDescriptor], x: Array) -> tuple[Array, Array, Array]:
    low, high = x.min(initial=0), x.max(initial=0)
    scale = (high - low) / np.float32(255) or np.float32(1)
    zero_point = saturate(np.asarray(np.rint(-low / scale)), node.outputs[2])
    return saturate(np.asarray(np.rint(x / scale) + zero_point), node.output), np.asarray(scale), zero_point


@implements(MatMulIntegerDescriptor)
def matmul_integer(node: Node[MatMulIntegerDescriptor], a: Array, b: Array, a_zero: Array, b_zero: Array) -> Array:
    # Float64 holds these sums exactly, and numpy multiplies it far faster than integers.
    sums: Array = np.subtract(a, a_zero, dtype=np.float64) @ np.subtract(b, b_zero, dtype=np.float64)
    return sums.astype(np.int64).astype(np.int32)
