"""Which layers of a canonical network can run in 8 bits, and where that is of use."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from armnn_py.graph import AnyLayer, Network, OutputSlot
from armnn_py.graph.rewrite import is_ranked
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ArithmeticBase,
    BinaryOperation,
    PreluDescriptor,
    clamp_bounds,
)
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor, PoolingAlgorithm
from armnn_py.layers.reduction import ReduceOperation, ReductionBase
from armnn_py.layers.resize import ResizeDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.optimizer.passes.quantization import REARRANGING

Unit: TypeAlias = tuple[AnyLayer, ...]
"""A layer, with the ReLU that is part of it in 8 bits."""

_ARITHMETIC = {BinaryOperation[name] for name in ("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM")}


def is_weighted(layer: AnyLayer) -> bool:
    """Whether it is a float32 product with constant weights, which is what 8 bits make fast."""
    if not isinstance(layer.descriptor, ConvolutionBase | FullyConnectedDescriptor) or not is_ranked(layer):
        return False
    x, *constants = layer.inputs
    return _is_float32(x) and _is_float32(layer.output) and not x.is_constant and all(map(_is_finite, constants))


def is_table(layer: AnyLayer) -> bool:
    """Whether it looks up rows of an embedding, which 8 bits make small."""
    if not isinstance(layer.descriptor, GatherDescriptor) or not is_ranked(layer):
        return False
    table = layer.inputs[0]
    return _is_float32(table) and table.info.rank == 2 and table.info.size >= 4096 and _is_finite(table)


def is_rearranging(layer: AnyLayer) -> bool:
    return isinstance(layer.descriptor, REARRANGING)


def keeps_range(layer: AnyLayer) -> bool:
    """Whether every result is one of the input's values, zero, or a blend of a few neighbours."""
    descriptor = layer.descriptor
    if isinstance(descriptor, Pooling2dDescriptor):
        return descriptor.pool_type is PoolingAlgorithm.MAX
    if isinstance(descriptor, PadDescriptor):
        return descriptor.pad_value == 0
    return isinstance(descriptor, (*REARRANGING, SlicingBase, ResizeDescriptor))


def averages(layer: AnyLayer) -> bool:
    descriptor = layer.descriptor
    if isinstance(descriptor, ReductionBase):
        return descriptor.reduce_operation is ReduceOperation.MEAN
    return isinstance(descriptor, Pooling2dDescriptor) and descriptor.pool_type is PoolingAlgorithm.AVERAGE


def _is_connecting(layer: AnyLayer) -> bool:
    """Whether it has an 8-bit form that saves two conversions, when it lies between products."""
    descriptor = layer.descriptor
    if isinstance(descriptor, ArithmeticBase):
        has_form = descriptor.operation in _ARITHMETIC
    else:
        is_plain = isinstance(descriptor, ActivationDescriptor | ConcatDescriptor | PreluDescriptor)
        has_form = is_plain or keeps_range(layer) or averages(layer)
    if not has_form or not is_ranked(layer) or not all(map(_is_float32, (*layer.inputs, *layer.outputs))):
        return False
    return all(_is_finite(slot) for slot in layer.inputs if slot.is_constant)


def _is_float32(slot: OutputSlot) -> bool:
    return bool(slot.info.dtype == np.float32)


def _is_finite(constant: OutputSlot) -> bool:
    return constant.value is not None and constant.value.size > 0 and bool(np.isfinite(constant.value).all())


def clamp_of(layer: AnyLayer) -> AnyLayer | None:
    """The ReLU that alone reads a layer. In 8 bits the two are one, because results saturate."""
    reader = layer.output.sole_consumer
    is_product = isinstance(layer.descriptor, ConvolutionBase | FullyConnectedDescriptor | ArithmeticBase)
    return reader if is_product and reader and clamp_bounds(reader.descriptor) else None


def units_of(layers: Sequence[AnyLayer]) -> list[Unit]:
    known = set(layers)
    clamps = {layer: clamp for layer in layers if (clamp := clamp_of(layer)) and clamp in known}
    taken = set(clamps.values())
    return [(layer, clamps[layer]) if layer in clamps else (layer,) for layer in layers if layer not in taken]


def activations(layers: Iterable[AnyLayer]) -> list[OutputSlot]:
    """The computed float tensors that these layers read or make, except those that only their ReLUs read."""
    layers = dict.fromkeys(layers)
    hidden = {layer.output for layer in layers if clamp_of(layer) in layers}
    touched = dict.fromkeys(slot for layer in layers for slot in (*layer.inputs, *layer.outputs))
    return [slot for slot in touched if _is_float32(slot) and not slot.is_constant and slot not in hidden]


def find_candidates(network: Network) -> list[AnyLayer]:
    return worthwhile([layer for layer in network if is_weighted(layer) or _is_connecting(layer)])


def worthwhile(layers: Collection[AnyLayer]) -> list[AnyLayer]:
    """Of layers in topological order, the products with their ReLUs, and what leads from one product to another."""
    in_bytes = {layer.inputs[0] for layer in layers if is_weighted(layer)}
    reached = []
    for layer in layers:
        if is_weighted(layer) or all(slot.is_constant or slot in in_bytes for slot in layer.inputs):
            reached.append(layer)
            in_bytes.update(layer.outputs)
    useful = {each for layer in reached if is_weighted(layer) for each in (layer, clamp_of(layer))}
    for layer in reversed(reached):
        if any(reader.layer in useful for slot in layer.outputs for reader in slot.consumers):
            useful.add(layer)
    return [layer for layer in reached if layer in useful]


def leading_to(network: Network, layers: Iterable[AnyLayer]) -> set[AnyLayer]:
    """These layers, and all that they depend on."""
    leading = set(layers)
    for layer in reversed(list(network)):
        if layer in leading:
            leading.update(slot.layer for slot in layer.inputs)
    return leading
