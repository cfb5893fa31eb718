"""Float layers between Dequantize and Quantize, as the 8-bit layers that they stand for."""

from __future__ import annotations

import numpy as np

from armnn_py.graph import AnyLayer, Array, Descriptor, Layer, Network, OutputSlot, Quantization, TensorInfo
from armnn_py.graph.rewrite import Replacement, Rule, is_ranked
from armnn_py.layers.blocks import ChannelShuffleDescriptor, DepthToSpaceDescriptor, SpaceToDepthDescriptor
from armnn_py.layers.conversion import DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ArithmeticBase,
    BinaryOperation,
    ElementwiseUnaryDescriptor,
    PreluDescriptor,
    clamp_bounds,
)
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor
from armnn_py.layers.movement import (
    ConcatDescriptor,
    PadDescriptor,
    PermutationBase,
    ReshapeDescriptor,
    StackDescriptor,
)
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor
from armnn_py.layers.reduction import ReduceOperation, ReductionBase
from armnn_py.layers.resize import ResizeDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.optimizer.passes.axes import reshaped_axis
from armnn_py.optimizer.passes.constants import derive, stored_constant
from armnn_py.optimizer.passes.matching import (
    filter_axis,
    is_per_axis,
    producer,
    rebuild,
    rule,
    source,
)

