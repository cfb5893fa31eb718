"""Walks a lowered network, turns each layer into operators, and names every layer that cannot be turned."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any

from armnn_py import layers
from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.export.tosa import conversion, elementwise, images, movement, products, reduction, softmax
from armnn_py.export.tosa.values import Operand, from_unsigned, held, held_type, to_unsigned
from armnn_py.formats.refusals import refuse_layers
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import DTYPES, MAX_RANK
from armnn_py.formats.tosa.writer import serialize
from armnn_py.graph import AnyLayer, InputDescriptor, Layer, Network, OutputDescriptor, OutputSlot, TensorInfo
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.elementwise import ArithmeticBase
from armnn_py.layers.movement import PermutationBase
from armnn_py.layers.normalization import SoftmaxBase
from armnn_py.layers.reduction import ReductionBase
from armnn_py.layers.slicing import SlicingBase

# Each takes the layer and its operands. It refuses by UnsupportedError, with words to follow the layer's type.
_TRANSLATORS: dict[type, Callable[..., Tensor | Sequence[Tensor]]] = {
    layers.Convolution2dDescriptor: products.convolution,
    layers.DepthwiseConvolution2dDescriptor: products.convolution,
    layers.TransposeConvolution2dDescriptor: products.transposed_convolution,
    layers.FullyConnectedDescriptor: products.fully_connected,
    layers.BatchMatMulDescriptor: products.batch_mat_mul,
    layers.Pooling2dDescriptor: images.pool,
    layers.ResizeDescriptor: images.resize,
    layers.ActivationDescriptor: elementwise.unary,
    layers.ElementwiseUnaryDescriptor: elementwise.unary,
    layers.FloorDescriptor: elementwise.unary,
    ArithmeticBase: elementwise.arithmetic,
    layers.PreluDescriptor: elementwise.prelu,
    layers.ComparisonDescriptor: elementwise.comparison,
    layers.LogicalBinaryDescriptor: elementwise.logical,
    layers.SelectDescriptor: elementwise.select,
    layers.QuantizeDescriptor: conversion.same_real_values,
    layers.DequantizeDescriptor: conversion.same_real_values,
    layers.ConvertFp16ToFp32Descriptor: conversion.same_real_values,
    layers.ConvertFp32ToFp16Descriptor: conversion.same_real_values,
    layers.CastDescriptor: conversion.cast,
    ReductionBase: reduction.reduce,
    layers.ArgMinMaxDescriptor: reduction.arg_min_max,
    SoftmaxBase: softmax.softmax,
    layers.ReshapeDescriptor: movement.reshape,
    PermutationBase: movement.transpose,
    SlicingBase: movement.boxes,
    layers.ConcatDescriptor: movement.concat,
    layers.StackDescriptor: movement.stack,
    layers.PadDescriptor: movement.pad,
    layers.TileDescriptor: movement.tile,
    layers.GatherDescriptor: movement.gather,
}


class Translation:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._tensors: dict[OutputSlot, Tensor] = {}
        self._bound: dict[AnyLayer, Tensor] = {}
        self._refused: dict[str, list[str]] = defaultdict(list)
        for layer in network:
            if any(slot.is_constant for slot in layer.outputs):
                continue
            try:
                self._tensors.update(zip(layer.outputs, self._translate(layer), strict=True))
            except UnsupportedError as reason:
                self._refused[f"{_kind(layer)} {reason}".strip()].append(layer.name)

    def serialize(self) -> bytes:
        refuse_layers("TOSA cannot express", self._refused)
        if not self._network.outputs:
            raise InvalidArgumentError("the network has no outputs to write")
        sides = (self._network.inputs, self._network.outputs)
        return serialize(*([(layer.name, self._bound[layer]) for layer in side] for side in sides))

    def _translate(self, layer: AnyLayer) -> Sequence[Tensor]:
        descriptor = layer.descriptor
        if isinstance(descriptor, InputDescriptor | OutputDescriptor):
            return self._bind(layer)
        translator = next((_TRANSLATORS[kind] for kind in type(descriptor).__mro__ if kind in _TRANSLATORS), None)
        if translator is None:
            raise UnsupportedError("")
        for slot in (*layer.inputs, *layer.outputs):
            _check(slot.info, any_type=slot.is_constant)
        results = translator(layer, *map(self._operand, layer.inputs))
        results = [results] if isinstance(results, Tensor) else results
        for tensor, slot in zip(results, layer.outputs, strict=True):
            assert (tensor.shape, tensor.dtype) == (slot.shape, held_type(slot.info)), (layer, tensor)
            tensor.name = tensor.name or layer.name
        return results

    def _bind(self, layer: Layer[Any]) -> Sequence[Tensor]:
        if layer.descriptor.is_state:
            raise UnsupportedError("of state that is kept between calls")
        (slot,) = (*layer.inputs, *layer.outputs)
        _check(slot.info)
        is_unsigned = slot.info.dtype.kind == "u"
        if layer.outputs:
            tensor = self._bound[layer] = _placeholder(slot.info)
            return [from_unsigned(tensor) if is_unsigned else tensor]
        tensor = self._operand(slot).tensor
        self._bound[layer] = to_unsigned(tensor) if is_unsigned else tensor
        return []

    def _operand(self, slot: OutputSlot) -> Operand:
        if (value := slot.value) is not None:
            return Operand(tosa.constant(held(value)), slot.info, value)
        # What a refused layer would have made has a stand-in, so that the layers after it are judged too.
        return Operand(self._tensors.get(slot) or _placeholder(slot.info), slot.info)


def _placeholder(info: TensorInfo) -> Tensor:
    return Tensor(info.dims, held_type(info))


def _check(info: TensorInfo, *, any_type: bool = False) -> None:
    if not info.is_static:
        raise UnsupportedError("of a shape that depends on computed data")
    if info.size == 0:
        raise UnsupportedError("of an empty tensor")
    if info.rank > MAX_RANK:
        raise UnsupportedError(f"of more than {MAX_RANK} dimensions")
    if held_type(info) not in DTYPES and not (any_type and info.dtype.kind != "c"):
        raise UnsupportedError(f"of {info.dtype}")


def _kind(layer: AnyLayer) -> str:
    """The layer's type, with its function or operation."""
    descriptor = layer.descriptor
    if isinstance(descriptor, DeferredDescriptor):
        return f"{descriptor.operator} with sizes that are known only when it runs"
    fields = descriptor.fields()
    member = fields.get("function", fields.get("operation"))
    return f"{layer.type} {member.name}" if isinstance(member, Enum) else layer.type
