"""Which layers the backend takes, and how each becomes launches. A module for each family has both."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.fusion import ARITHMETIC, UNARY
from armnn_py.gpu.lowering import convolution, elementwise, matmul, movement, pooling, reduction, resize
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.sources import MAX_RANK

if TYPE_CHECKING:
    from armnn_py.gpu.device import Device

_MAX_ELEMENTS = 2**30  # kernels count in 32 bits, and may go a little past the end

_FAMILIES: list[tuple[tuple[type, ...], Callable[[AnyLayer], str | None], Callable[[Planner, AnyLayer], None]]] = [
    ((ann.Convolution2dDescriptor, ann.TransposeConvolution2dDescriptor), convolution.refusal, convolution.dense),
    ((ann.DepthwiseConvolution2dDescriptor,), convolution.refusal, convolution.depthwise),
    ((ann.FullyConnectedDescriptor,), matmul.fully_connected_refusal, matmul.fully_connected),
    ((ann.BatchMatMulDescriptor,), matmul.batch_refusal, matmul.batch),
    ((ann.Pooling2dDescriptor,), pooling.refusal, pooling.pool),
    (UNARY, elementwise.function_refusal, elementwise.unary),
    ((*ARITHMETIC, ann.PreluDescriptor), elementwise.function_refusal, elementwise.binary),
    ((ann.QuantizeDescriptor,), elementwise.quantize_refusal, elementwise.change_type),
    ((ann.DequantizeDescriptor,), elementwise.refusal, elementwise.change_type),
    ((ann.ConvertFp16ToFp32Descriptor, ann.ConvertFp32ToFp16Descriptor), elementwise.refusal, elementwise.change_type),
    ((ann.CastDescriptor,), elementwise.cast_refusal, elementwise.cast),
    ((ann.SoftmaxDescriptor, ann.LogSoftmaxDescriptor), elementwise.refusal, reduction.softmax),
    ((ann.MeanDescriptor, ann.ReduceDescriptor), reduction.refusal, reduction.reduce),
    ((ann.ResizeDescriptor,), resize.refusal, resize.resize),
    ((ann.ReshapeDescriptor,), movement.copy_refusal, movement.reshape),
    ((ann.TransposeDescriptor, ann.PermuteDescriptor), movement.copy_refusal, movement.transpose),
    ((ann.SliceDescriptor, ann.StridedSliceDescriptor), movement.copy_refusal, movement.take_parts),
    ((ann.SplitterDescriptor,), movement.refusal, movement.split),
    ((ann.ConcatDescriptor,), movement.refusal, movement.concat),
    ((ann.StackDescriptor,), movement.refusal, movement.stack),
    ((ann.PadDescriptor,), movement.refusal, movement.pad),
]
_REFUSALS = {kind: refusal for kinds, refusal, _ in _FAMILIES for kind in kinds}
_LOWERINGS = {kind: lowering for kinds, _, lowering in _FAMILIES for kind in kinds}


def refusal(layer: AnyLayer, device: Device) -> str | None:
    if type(layer.descriptor) not in _REFUSALS:
        return f"there is no kernel for {layer.type} layers"
    for info in (slot.info for slot in (*layer.inputs, *layer.outputs)):
        if info.size <= 0:
            return f"a tensor of {info} is empty or of unknown size"
        if info.rank > MAX_RANK:
            return f"a tensor has more than {MAX_RANK} dimensions"
        if info.size > _MAX_ELEMENTS or info.nbytes > device.largest_tensor_bytes:
            return f"a tensor of {info} is too large for the device"
    return _REFUSALS[type(layer.descriptor)](layer)


def lower(planner: Planner, layer: AnyLayer) -> None:
    _LOWERINGS[type(layer.descriptor)](planner, layer)
