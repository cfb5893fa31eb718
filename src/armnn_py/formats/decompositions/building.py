"""Small steps that decompositions share. Those that only move data fold constants as they go."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.graph import AnyLayer, Descriptor, Network, OutputSlot, Quantization, Shape, TensorInfo


def add(network: Network, descriptor: Descriptor, *inputs: Any, like: TensorInfo | None = None) -> OutputSlot:
    """Adds a layer with one output, which has the type and quantisation of `like` if that is given."""
    shapeless = like and TensorInfo(None, like.dtype, like.quantization)
    output: OutputSlot = network.add(descriptor, *inputs, output_info=shapeless)
    return output


def instead(network: Network, layer: AnyLayer, descriptor: Descriptor, *inputs: OutputSlot) -> Sequence[OutputSlot]:
    """Adds a layer with the outputs of `layer` and, unless others are given, its inputs."""
    return network.add_layer(descriptor, inputs or layer.inputs, [slot.info for slot in layer.outputs]).outputs


def reshape(network: Network, x: OutputSlot, shape: Shape) -> OutputSlot:
    if x.shape == shape:
        return x
    if x.value is not None and not is_per_axis(x):
        return network.add_constant(x.value.reshape(shape), x.info.quantization, copy=False)
    return add(network, layers.ReshapeDescriptor(shape), x)


def with_rank(network: Network, x: OutputSlot, rank: int) -> OutputSlot:
    return reshape(network, x, (1,) * (rank - x.info.rank) + x.shape)


def transpose(network: Network, x: OutputSlot, axes: Iterable[int]) -> OutputSlot:
    order, quantization = tuple(axes), x.info.quantization
    if order == tuple(range(len(order))):
        return x
    if x.value is None:
        return add(network, layers.TransposeDescriptor(order), x)
    moved = quantization and quantization.along(order.index(quantization.axis or 0))
    return network.add_constant(x.value.transpose(order), moved, copy=False)


def move_axes(network: Network, x: OutputSlot, axes: Sequence[int], to: int) -> OutputSlot:
    """Puts the axes next to one another, the first at position `to`."""
    others = [axis for axis in range(x.info.rank) if axis not in axes]
    return transpose(network, x, (*others[:to], *axes, *others[to:]))


def split(network: Network, x: OutputSlot, axis: int, parts: int) -> Sequence[OutputSlot]:
    if x.value is None:
        descriptor = layers.SplitterDescriptor.along(axis, [x.shape[axis] // parts] * parts, x.info.rank)
        outputs: Sequence[OutputSlot] = network.add(descriptor, x)
        return outputs
    whole = x.info.quantization
    quantizations = [whole] * parts
    if whole is not None and whole.axis == axis:
        pairs = zip(np.split(whole.scales, parts), np.split(whole.zero_points, parts), strict=True)
        quantizations = [Quantization(*pair, axis) for pair in pairs]
    pieces = zip(np.split(x.value, parts, axis), quantizations, strict=True)
    return [network.add_constant(*piece, copy=False) for piece in pieces]


def take(network: Network, x: OutputSlot, axis: int, indices: Any) -> OutputSlot:
    if np.array_equal(indices, np.arange(x.shape[axis])):
        return x
    return add(network, layers.GatherDescriptor(axis), x, np.asarray(indices, np.int32))


def is_per_axis(x: OutputSlot) -> bool:
    return x.info.quantization is not None and x.info.quantization.axis is not None


def is_real(x: OutputSlot) -> bool:
    """Whether the tensor holds real numbers, and not integers or booleans."""
    return x.info.dtype.kind == "f" or x.info.quantization is not None


def as_float(network: Network, x: OutputSlot) -> OutputSlot:
    if x.info.quantization is None:
        return x
    if x.value is not None:
        return network.add_constant(x.info.dequantize(x.value), copy=False)
    return add(network, layers.DequantizeDescriptor(), x)


def as_output(network: Network, x: OutputSlot, layer: AnyLayer) -> OutputSlot:
    """A real result in the shape, type and quantisation of the layer's output."""
    wanted = layer.output.info
    x = reshape(network, x, wanted.dims)
    if x.info.same_type(wanted):
        return x
    return add(network, layers.QuantizeDescriptor() if wanted.quantization else layers.CastDescriptor(), x, like=wanted)


def in_float(network: Network, layer: AnyLayer) -> OutputSlot:
    """The same layer between Dequantize and Quantize."""
    inputs = [as_float(network, slot) for slot in layer.inputs]
    return as_output(network, add(network, layer.descriptor, *inputs), layer)


class Term:
    """A float tensor on which Python's arithmetic adds layers, so that a lowering reads as its formula."""

    def __init__(self, network: Network, slot: OutputSlot) -> None:
        self.network, self.slot = network, as_float(network, slot)

    def apply(self, descriptor: Descriptor, *others: Term) -> Term:
        return Term(self.network, add(self.network, descriptor, self.slot, *(other.slot for other in others)))

    def activation(self, function: str, a: float = 0, b: float = 0) -> Term:
        return self.apply(layers.ActivationDescriptor(layers.ActivationFunction(function), a, b))

    def unary(self, operation: str) -> Term:
        return self.apply(layers.ElementwiseUnaryDescriptor(layers.UnaryOperation(operation)))

    def linear(self, a: float, b: float = 0) -> Term:
        return self.activation("linear", a, b)

    def constant(self, value: float) -> Term:
        info = self.slot.info
        return Term(self.network, self.network.add_constant(np.full((1,) * info.rank, value, info.dtype)))

    def __neg__(self) -> Term:
        return self.linear(-1)

    def __add__(self, other: Term) -> Term:
        return self.apply(layers.AdditionDescriptor(), other)

    def __sub__(self, other: Term) -> Term:
        return self.apply(layers.SubtractionDescriptor(), other)

    def __mul__(self, other: Term) -> Term:
        return self.apply(layers.MultiplicationDescriptor(), other)

    def __truediv__(self, other: Term) -> Term:
        return self.apply(layers.DivisionDescriptor(), other)