REARRANGING = (
    ChannelShuffleDescriptor,
    DepthToSpaceDescriptor,
    PermutationBase,
    ReshapeDescriptor,
    SpaceToDepthDescriptor,
)
_SELECTING = (GatherDescriptor, SlicingBase)
_COMPUTING = (
    ActivationDescriptor,
    BatchMatMulDescriptor,
    ConcatDescriptor,
    ElementwiseUnaryDescriptor,
    PadDescriptor,
    Pooling2dDescriptor,
    PreluDescriptor,
    ResizeDescriptor,
    SoftmaxDescriptor,
    StackDescriptor,
)
_ARITHMETIC = {BinaryOperation[name] for name in ("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "SQ_DIFF")}


@rule(QuantizeDescriptor)
def requantize(network: Network, layer: Layer[QuantizeDescriptor]) -> Replacement:
    """Dequantize and then Quantize is one step, or none."""
    if (x := _behind_dequantize(source(layer))) is None or x.info.dtype.itemsize > 2:
        return None
    return x if x.info.same_type(layer.output.info) else rebuild(network, layer, layer.descriptor, x)


@rule(QuantizeDescriptor)
def quantize_weighted_layer(network: Network, layer: Layer[QuantizeDescriptor]) -> Replacement:
    inner = _quantized_layer(layer)
    if inner is None or not isinstance(inner.descriptor, ConvolutionBase | FullyConnectedDescriptor):
        return None
    x, weights = map(_behind_dequantize, inner.inputs[:2])
    if x is None or not _is_like(x, layer.output) or weights is None or not weights.is_constant:
        return None
    given, filters, wanted = x.info.quantization, weights.info.quantization, layer.output.info.quantization
    assert given and filters and wanted  # noqa: PT018
    if weights.info.dtype.itemsize != 1 or filters.axis not in (None, filter_axis(inner.descriptor)):
        return None
    if not inner.descriptor.bias_enabled:
        return rebuild(network, layer, inner.descriptor, x, weights)
    bias = _integer_bias(network, inner.inputs[2], given.scales * filters.scales, wanted.scale)
    return rebuild(network, layer, inner.descriptor, x, weights, bias) if bias else None


@rule(QuantizeDescriptor)
def quantize_layer(network: Network, layer: Layer[QuantizeDescriptor]) -> Replacement:
    inner = _quantized_layer(layer)
    if inner is None or not _has_8_bit_form(descriptor := inner.descriptor):
        return None
    inputs = [x for slot in inner.inputs if (x := _behind_dequantize(slot)) and _is_like(x, layer.output)]
    if len(inputs) < len(inner.input_slots):
        return None
    if isinstance(descriptor, PadDescriptor):
        descriptor = descriptor.replace(pad_value=int(layer.output.info.quantize(descriptor.pad_value)))
    return rebuild(network, layer, descriptor, *inputs)


@rule(QuantizeDescriptor)
def quantize_earlier(network: Network, layer: Layer[QuantizeDescriptor]) -> Replacement:
    """Rounding keeps order, so Quantize can pass ReLUs and rearrangements to reach the layer that computes."""
    inner = _quantized_layer(layer)
    if inner is None or not (isinstance(inner.descriptor, REARRANGING) or clamp_bounds(inner.descriptor)):
        return None
    x = source(inner)
    if x.info.dtype != np.float32:
        return None
    early = network.add(layer.descriptor, x, output_info=layer.output.info.with_shape(x.shape))
    return rebuild(network, layer, inner.descriptor, early)


def dequantize_later(network: Network, layer: AnyLayer) -> Replacement:
    """Moves bytes instead of floats, and brings Dequantize nearer to a layer that can do without it."""
    real, *indices = layer.inputs
    if (x := _behind_dequantize(real)) is None:
        return None
    readers = (reader.layer.descriptor for slot in layer.outputs for reader in slot.consumers)
    is_requantized = all(isinstance(each, QuantizeDescriptor) for each in readers)
    if len(real.consumers) > 1 and not x.is_constant and not is_requantized:
        return None
    if (quantization := _carried_quantization(x, layer)) is None:
        return None
    infos = [slot.info.with_type(x.info.dtype, quantization) for slot in layer.outputs]
    moved = network.add_layer(layer.descriptor, [x, *indices], infos)
    return [network.add(DequantizeDescriptor(), slot) for slot in moved.outputs]


def _carried_quantization(x: OutputSlot, layer: AnyLayer) -> Quantization | None:
    quantization, axis = x.info.quantization, None
    if quantization is None or quantization.axis is None:
        return quantization
    if isinstance(layer.descriptor, PermutationBase):
        axis = layer.descriptor.axes.index(quantization.axis)
    elif isinstance(layer.descriptor, ReshapeDescriptor):
        axis = reshaped_axis(x.shape, layer.output.shape, quantization.axis)
    return None if axis is None else quantization.along(axis)


def _behind_dequantize(slot: OutputSlot) -> OutputSlot | None:
    layer = producer(slot, DequantizeDescriptor)
    return source(layer) if layer and source(layer).info.quantization and slot.info.dtype == np.float32 else None


def _quantized_layer(quantize: AnyLayer) -> AnyLayer | None:
    """The float layer whose result is only ever used in 8 bits."""
    real, info = source(quantize), quantize.output.info
    if real.info.dtype != np.float32 or len(real.consumers) > 1 or not is_ranked(real.layer):
        return None
    return real.layer if info.quantization and info.quantization.axis is None and info.dtype.itemsize == 1 else None


def _is_like(x: OutputSlot, output: OutputSlot) -> bool:
    return x.info.dtype == output.info.dtype and not is_per_axis(x)


def _has_8_bit_form(descriptor: Descriptor) -> bool:
    if isinstance(descriptor, ArithmeticBase):
        return descriptor.operation in _ARITHMETIC
    if isinstance(descriptor, ReductionBase):
        return descriptor.reduce_operation is not ReduceOperation.PROD
    return isinstance(descriptor, _COMPUTING)


def _integer_bias(network: Network, slot: OutputSlot, scales: Array, output_step: float) -> OutputSlot | None:
    """The bias in steps of input times weights, unless that overflows or costs a visible part of an output step."""
    stored = stored_constant(slot)
    if stored is None or not ((scales > 0) & np.isfinite(scales)).all():
        return None
    real, info = stored.read().astype(np.float64), stored.info
    if info.quantization:
        scale, zero_point = info.quantization.broadcast(real.ndim)
        real = (real - zero_point) * scale
    steps = np.rint(real.ravel() / scales)
    if not (np.abs(steps) < 2**31).all() or (np.abs(steps * scales - real.ravel()) > output_step / 2).any():
        return None
    wanted = TensorInfo(steps.shape, np.int32, Quantization(scales, 0, 0))
    if info == wanted:
        return stored
    return derive(network, stored, (info, wanted), lambda: steps.astype(np.int32), wanted.quantization)


RULES: tuple[Rule, ...] = (
    requantize,
    quantize_weighted_layer,
    quantize_layer,
    quantize_earlier,
    *(rule(kind)(dequantize_later) for kind in (*REARRANGING, *_SELECTING)),
)
