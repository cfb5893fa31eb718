"""Building one layer and running it on CpuRef, with no optimizer in between."""

from typing import NamedTuple

import numpy as np

from armnn_py.backends.reference import CpuRef
from armnn_py.graph import Network, Quantization, TensorInfo


class Quantized(NamedTuple):
    """Stored values with their quantisation, as an operand."""

    values: np.ndarray
    quantization: Quantization


def quantized(values, dtype, scale, zero_point=0, axis=None):
    return Quantized(np.array(values, dtype), Quantization(scale, zero_point, axis))


def quantized_type(dtype, scale, zero_point=0):
    return TensorInfo(None, dtype, Quantization(scale, zero_point))


def floats(values):
    return np.array(values, np.float32)


def counting(*shape, dtype=np.float32):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def build_layer(descriptor, *operands, output=None):
    network = Network()
    slots = [network.add_constant(*each) if isinstance(each, Quantized) else each for each in operands]
    network.add(descriptor, *slots, output_info=output, name="under test")
    return network.newest


def run_layer(descriptor, *operands, output=None):
    """The layer's result, or a list of several, having checked each against the shape rule."""
    layer = build_layer(descriptor, *operands, output=output)
    results = CpuRef().create_workload(layer)([slot.value for slot in layer.inputs])
    for result, slot in zip(results, layer.outputs, strict=True):
        assert result.dtype == slot.info.dtype
        assert all(expected in (size, -1) for size, expected in zip(result.shape, slot.shape, strict=True))
    return results[0] if len(results) == 1 else results


def refusal(descriptor, *operands, output=None):
    return CpuRef().refusal(build_layer(descriptor, *operands, output=output))
