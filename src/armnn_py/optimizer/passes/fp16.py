"""Reducing a network to half precision, and keeping single layers out of it."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from armnn_py.graph import AnyLayer, Array, Descriptor, Layer, Network, OutputSlot, PreCompiledDescriptor
from armnn_py.graph.rewrite import Replacement, rewrite
from armnn_py.layers.control import ControlFlowBase
from armnn_py.layers.conversion import (
    CastDescriptor,
    ConvertFp16ToFp32Descriptor,
    ConvertFp32ToFp16Descriptor,
    DequantizeDescriptor,
)
from armnn_py.layers.deferred import DeferredDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor, ShapeDescriptor
from armnn_py.layers.slicing import SlicingBase
from armnn_py.optimizer.passes.constants import derive
from armnn_py.optimizer.passes.matching import producer, rule, source
from armnn_py.optimizer.passes.statistics import find_statistics

_HALF, _SINGLE = np.dtype(np.float16), np.dtype(np.float32)
_OVERFLOWS, _VANISHES = 65520.0, 2.0**-25  # the magnitudes from which fp16 rounds to infinity and to zero
_LARGE_MATRIX = 1 << 17  # weights; fewer may stay in a small core's L2 cache
_FIXED_TYPES = (
    CastDescriptor,
    ControlFlowBase,
    ConvertFp16ToFp32Descriptor,
    ConvertFp32ToFp16Descriptor,
    DeferredDescriptor,
    DequantizeDescriptor,
    PreCompiledDescriptor,
)


def reduce_to_fp16(network: Network, keep_fp32: Collection[str] = (), *, is_body: bool = False) -> Counter[str]:
    """Makes float32 layers compute in float16, with conversions wherever they meet one that does not.

    Inputs, outputs, state, shape arithmetic, statistics and the layers named in `keep_fp32` stay in float32. So do the
    inputs and outputs of a branch or a loop's body, and its single values, which may count turns.
    """
    layers, kept_names = list(network), set(keep_fp32)
    exact = _shape_arithmetic(layers) | find_statistics(layers, _SINGLE)
    for layer in layers:
        if isinstance(layer.descriptor, ControlFlowBase):
            layer.descriptor = layer.descriptor.with_bodies(lambda body: reduce_to_fp16(body, keep_fp32, is_body=True))
        elif is_body and all(slot.info.size == 1 for slot in layer.inputs):
            exact.add(layer)
    reduced = {
        layer
        for layer in layers
        if _computes_in_float32(layer)
        and layer not in exact
        and kept_names.isdisjoint((layer.name, *layer.sources))
        and _fits(layer)
    }
    return +Counter(layers_in_fp16=len(reduced), conversions=_change_precision(network, reduced, _SINGLE, _HALF))


def reduce_matrices_to_fp16(network: Network, keep_fp32: Collection[str] = ()) -> Counter[str]:
    """Rounds only the weights of products that wait for memory, which gain without float16 arithmetic."""
    kept_names, has_state = set(keep_fp32), bool(network.state_outputs)
    readers = [
        layer.input_slots[1]
        for layer in network
        if _waits_for_weights(layer, has_state) and kept_names.isdisjoint((layer.name, *layer.sources)) and _fits(layer)
    ]
    originals = [reader.source for reader in readers]
    for reader in readers:
        network.reconnect(reader, _converted(network, reader.source))
    network.prune(slot.layer for slot in originals)
    return +Counter(matrices_in_fp16=len(readers))


def _waits_for_weights(layer: AnyLayer, has_state: bool) -> bool:
    """Whether a layer multiplies one row by a large float32 matrix. With state, open sizes are mostly one token."""
    if not isinstance(layer.descriptor, FullyConnectedDescriptor):
        return False
    rows, weights, *bias = layer.inputs
    if not all(slot.is_constant for slot in (weights, *bias)) or not rows.info.dtype == weights.info.dtype == _SINGLE:
        return False
    depth = weights.shape[1 if layer.descriptor.transpose_weight_matrix else 0]
    is_one_row = rows.info.size == depth if rows.info.is_static else has_state
    return is_one_row and weights.info.size >= _LARGE_MATRIX


def widen_statistics(network: Network) -> Counter[str]:
    """Makes the norms, softmaxes and reductions that a float16 network spells out compute in float32."""
    if not (widened := find_statistics(network, _HALF)):
        return Counter()
    return Counter(layers_in_fp32=len(widened), conversions=_change_precision(network, widened, _HALF, _SINGLE))


def _change_precision(network: Network, chosen: set[AnyLayer], old: np.dtype[Any], new: np.dtype[Any]) -> int:
    """Retypes the chosen layers, and counts the conversions that this takes at their borders."""
    wanted = [
        (slot, new if layer in chosen else old)
        for layer in network
        for slot in layer.input_slots
        if slot.source.info.dtype == old and not isinstance(layer.descriptor, ShapeDescriptor)
    ]
    for layer in chosen:
        for output in layer.outputs:
            if output.info.dtype == old:
                output.info = output.info.with_type(new)
    converted: dict[OutputSlot, OutputSlot] = {}
    for slot, dtype in wanted:
        if slot.source.info.dtype != dtype:
            if slot.source not in converted:
                converted[slot.source] = _converted(network, slot.source)
            network.reconnect(slot, converted[slot.source])
    network.prune(slot.layer for slot in converted)
    return sum(not slot.is_constant for slot in converted)


def wrap_in_fp32(network: Network, layer: AnyLayer) -> Counter[str]:
    """Makes one layer compute in float32 while its neighbours still see float16. It stays the same object."""
    widened = {slot: _converted(network, slot) for slot in dict.fromkeys(layer.inputs) if slot.info.dtype == _HALF}
    for reader in layer.input_slots:
        if reader.source in widened:
            network.reconnect(reader, widened[reader.source])
    network.prune(slot.layer for slot in widened)
    for slot in layer.outputs:
        if slot.info.dtype == _HALF:
            slot.info = slot.info.with_type(_SINGLE)
            if slot.consumers:
                network.redirect(slot, _converted(network, slot))
    return Counter(wrap_in_fp32=1)


def cancel_conversions(network: Network, start: Iterable[AnyLayer] | None = None) -> Counter[str]:
    """Removes back-to-back conversions, such as `wrap_in_fp32` leaves between neighbours."""
    return rewrite(network, CONVERSION_RULES, start)


def _converted(network: Network, slot: OutputSlot) -> OutputSlot:
    """The tensor in the other precision."""
    narrowing = slot.info.dtype == _SINGLE
    dtype = _HALF if narrowing else _SINGLE
    if slot.is_constant:
        return derive(network, slot, dtype, lambda: slot.read().astype(dtype))
    descriptor: Descriptor = ConvertFp32ToFp16Descriptor() if narrowing else ConvertFp16ToFp32Descriptor()
    name = f"convert_{'fp32_to_fp16' if narrowing else 'fp16_to_fp32'}-{slot.index}-{slot.layer.name}"
    return network.add_layer(descriptor, [slot], [slot.info.with_type(dtype)], name).output


def _computes_in_float32(layer: AnyLayer) -> bool:
    """Indices and masks may stand beside float16; quantised, complex and other float tensors may not."""
    if not layer.input_slots or not layer.outputs or isinstance(layer.descriptor, (*_FIXED_TYPES, ShapeDescriptor)):
        return False
    infos = [slot.info for slot in (*layer.inputs, *layer.outputs)]
    others = [info for info in infos if info.dtype != _SINGLE]
    return len(others) < len(infos) and all(
        info.dtype in (np.int32, np.int64, np.bool_) and not info.quantization for info in others
    )


def _shape_arithmetic(layers: list[AnyLayer]) -> set[AnyLayer]:
    """The layers that read only shapes and constants, or whose float results decide a shape."""
    found: set[AnyLayer] = set()
    for layer in layers:
        from_shapes = all(slot.layer in found or slot.is_constant for slot in layer.inputs)
        if isinstance(layer.descriptor, ShapeDescriptor) or (layer.input_slots and from_shapes):
            found.add(layer)
    deciding = [
        layer.inputs[index]
        for layer in layers
        if isinstance(layer.descriptor, DeferredDescriptor)
        for index in layer.descriptor.shape_operands
    ]
    while deciding:
        slot = deciding.pop()
        if slot.info.dtype == _SINGLE and slot.layer not in found:
            found.add(slot.layer)
            deciding += slot.layer.inputs
    return found


def _fits(layer: AnyLayer) -> bool:
    """Whether float16 can hold the layer's constants. Warns if not."""
    constants = [
        (slot.layer.name, slot.read()) for slot in layer.inputs if slot.is_constant and slot.info.dtype == _SINGLE
    ]
    constants += [(field, np.array(getattr(layer.descriptor, field, 0.0))) for field in ("pad_value", "value")]
    for name, value in constants:
        if (outlier := _outlier(value)) is not None:
            constant = f"its constant {name!r}" if name else "one of its constants"
            warnings.warn(f"{layer} stays in float32: {constant} holds {outlier:g}, beyond float16", stacklevel=2)
            return False
    return True


