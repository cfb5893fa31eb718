"""Layers, and operands, that make no difference."""

from __future__ import annotations

from armnn_py.graph import OPEN, Descriptor, Layer, Network, OutputSlot, Shape
from armnn_py.graph.rewrite import Replacement, Rule
from armnn_py.layers.conversion import CastDescriptor, DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    ElementwiseBase,
)
from armnn_py.layers.movement import (
    ConcatDescriptor,
    MemCopyDescriptor,
    PadDescriptor,
    PermutationBase,
    ReshapeDescriptor,
    StackDescriptor,
)
from armnn_py.layers.pooling import Pooling2dDescriptor, PoolingAlgorithm
from armnn_py.layers.reduction import ReductionBase
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.layers.resize import ResizeDescriptor
from armnn_py.layers.shapes import broadcast, can_reshape_to
from armnn_py.layers.slicing import SlicingBase, StridedSliceDescriptor, is_position, takes_all
from armnn_py.optimizer.passes.axes import is_identity
from armnn_py.optimizer.passes.matching import is_float, keeps_type, producer, rebuild, rule, scalar, source
from armnn_py.sizes import is_one, provably_equal

_NEUTRAL = {
    BinaryOperation.ADD: 0,
    BinaryOperation.SUB: 0,
    BinaryOperation.MUL: 1,
    BinaryOperation.DIV: 1,
    BinaryOperation.POWER: 1,
}


def _copies_its_input(descriptor: Descriptor, shape: Shape) -> bool:
    """Given that the output has the input's type and, open sizes apart, its shape."""
    match descriptor:
        case PermutationBase():
            return is_identity(descriptor.axes)
        case ReshapeDescriptor():
            return can_reshape_to(shape)
        case SlicingBase():
            return all(map(_takes_whole_axis, descriptor.indices(shape)[0], shape))
        case PadDescriptor():
            return not any(map(any, descriptor.pad_list))
        case TileDescriptor():
            return all(is_one(count) for count in descriptor.multiples)
        case Pooling2dDescriptor():
            pads = descriptor.pad_top, descriptor.pad_bottom, descriptor.pad_left, descriptor.pad_right
            sizes = descriptor.pool_height, descriptor.pool_width, descriptor.stride_y, descriptor.stride_x
            return descriptor.pool_type is not PoolingAlgorithm.L2 and set(sizes) == {1} and not any(pads)
        case ActivationDescriptor():
            return (descriptor.function, descriptor.a, descriptor.b) == (ActivationFunction.LINEAR, 1, 0)
        case ConcatDescriptor():
            return not any(map(any, descriptor.view_origins))
    return True


def _takes_whole_axis(item: slice | int | None, size: int) -> bool:
    if not isinstance(item, slice):
        return False
    return takes_all(item, 2**31 - 1 if size == OPEN else size) and (size != OPEN or not item.start)


def remove_identity(network: Network, layer: Layer[Descriptor]) -> Replacement:
    x = source(layer)
    if len(layer.input_slots) > 1 or len(layer.outputs) > 1 or not provably_equal(x.shape, layer.output.shape):
        return None
    if not keeps_type(layer):
        return None
    return x if _copies_its_input(layer.descriptor, x.shape) else None


