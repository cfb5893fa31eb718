"""Replacing a layer whose results are known by constants."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armnn_py.graph import (
    AnyLayer,
    Array,
    ConstantDescriptor,
    InputDescriptor,
    Layer,
    Network,
    OutputSlot,
    PreCompiledDescriptor,
)
from armnn_py.layers.convolution import ConvolutionBase
from armnn_py.layers.counting import add_integers
from armnn_py.layers.debug import DebugDescriptor
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import PermutationBase, RankDescriptor, ReshapeDescriptor
from armnn_py.layers.shape_values import ElementReader
from armnn_py.layers.slicing import SlicingBase
from armnn_py.limits import limits
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import rule, source
from armnn_py.sizes import is_traced

if TYPE_CHECKING:
    from armnn_py.backends.base import Backend

# A result may have this many elements however small its operands are: enough for anchors and masks.
_FREE_GROWTH = 1 << 18
# Up to this size a constant is taken for shape arithmetic, which is not worth caching.
_SHAPE_SIZED = 8

VIEWS = (PermutationBase, ReshapeDescriptor, SlicingBase)
"""The layers whose folded results share the memory of their input."""


def fold_constants(network: Network, layer: AnyLayer) -> Sequence[OutputSlot] | None:
    """Constants to take the place of the layer's outputs, if those are known and worth storing."""
    if not layer.outputs or not layer.input_slots:
        return None
    if not source(layer).is_constant or not all(slot.is_constant for slot in layer.inputs):
        return None
    if any(is_traced(slot.info.shape) for slot in layer.outputs) or is_traced(
        tuple(layer.descriptor.fields().values())
    ):
        return None  # a step makes it, at each size
    if not _is_worth_storing(layer) or not _can_evaluate(layer):
        return None
    if len(layer.outputs) > 1 or max(slot.info.size for slot in layer.inputs) <= _SHAPE_SIZED:
        return _constants(network, layer, _evaluate(layer))
    largest = max(layer.inputs, key=lambda slot: slot.info.size)
    others = tuple(slot is largest or slot.layer.descriptor for slot in layer.inputs)
    recipe = (layer.descriptor, others, tuple(slot.info for slot in layer.inputs), layer.output.info)
    quantization, purpose = layer.output.info.quantization, (layer.type, layer.name)
    return [derive(network, largest, recipe, lambda: _evaluate(layer)[0], quantization, purpose=purpose)]


@functools.cache
def _reference() -> Backend:
    from armnn_py.backends.reference import CpuRef

    return CpuRef()


def _can_evaluate(layer: AnyLayer) -> bool:
    if isinstance(layer.descriptor, VIEWS):
        return True
    if isinstance(layer.descriptor, DeferredDescriptor | PreCompiledDescriptor | DebugDescriptor):
        return False
    return _reference().refusal(layer) is None


def _evaluate(layer: AnyLayer) -> Sequence[Array]:
    """Computes a layer of constants. Rearranged weights stay views, so none is copied before it is packed."""
    descriptor, values = layer.descriptor, [slot.read() for slot in layer.inputs]
    if isinstance(descriptor, PermutationBase):
        return [values[0].transpose(descriptor.axes)]
    if isinstance(descriptor, ReshapeDescriptor):
        return [values[0].reshape(layer.output.shape)]
    if isinstance(descriptor, SlicingBase):
        return [values[0][index] for index in descriptor.indices(values[0].shape)]
    return _reference().create_workload(layer)(values)


def evaluate_elements(layer: AnyLayer, values: list[Array]) -> Array | None:
    """What an element-wise layer makes of vectors in the place of its inputs."""
    infos = [slot.info.with_shape(values[0].shape) for slot in (*layer.inputs, layer.output)]
    small = Layer(layer.descriptor, Layer(InputDescriptor(), [], infos[:-1], "").outputs, infos[-1:], layer.name)
    return _reference().create_workload(small)(values)[0] if _can_evaluate(small) else None


def _constants(network: Network, layer: AnyLayer, values: Sequence[Array]) -> list[OutputSlot]:
    made = []
    for slot, value in zip(layer.outputs, values, strict=True):
        descriptor = ConstantDescriptor(np.asarray(value, slot.info.dtype))
        made.append(network.add_layer(descriptor, [], [slot.info.with_shape(value.shape)], layer.name).output)
    return made


def _is_worth_storing(layer: AnyLayer) -> bool:
    size = 0
    for slot in layer.outputs:
        if slot.info.nbytes > limits.tensor_bytes:
            return False
        size += slot.info.size
    return size <= _FREE_GROWTH or size <= sum(x.info.size for x in set(layer.inputs)) or _is_weights(layer.output)


def _is_weights(slot: OutputSlot) -> bool:
    """Whether the result is a layer's weights, which must be constant to be packed."""
    while (reader := slot.sole_consumer) and isinstance(reader.descriptor, PermutationBase | ReshapeDescriptor):
        slot = reader.output
    return any(
        reader.index > 0 and isinstance(reader.layer.descriptor, ConvolutionBase | FullyConnectedDescriptor)
        for reader in slot.consumers
    )


def fold_sizes(network: Network, layer: AnyLayer, reader: ElementReader) -> Sequence[OutputSlot] | None:
    """What takes the place of a layer that reads a rank or calculates with sizes, if those are known or traced."""
    if isinstance(layer.descriptor, RankDescriptor):
        shape = source(layer).info.shape
        return None if shape is None else _constants(network, layer, [np.array(len(shape))])
    found = [values for slot in layer.outputs if (values := reader.known(slot)) is not None]
    if len(found) < len(layer.outputs) or any(is_traced(each) for each in found if layer.output.info.dtype.kind != "i"):
        return None
    return [add_integers(network, each, slot.info, layer.name) for slot, each in zip(layer.outputs, found, strict=True)]


VIEW_RULES = tuple(rule(kind)(fold_constants) for kind in VIEWS)
"""For the rearrangements of constants that other rules leave behind."""