def _outlier(value: Array) -> float | None:
    """A finite value that would overflow, or the largest if all would vanish, as an epsilon does."""
    if value.size == 0:
        return None
    extremes = [float(value.min()), float(value.max())]
    if not all(map(math.isfinite, extremes)):
        finite = np.isfinite(value)
        extremes = [float(value.min(where=finite, initial=0)), float(value.max(where=finite, initial=0))]
    largest = max(extremes, key=abs)
    return largest if abs(largest) >= _OVERFLOWS or 0 < abs(largest) <= _VANISHES else None


@rule(ConvertFp16ToFp32Descriptor)
def cancel_narrowing(network: Network, layer: Layer[ConvertFp16ToFp32Descriptor]) -> Replacement:
    narrowing = producer(source(layer), ConvertFp32ToFp16Descriptor)
    return source(narrowing) if narrowing else None


@rule(ConvertFp32ToFp16Descriptor)
def cancel_widening(network: Network, layer: Layer[ConvertFp32ToFp16Descriptor]) -> Replacement:
    """Also looks through layers that only move data, which is what most deferred layers turn into."""
    slot, moves = source(layer), []
    while isinstance(slot.layer.descriptor, PermutationBase | ReshapeDescriptor | SlicingBase):
        if len(slot.layer.outputs) > 1:
            return None
        moves.append(slot.layer)
        slot = source(slot.layer)
    if (widening := producer(slot, ConvertFp16ToFp32Descriptor)) is None:
        return None
    slot = source(widening)
    for move in reversed(moves):
        slot = network.add_layer(move.descriptor, [slot], [move.output.info.with_type(_HALF)], move.name).output
    return slot


CONVERSION_RULES = (cancel_narrowing, cancel_widening)
