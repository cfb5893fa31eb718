"""1x1 convolutions before an image is enlarged instead of after.

A resize mixes pixels with weights that sum to one and a 1x1 convolution mixes channels, so they commute. Pixels
are blended afterwards only if none is negative: two that would have cancelled could swamp the other channels.
"""

from __future__ import annotations

import math

from armnn_py.graph import OPEN, AnyLayer, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.convolution import Convolution2dDescriptor
from armnn_py.layers.elementwise import ActivationDescriptor, AdditionDescriptor, clamp_bounds
from armnn_py.layers.movement import ConcatDescriptor
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod
from armnn_py.layers.slicing import SliceDescriptor
from armnn_py.layers.window import DataLayout
from armnn_py.optimizer.passes.matching import is_float, producer, rebuild, rule, source
from armnn_py.sizes import is_one
from armnn_py.sizes.substitution import presumed

# One more pass over the result costs about as much as this many multiply-adds per element.
_PASS_COST = 32
_USUAL_SIDE = 256


@rule(Convolution2dDescriptor)
def convolve_before_enlarging(network: Network, layer: Layer[Convolution2dDescriptor]) -> Replacement:
    x, weights, *bias = layer.inputs
    if not _is_pointwise(layer) or (saved := _saved_multiplies(x)) <= 0:
        return None
    reader = layer.output.sole_consumer
    loses_epilogue = reader is not None and isinstance(reader.descriptor, ActivationDescriptor)
    adds_bias_last = bool(bias) and _blends(x)  # a blend would round the bias that a patch of zeros must give
    is_free = len(x.consumers) == 1 and layer.output.shape[3] <= x.shape[3] and not (loses_epilogue or adds_bias_last)
    if saved < _PASS_COST and not is_free:
        return None
    if not adds_bias_last:
        return rebuild(
            network, layer, x.layer.descriptor, network.add(layer.descriptor, source(x.layer), weights, *bias)
        )
    if bias[0].info.dtype != x.info.dtype or bias[0].info.rank != 1:
        return None
    return rebuild(network, layer, AdditionDescriptor(), _convolved_while_small(network, layer, x, weights), *bias)


@rule(Convolution2dDescriptor)
def convolve_enlarged_part_alone(network: Network, layer: Layer[Convolution2dDescriptor]) -> Replacement:
    """A feature pyramid joins an enlarged image to others. The convolution of the whole is a sum of two."""
    joined, weights, *bias = layer.inputs
    concat = producer(joined, ConcatDescriptor)
    if concat is None or concat.descriptor.view_origins or concat.descriptor.axis % 4 != 3:
        return None
    if len(concat.input_slots) < 2 or OPEN in joined.shape[1:]:
        return None
    if joined.info.dtype == "float16":  # either part of the sum might overflow alone
        return None
    if not all(reader.index == 0 and _is_pointwise(reader.layer) for reader in joined.consumers):
        return None
    parts = concat.inputs
    is_first = _saved_multiplies(parts[0]) >= _PASS_COST
    part = parts.pop(0 if is_first else -1)
    if _saved_multiplies(part) < _PASS_COST:
        return None
    own, others = part.shape[3], joined.shape[3] - part.shape[3]
    own_weights = _channels(network, weights, 0 if is_first else others, own)
    enlarged = _convolved_while_small(network, layer, part, own_weights)
    other_weights = _channels(network, weights, own if is_first else 0, others)
    rest = network.add(layer.descriptor, network.add(concat.descriptor, *parts), other_weights, *bias)
    return rebuild(network, layer, AdditionDescriptor(), rest, enlarged)


def _convolved_while_small(
    network: Network, layer: Layer[Convolution2dDescriptor], enlarged: OutputSlot, weights: OutputSlot
) -> OutputSlot:
    """Without the bias."""
    small = network.add(layer.descriptor.replace(bias_enabled=False), source(enlarged.layer), weights)
    result: OutputSlot = network.add(enlarged.layer.descriptor, small)
    return result


def _blends(slot: OutputSlot) -> bool:
    resize = producer(slot, ResizeDescriptor)
    if resize is None or resize.descriptor.method is not ResizeMethod.BILINEAR:
        return False
    return not all(map(is_one, source(resize).shape[1:3]))


def _is_pointwise(layer: AnyLayer) -> bool:
    descriptor = layer.descriptor
    if not isinstance(descriptor, Convolution2dDescriptor) or descriptor.data_layout is not DataLayout.NHWC:
        return False
    x, weights, *_ = layer.inputs
    if not is_ranked(layer) or not weights.is_constant or weights.shape[1:3] != (1, 1) or descriptor.groups != 1:
        return False
    if not is_float(x) or any(slot.info.dtype != x.info.dtype for slot in (weights, layer.output)):
        return False
    return not any(w.before or w.after or w.stride != 1 for w in descriptor.windows(x.shape, weights.shape))


def _saved_multiplies(slot: OutputSlot) -> float:
    """If `slot` is an enlarged image, the multiplies per output element that convolving the original saves."""
    resize = producer(slot, ResizeDescriptor)
    if resize is None or resize.descriptor.data_layout is not DataLayout.NHWC:
        return 0
    small = source(resize)
    if OPEN in small.shape[1:] or not small.info.same_type(slot.info):
        return 0
    if _blends(slot) and (clamp_bounds(small.layer.descriptor) or (-math.inf,))[0] < 0:
        return 0
    before, after = (math.prod([presumed(size, _USUAL_SIDE) for size in each.shape[1:3]]) for each in (small, slot))
    return small.shape[3] * (1 - before / max(after, 1))


def _channels(network: Network, weights: OutputSlot, first: int, count: int) -> OutputSlot:
    part: OutputSlot = network.add(SliceDescriptor((0, 0, 0, first), (OPEN, 1, 1, count)), weights)
    return part


RULES = (convolve_before_enlarging, convolve_enlarged_part_alone)
