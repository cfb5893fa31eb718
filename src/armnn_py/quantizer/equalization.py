"""Evens out the channels of a tensor, since they must share one scale.

ReLUs, pooling and sums commute with a positive factor for each channel. So the convolutions before them can
apply such factors, and those after them can take the factors back, at no cost when the network runs.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from armnn_py.graph import AnyLayer, Array, Network, OutputSlot
from armnn_py.layers.convolution import ConvolutionBase, DepthwiseConvolution2dDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    PreluDescriptor,
    clamp_bounds,
)
from armnn_py.layers.movement import PadDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor
from armnn_py.layers.resize import ResizeDescriptor
from armnn_py.optimizer.passes.matching import filter_axis
from armnn_py.quantizer.candidates import clamp_of, is_weighted
from armnn_py.quantizer.statistics import Extent
from armnn_py.quantizer.weights import real_values

_LARGEST_FACTOR = 16
_FEWEST_PIXELS = 16


class _Group(NamedTuple):
    """Tensors that must take the same factors, and the convolutions that make and read them."""

    tensors: list[OutputSlot]
    makers: list[AnyLayer]
    readers: list[AnyLayer]
    has_ceiling: bool


def equalize(network: Network, layers: Collection[AnyLayer], extents: Mapping[OutputSlot, Extent]) -> None:
    """Changes the weights of some of `layers`, and the extents with them. Results on the samples stay as they were."""
    for group in list(_groups(layers)):
        seen = [extents[tensor] for tensor in group.tensors if tensor in extents]
        if any(each.largest_size < _FEWEST_PIXELS * each.low.size for each in seen):
            continue
        factors = _factors(group, np.max([each.reach / (each.reach.max() or 1) for each in seen], axis=0))
        for layer in group.makers:
            _scale(network, layer, 1, factors, filter_axis(layer.descriptor))
            if len(layer.inputs) > 2:
                _scale(network, layer, 2, factors, None)
        for layer in group.readers:
            _scale(network, layer, 1, 1 / factors, 3)
        for each in seen:
            each.low, each.high = each.low * factors, each.high * factors
    network.prune()


def _factors(group: _Group, reach: Array) -> Array:
    """A factor for each channel, given `reach`, its share of the tensor's range.

    A channel that is quiet on the samples may be loud on other inputs, so it grows by only the square root of its room.
    A dense filter's weights share a scale too, so their spread counts equally.
    """
    reach = np.maximum(reach, _LARGEST_FACTOR**-2)
    dense = [layer for layer in group.readers if not isinstance(layer.descriptor, DepthwiseConvolution2dDescriptor)]
    if not dense:
        return np.asarray(reach**-0.5)
    weight = np.maximum(np.max([_weight_by_channel(layer) for layer in dense], axis=0), _LARGEST_FACTOR**-2)
    factors = np.sqrt(weight / reach) / np.sqrt(weight * reach).max()
    # Under a ceiling a channel can only grow: it then saturates at the top of the range, as it would in 8 bits anyway.
    return np.asarray(np.clip(factors, 1 if group.has_ceiling else None, reach**-0.5))


def _weight_by_channel(layer: AnyLayer) -> Array:
    """The largest weight on each input channel, as a share of the largest of its filter."""
    magnitudes = np.abs(real_values(layer.inputs[1])).max(axis=(1, 2))
    return np.asarray((magnitudes / np.maximum(magnitudes.max(axis=1, keepdims=True), 1e-30)).max(axis=0))


def _scale(network: Network, layer: AnyLayer, operand: int, factors: Array, axis: int | None) -> None:
    """Along one of the weights' axes, or along all of a bias."""
    old = layer.inputs[operand]
    shape = old.shape if axis is None else [-1 if each == axis else 1 for each in range(4)]
    scaled = network.add_constant(real_values(old) * factors.reshape(shape), name=old.layer.name, copy=False)
    network.reconnect(layer.input_slots[operand], scaled)


def _groups(layers: Collection[AnyLayer]) -> Iterator[_Group]:
    known, visited = set(layers), set[OutputSlot]()
    for start in layers:
        if not _is_convolution(start) or start.output in visited:
            continue
        tensors, makers, readers, between = [start.output], list[AnyLayer](), list[AnyLayer](), set[AnyLayer]()
        visited.add(start.output)
        for tensor in tensors:
            for layer in (tensor.layer, *(reader.layer for reader in tensor.consumers)):
                if _is_convolution(layer):
                    (makers if layer is tensor.layer else readers).append(layer)
                    continue
                between.add(layer)
                joined = [slot for slot in dict.fromkeys(_channelwise_tensors(layer)) if slot not in visited]
                tensors += joined
                visited.update(joined)
        if known.issuperset([*makers, *readers, *between]) and all(map(_channelwise_tensors, between)):
            ceilings = [layer for layer in between if _has_ceiling(layer)]
            is_fused = all(layer.inputs[0].layer in makers and clamp_of(layer.inputs[0].layer) for layer in ceilings)
            channels = start.output.shape[3]
            if is_fused and all(layer.inputs[1].shape[3] == channels for layer in readers):
                yield _Group(tensors, makers, readers, bool(ceilings))


def _is_convolution(layer: AnyLayer) -> bool:
    descriptor = layer.descriptor
    return isinstance(descriptor, ConvolutionBase) and descriptor.data_layout.channels_last and is_weighted(layer)


def _has_ceiling(layer: AnyLayer) -> bool:
    return (bounds := clamp_bounds(layer.descriptor)) is not None and bounds[1] < np.inf


def _channelwise_tensors(layer: AnyLayer) -> list[OutputSlot]:
    """The tensors of a layer through which factors pass. None, if they do not."""
    descriptor, inputs = layer.descriptor, layer.inputs
    if isinstance(descriptor, ArithmeticBase):
        is_sum = descriptor.operation in (BinaryOperation.ADD, BinaryOperation.SUB)
        alike = all(slot.info.shape and slot.shape[3:] == layer.output.shape[3:] for slot in inputs)
        return [*inputs, layer.output] if is_sum and alike else []
    if isinstance(descriptor, ActivationDescriptor):
        bounds = clamp_bounds(descriptor)
        passes = bounds[0] == 0 if bounds else descriptor.function is ActivationFunction.LEAKY_RELU
    elif isinstance(descriptor, PreluDescriptor):
        passes = inputs[1].is_constant and inputs[0].info.shape == layer.output.info.shape
    elif isinstance(descriptor, PadDescriptor):
        passes = descriptor.pad_value == 0 and descriptor.pad_list[-1] == (0, 0)
    else:
        passes = isinstance(descriptor, Pooling2dDescriptor | ResizeDescriptor) and descriptor.data_layout.channels_last
    return [inputs[0], layer.output] if passes else []
