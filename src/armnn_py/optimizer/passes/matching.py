"""The questions that rules ask about the layers around them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from armnn_py.graph import AnyLayer, Array, Descriptor, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import is_ranked
from armnn_py.graph.rewrite import rule as rule
from armnn_py.layers.convolution import DepthwiseConvolution2dDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation
from armnn_py.layers.matmul import FullyConnectedDescriptor

D = TypeVar("D", bound=Descriptor)


def producer(slot: OutputSlot, pattern: type[D], *, sole: bool = False) -> Layer[D] | None:
    """The layer that makes `slot`, if it is of this type, its ranks are known and, with `sole`, one layer reads it."""
    layer: Layer[Any] = slot.layer
    if not isinstance(layer.descriptor, pattern) or (sole and not has_one_reader(slot)):
        return None
    return layer if is_ranked(layer) else None


def has_one_reader(slot: OutputSlot) -> bool:
    """Unlike `sole_consumer`, this allows a layer such as `x * x` to read the tensor twice."""
    readers = slot.consumers
    return len(readers) == 1 or (len(readers) == 2 and readers[0].layer is readers[1].layer)


def source(layer: AnyLayer) -> OutputSlot:
    """The first tensor that the layer reads."""
    return layer.input_slots[0].source


def is_float(slot: OutputSlot) -> bool:
    return slot.info.dtype.kind == "f"


def keeps_type(layer: AnyLayer) -> bool:
    """Whether stored values mean the same in the outputs as in the first input."""
    info = source(layer).info
    return all(info.same_type(slot.info) for slot in layer.outputs)


def is_per_axis(slot: OutputSlot) -> bool:
    return slot.info.quantization is not None and slot.info.quantization.axis is not None


def operands(slot: OutputSlot, operation: BinaryOperation, *, sole: bool = True) -> list[OutputSlot] | None:
    """The two tensors of which `slot` is the sum, product or whatever `operation` says."""
    layer = producer(slot, ArithmeticBase, sole=sole)
    return layer.inputs if layer and layer.descriptor.operation is operation else None


def either_order(pair: list[OutputSlot] | None) -> Iterator[tuple[OutputSlot, OutputSlot]]:
    if pair:
        yield pair[0], pair[1]
        yield pair[1], pair[0]


def scalar(slot: OutputSlot) -> float | None:
    """The real value of a constant with one element."""
    if not slot.is_constant or slot.info.size != 1 or slot.info.dtype.kind == "c":
        return None
    value = slot.read()
    return float((slot.info.dequantize(value) if slot.info.quantization else value).item())


def rebuild(network: Network, layer: AnyLayer, descriptor: Descriptor, *inputs: OutputSlot | Array) -> OutputSlot:
    """Adds a layer whose output has the shape and type of `layer`'s."""
    made: OutputSlot = network.add(descriptor, *inputs, output_info=layer.output.info)
    return made


def filter_axis(descriptor: Descriptor) -> int:
    """The axis of a layer's weights along which its output channels run."""
    if isinstance(descriptor, FullyConnectedDescriptor):
        return 0 if descriptor.transpose_weight_matrix else 1
    return 3 if isinstance(descriptor, DepthwiseConvolution2dDescriptor) else 0
