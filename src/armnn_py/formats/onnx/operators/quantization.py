"""QuantizeLinear and DequantizeLinear: labels on tensors where the parameters allow, and arithmetic where not."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from armnn_py.formats.blocks import add_dequantized, block_matrix
from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.operators.weights import stored_codes
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.graph import Quantization, TensorInfo
from armnn_py.layers.conversion import DequantizeDescriptor, QuantizeDescriptor, Rounding
from armnn_py.layers.elementwise import UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.shapes import require

_QUANTIZE, _DEQUANTIZE = QuantizeDescriptor(Rounding.HALF_TO_EVEN), DequantizeDescriptor()
_single = functools.lru_cache(maxsize=16, typed=True)(Quantization)  # a QuantizeLinear and its readers say the same


class Affine(NamedTuple):
    """A scale and a zero point as an operator gets them: single, along `axis`, or in blocks along it."""

    scale: Slot
    zero_point: Slot | None = None
    axis: int = 1
    block_size: int = 0

    def label(self, op: Builder, x: Slot) -> Quantization | None:
        """The same as a Quantization of `x`, if one can say it."""
        scale, zero_point = self.scale.value, self.zero_point.value if self.zero_point else np.zeros(1, np.int32)
        if scale is None or zero_point is None or self.block_size or scale.dtype != np.float32 or not scale.size:
            return None
        low, high = (scale.item(),) * 2 if scale.size == 1 else (scale.min(), scale.max())
        if (scale.size > 1 and scale.ndim > 1) or not 0 < low <= high < np.inf:
            return None
        if scale.size == 1 and zero_point.size > 1:
            scale = np.broadcast_to(scale.ravel(), zero_point.size)
        if scale.size == 1:
            return _single(low, zero_point.item())
        return Quantization(scale, zero_point, op.axis(x, self.axis))

    def output_info(self, op: Builder, x: Slot) -> TensorInfo | None:
        """The type of what these parameters quantise, if it can be labelled with a single scale."""
        label = self.label(op, x)
        dtype = self.zero_point.info.dtype if self.zero_point else x.info.dtype
        return TensorInfo(None, dtype, label) if label and label.axis is None else None

    def spread(self, op: Builder, parameter: Slot, x: Slot) -> Slot:
        """The scale or the zero point, shaped to broadcast against `x`."""
        if self.block_size:
            require(self.block_size > 0, "the block size must not be negative")
            blocks = op.over(op.positions(op.size(x, self.axis)), self.block_size)
            return op.add(GatherDescriptor(self.axis), parameter, blocks)
        if parameter.info.size == 1 or op.rank(parameter) != 1:
            return op.reshape(parameter, ()) if parameter.info.size == 1 else parameter
        return op.unsqueeze(parameter, range(1, op.rank(x) - op.axis(x, self.axis)))


def quantize(op: Builder, x: Slot, affine: Affine, dtype: np.dtype[np.generic] | None = None) -> Slot:
    dtype = affine.zero_point.info.dtype if affine.zero_point else np.dtype(np.uint8) if dtype is None else dtype
    require(dtype.kind in "iu", "the zero point must be an integer")
    if x.info.dtype == np.float32 and (label := affine.label(op, x)):
        codes = op.convert(_QUANTIZE, x, dtype, label)
        return codes if label.axis is None else op.labelled(codes, None)
    ratio = op.over(op.cast(x, affine.scale.info.dtype), affine.spread(op, affine.scale, x))
    steps = op.unary(UnaryOperation.ROUND, op.cast(ratio, np.float32 if dtype.itemsize < 4 else np.float64))
    if affine.zero_point:
        steps = op.plus(steps, op.cast(affine.spread(op, affine.zero_point, x), steps.info.dtype))
    bounds = np.iinfo(dtype.name)
    return op.cast(op.minimum(op.maximum(steps, bounds.min), bounds.max), dtype)


def dequantize(op: Builder, x: Slot, affine: Affine) -> Slot:
    """Gives float32."""
    require(x.info.dtype.kind in "iu", "the input must hold integers")
    if label := affine.label(op, x):
        return op.convert(_DEQUANTIZE, op.labelled(x, label), np.float32)
    steps = op.cast(x, np.float32)
    if affine.zero_point:
        steps = op.minus(steps, op.cast(affine.spread(op, affine.zero_point, x), np.float32))
    return op.times(steps, op.cast(affine.spread(op, affine.scale, x), np.float32))


def _constant_blocks(op: Builder, x: Slot, affine: Affine) -> Slot | None:
    """Constant weights in blocks, in the form that products can read without widening them."""
    scale, zero_point, axis, block_size = affine
    if not (block_size and x.info.dtype in (np.int8, np.uint8) and x.info.size and x.info.quantization is None):
        return None
    if not all(slot.is_constant for slot in (x, scale, zero_point) if slot) or scale.info.rank != x.info.rank:
        return None
    axis, offsets = op.axis(x, axis), op.values(zero_point) if zero_point else np.array(0)
    matrix = block_matrix(stored_codes(op, x), op.values(scale), offsets, axis, block_size)
    return add_dequantized(op.network, matrix, x.shape, axis, op.name)


def _outline(op: Builder) -> Sequence[TensorInfo]:
    if code := op.attributes.get("output_dtype"):
        return [op.first.info.with_type(element_type(code))]
    like = op.input(1 if op.operator.endswith("DequantizeLinear") else 2)
    return [op.first.info.with_type(like.info.dtype if like else np.uint8)]


@operator("QuantizeLinear", "com.microsoft.QuantizeLinear", outline=_outline)
def quantize_linear(
    op: Builder,
    x: Slot,
    scale: Slot,
    zero_point: Slot | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: Literal[0] = 0,
    saturate: bool = True,  # concerns only 8-bit floats
) -> Slot:
    dtype = element_type(output_dtype) if output_dtype else None
    return quantize(op, x, Affine(scale, zero_point, axis, block_size), dtype)


@operator(
    "DequantizeLinear", "com.microsoft.DequantizeLinear", outline=_outline, keeps_quantization=True, takes_nibbles=True
)
def dequantize_linear(
    op: Builder,
    x: Slot,
    scale: Slot,
    zero_point: Slot | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Slot:
    affine = Affine(scale, zero_point, axis, block_size)
    real = _constant_blocks(op, x, affine) or dequantize(op, x, affine)
    return op.cast(real, element_type(output_dtype) if output_dtype else scale.info.dtype)
