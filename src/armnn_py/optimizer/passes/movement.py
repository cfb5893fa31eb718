"""Transposes and reshapes: fewer of them, and out of the way of layers that could fuse."""

from __future__ import annotations

import math

from armnn_py.graph import OPEN, AnyLayer, Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.blocks import ChannelShuffleDescriptor
from armnn_py.layers.conversion import QuantizeDescriptor
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import ActivationDescriptor, ArithmeticBase, BinaryOperation
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.shapes import can_reshape_to, normalize_axis
from armnn_py.optimizer.passes.axes import (
    comparable_sizes,
    inverse,
    is_identity,
    moves_data,
    permute,
    transpose_after_reshape,
)
from armnn_py.optimizer.passes.matching import is_per_axis, keeps_type, producer, rebuild, rule, source
from armnn_py.sizes import provably_equal


def _is_plain(layer: AnyLayer) -> bool:
    """Whether the layer does nothing but move data. These layers can also relabel its quantisation."""
    return keeps_type(layer) and not is_per_axis(layer.output)


@rule(PermutationBase)
def merge_transposes(network: Network, layer: Layer[PermutationBase]) -> Replacement:
    """Transpose and Permute in any mix. An inverse pair leaves nothing."""
    if (first := producer(source(layer), PermutationBase)) is None:
        return None
    x, axes = source(first), permute(first.descriptor.axes, layer.descriptor.axes)
    if is_identity(axes) and x.info.same_type(layer.output.info):
        return x
    return rebuild(network, layer, TransposeDescriptor(axes), x)


@rule(PermutationBase)
def transpose_as_reshape(network: Network, layer: Layer[PermutationBase]) -> Replacement:
    x, shape = source(layer), layer.output.shape
    if moves_data(x.shape, layer.descriptor.axes) or not can_reshape_to(shape):
        return None
    return rebuild(network, layer, ReshapeDescriptor(shape), x)


@rule(ReshapeDescriptor)
def merge_reshapes(network: Network, layer: Layer[ReshapeDescriptor]) -> Replacement:
    first = producer(source(layer), ReshapeDescriptor)
    return rebuild(network, layer, layer.descriptor, source(first)) if first else None


@rule(ReshapeDescriptor)
def sink_transpose_below_reshape(network: Network, layer: Layer[ReshapeDescriptor]) -> Replacement:
    """Moves a transpose after a reshape, where it may meet its inverse."""
    transpose, reader = producer(source(layer), PermutationBase), layer.output.sole_consumer
    if transpose is None or not _is_plain(transpose) or not _is_plain(layer):
        return None
    if len(transpose.output.consumers) > 1 and not (reader and isinstance(reader.descriptor, PermutationBase)):
        return None
    x, target = source(transpose), layer.output.shape
    if (axes := transpose_after_reshape(x.shape, transpose.descriptor.axes, target)) is None:
        return None
    reshaped = network.add(ReshapeDescriptor(permute(target, inverse(axes))), x)
    return rebuild(network, layer, TransposeDescriptor(axes), reshaped)


@rule(ActivationDescriptor)
def activation_before_reshape(network: Network, layer: Layer[ActivationDescriptor]) -> Replacement:
    return _before_reshape(network, layer)


@rule(QuantizeDescriptor)
def requantize_before_reshape(network: Network, layer: Layer[QuantizeDescriptor]) -> Replacement:
    return _before_reshape(network, layer) if source(layer).info.quantization else None


@rule(ArithmeticBase)
def addition_before_reshape(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    """Moves a residual Add before the reshape that follows a 1-D convolution, where it fuses."""
    if layer.descriptor.operation is not BinaryOperation.ADD or not provably_equal(*(x.shape for x in layer.inputs)):
        return None
    for position, operand in enumerate(layer.inputs):
        reshape = producer(operand, ReshapeDescriptor)
        if reshape is None or operand.sole_consumer is not layer or not _is_plain(reshape):
            continue
        image, other = source(reshape), layer.inputs[1 - position]
        if not isinstance(image.layer.descriptor, ConvolutionBase) or len(image.consumers) > 1:
            continue
        if OPEN in image.shape or is_per_axis(other) or is_per_axis(layer.output):
            continue
        operands = image, network.add(ReshapeDescriptor(image.shape), other)
        total = network.add(layer.descriptor, *operands, output_info=layer.output.info.with_shape(image.shape))
        return rebuild(network, layer, reshape.descriptor, total)
    return None


def _before_reshape(network: Network, layer: AnyLayer) -> Replacement:
    """Moves the layer before a reshape, next to the layer with weights, where it fuses."""
    reshape = producer(source(layer), ReshapeDescriptor, sole=True)
    if reshape is None or not _is_plain(reshape) or is_per_axis(layer.output):
        return None
    x = source(reshape)
    if len(x.consumers) > 1 or not isinstance(x.layer.descriptor, ConvolutionBase | FullyConnectedDescriptor):
        return None
    activated = network.add(layer.descriptor, x, output_info=layer.output.info.with_shape(x.shape))
    return rebuild(network, layer, reshape.descriptor, activated)


@rule(ReshapeDescriptor)
def recognise_channel_shuffle(network: Network, layer: Layer[ReshapeDescriptor]) -> Replacement:
    """As one layer, the shuffle of axis 1 can follow its neighbours into another layout."""
    if (swap := producer(source(layer), PermutationBase, sole=True)) is None:
        return None
    split = producer(source(swap), ReshapeDescriptor, sole=True)
    if split is None or not all(map(_is_plain, (split, swap, layer))):
        return None
    x, axes = source(split), swap.descriptor.axes
    moved = [axis for axis, origin in enumerate(axes) if axis != origin]
    sizes = comparable_sizes(x.shape, split.output.shape)
    if sizes is None or x.shape != layer.output.shape or len(x.shape) < 3 or len(moved) != 2:
        return None
    (batch, channels, *_), parts, (outer, inner) = *sizes, moved
    if inner != outer + 1 or math.prod(parts[:outer]) != batch or parts[outer] * parts[inner] != channels:
        return None
    return None if x.shape[1] == OPEN else rebuild(network, layer, ChannelShuffleDescriptor(parts[outer], 1), x)


@rule(ChannelShuffleDescriptor)
def channel_shuffle_as_transpose(network: Network, layer: Layer[ChannelShuffleDescriptor]) -> Replacement:
    """Backends have fast transposes."""
    x, groups = source(layer), layer.descriptor.num_groups
    shape, axis = x.shape, normalize_axis(layer.descriptor.axis, x.info.rank)
    if not _is_plain(layer) or not can_reshape_to(shape) or shape[axis] == OPEN:
        return None
    split = network.add(ReshapeDescriptor((*shape[:axis], groups, shape[axis] // groups, *shape[axis + 1 :])), x)
    swapped = network.add(TransposeDescriptor((*range(axis), axis + 1, axis, *range(axis + 2, len(shape) + 1))), split)
    return rebuild(network, layer, ReshapeDescriptor(shape), swapped)
