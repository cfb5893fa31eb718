"""Changes of type."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import floating, real, saturate
from armnn_py.graph import Array, Descriptor, Quantization, TensorInfo
from armnn_py.layers.conversion import (
    CastDescriptor,
    ConvertFp16ToFp32Descriptor,
    ConvertFp32ToFp16Descriptor,
    DequantizeDescriptor,
    FakeQuantizationDescriptor,
    QuantizeDescriptor,
    Rounding,
)


def _quantize_refusal(node: Node[QuantizeDescriptor]) -> str | None:
    if node.inputs[0].dtype.kind == "c":
        return "complex numbers cannot be quantised"
    return None if node.output.quantization else "its output must be declared with a quantisation"


@implements(QuantizeDescriptor, refusal=_quantize_refusal)
def quantize(node: Node[QuantizeDescriptor], x: Array) -> Array:
    half_to_even = node.descriptor.rounding is Rounding.HALF_TO_EVEN
    return node.output.quantize(real(x, node.inputs[0]), half_to_even=half_to_even)


@implements(DequantizeDescriptor, ConvertFp16ToFp32Descriptor, ConvertFp32ToFp16Descriptor, reads=real)
def same_real_values(node: Node[Descriptor], x: Array) -> Array:
    return x


@implements(CastDescriptor)
def cast(node: Node[CastDescriptor], x: Array) -> Array:
    target = node.output.dtype
    if x.dtype.kind == "c" and target.kind not in "cb":
        x = x.real
    if target.kind not in "iu":
        return x.astype(target)
    if node.descriptor.saturate and target.itemsize <= 2:
        wide = x.astype(np.float64)
        return saturate(wide + np.copysign(0.5, wide), node.output)
    if x.dtype.kind != "f":
        return x.astype(target)
    # C leaves a float that does not fit undefined. Narrow targets wrap, as they do on every CPU that we run on.
    return saturate(x, node.output if target.itemsize > 2 else node.output.with_type(np.int32)).astype(target)


@implements(FakeQuantizationDescriptor, reads=floating)
def fake_quantization(node: Node[FakeQuantizationDescriptor], x: Array) -> Array:
    low, high = np.float32(node.descriptor.min), np.float32(node.descriptor.max)
    scale = (high - low) / np.float32(255)
    codes = TensorInfo(None, np.uint8, Quantization(scale, int(-low * np.float32(255) / (high - low))))
    return codes.quantize(x).astype(np.float32)