@rule(ArithmeticBase)
def remove_neutral_operand(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """x + 0, x * 1 and their like."""
    operation, (x, operand) = layer.descriptor.operation, layer.inputs
    if x.is_constant and operation in (BinaryOperation.ADD, BinaryOperation.MUL):
        x, operand = operand, x
    if not operand.is_constant or operation not in _NEUTRAL or x.info != layer.output.info:
        return None
    # An open size may turn out to be 1, which the operand would then stretch.
    if any(size == OPEN and other != 1 for size, other in zip(x.shape[::-1], operand.shape[::-1], strict=False)):
        return None
    real = operand.info.dequantize(operand.read()) if operand.info.quantization else operand.read()
    return x if real.size and real.flat[0] == _NEUTRAL[operation] and (real == real.flat[0]).all() else None


@rule(ArithmeticBase)
def power_as_square(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    x, exponent = layer.inputs
    if layer.descriptor.operation is not BinaryOperation.POWER or scalar(exponent) != 2:
        return None
    fits = is_float(x) and x.info == layer.output.info
    return rebuild(network, layer, ActivationDescriptor(ActivationFunction.SQUARE), x) if fits else None


@rule(ElementwiseBase)
def remove_broadcast(network: Network, layer: Layer[ElementwiseBase]) -> Replacement:
    """Drops a BroadcastTo whose work the layer's own broadcasting does."""
    inputs = layer.inputs
    for index, slot in enumerate(inputs):
        if (stretch := producer(slot, BroadcastToDescriptor)) and keeps_type(stretch):
            narrow: list[OutputSlot] = [*inputs[:index], source(stretch), *inputs[index + 1 :]]
            if all(each.info.is_static for each in narrow) and provably_equal(
                broadcast(s.shape for s in narrow), layer.output.shape
            ):
                return rebuild(network, layer, layer.descriptor, *narrow)
    return None


@rule(ConcatDescriptor)
def remove_empty_parts(network: Network, layer: Layer[ConcatDescriptor]) -> Replacement:
    if layer.descriptor.view_origins:
        return None
    parts = [part for part in layer.inputs if not provably_equal(part.shape[layer.descriptor.axis], 0)]
    return rebuild(network, layer, layer.descriptor, *parts) if 0 < len(parts) < len(layer.input_slots) else None


@rule(ReductionBase)
def reduction_as_reshape(network: Network, layer: Layer[ReductionBase]) -> Replacement:
    """A reduction over axes of length 1 is a reshape."""
    x, shape = source(layer), layer.output.shape
    if any(not is_one(x.shape[axis]) for axis in layer.descriptor.axes(x.info.rank)):
        return None
    return rebuild(network, layer, ReshapeDescriptor(shape), x) if keeps_type(layer) and can_reshape_to(shape) else None


@rule(StackDescriptor)
def single_stack_as_reshape(network: Network, layer: Layer[StackDescriptor]) -> Replacement:
    fits = len(layer.input_slots) == 1 and keeps_type(layer) and can_reshape_to(layer.output.shape)
    return rebuild(network, layer, ReshapeDescriptor(layer.output.shape), source(layer)) if fits else None


@rule(StridedSliceDescriptor)
def whole_slice_as_reshape(network: Network, layer: Layer[StridedSliceDescriptor]) -> Replacement:
    """A slice that only adds or drops axes of length 1."""
    x, shape = source(layer), layer.output.shape
    items = [item for item in layer.descriptor.indices(x.shape)[0] if item is not None]
    whole = all(
        is_one(size) if is_position(item) else _takes_whole_axis(item, size)
        for item, size in zip(items, x.shape, strict=True)
    )
    return rebuild(network, layer, ReshapeDescriptor(shape), x) if whole and can_reshape_to(shape) else None


@rule(CastDescriptor)
def remove_relabelling(network: Network, layer: Layer[CastDescriptor]) -> Replacement:
    """Removes a cast that only changes the quantisation, before a cast that ignores it."""
    earlier = producer(source(layer), CastDescriptor)
    if earlier is None or source(earlier).info.dtype != earlier.output.info.dtype:
        return None
    return rebuild(network, layer, layer.descriptor, source(earlier))


_MAY_COPY: tuple[type[Descriptor], ...] = (
    ActivationDescriptor,
    BroadcastToDescriptor,
    CastDescriptor,
    ConcatDescriptor,
    DequantizeDescriptor,
    MemCopyDescriptor,
    PadDescriptor,
    PermutationBase,
    Pooling2dDescriptor,
    QuantizeDescriptor,
    ReshapeDescriptor,
    ResizeDescriptor,
    SlicingBase,
    TileDescriptor,
)
RULES: tuple[Rule, ...] = (
    *(rule(kind)(remove_identity) for kind in _MAY_COPY),
    remove_neutral_operand,
    power_as_square,
    remove_broadcast,
    remove_empty_parts,
    reduction_as_reshape,
    single_stack_as_reshape,
    whole_slice_as_reshape,
    remove_relabelling,
)
