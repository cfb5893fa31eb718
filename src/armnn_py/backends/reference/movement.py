"""Rearranging, joining and extending tensors."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import convert, scalar
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array, Descriptor
from armnn_py.layers.movement import (
    ConcatDescriptor,
    MemCopyDescriptor,
    PadDescriptor,
    PaddingMode,
    PermutationBase,
    RankDescriptor,
    ReshapeDescriptor,
    ShapeDescriptor,
    StackDescriptor,
)
from armnn_py.layers.shapes import scale_axis


def unless_type_is_kept(node: Node[Descriptor]) -> str | None:
    """The refusal of layers that copy stored values, and so ignore a change of quantisation."""
    source = node.inputs[0].dtype
    changed = [info.dtype for info in node.outputs if info.dtype != source]
    if changed and scale_axis(node.inputs[0]) is not None:
        return "the input's per-axis scales do not fit the output; dequantise first, or declare the output"
    return f"it copies values, so it cannot turn {source} into {changed[0]}" if changed else None


def unless_requantized_per_axis(node: Node[Descriptor]) -> str | None:
    """Refuses to requantise to scales along an axis, since inputs are converted before they move."""
    data = [info for info in node.inputs if info.quantization or info.dtype.kind == "f"] or node.inputs
    if scale_axis(node.output) is not None and not all(map(node.output.same_type, data)):
        return "it cannot requantise to per-axis scales; add a Quantize layer after it"
    return None


@implements(PermutationBase, refusal=unless_type_is_kept)
def transpose(node: Node[PermutationBase], x: Array) -> Array:
    return x.transpose(node.descriptor.axes)


@implements(ReshapeDescriptor, refusal=unless_type_is_kept)
def reshape(node: Node[ReshapeDescriptor], x: Array) -> Array:
    return x.reshape(node.descriptor.output_shapes([x.shape])[0])


@implements(ConcatDescriptor, refusal=unless_requantized_per_axis)
def concat(node: Node[ConcatDescriptor], *parts: Array) -> Array:
    shapes = [part.shape for part in parts]
    joined = node.output.quantize(np.zeros(node.descriptor.output_shapes(shapes)[0], np.float32))
    # Backwards, so that the first input wins an overlap.
    for part, info, origin in reversed(list(zip(parts, node.inputs, node.descriptor.origins(shapes), strict=True))):
        box = tuple(slice(start, start + size) for start, size in zip(origin, part.shape, strict=True))
        joined[box] = convert(part, info, node.output)
    return joined


@implements(PadDescriptor, refusal=unless_requantized_per_axis)
def pad(node: Node[PadDescriptor], x: Array) -> Array:
    pads, x = node.descriptor.pad_list, convert(x, node.inputs[0], node.output)
    if not any(map(any, pads)):
        return x
    if node.descriptor.padding_mode is PaddingMode.CONSTANT:
        padded = np.full(node.descriptor.output_shapes([x.shape])[0], scalar(node.descriptor.pad_value, node.output))
        padded[tuple(slice(before, before + size) for (before, _), size in zip(pads, x.shape, strict=True))] = x
        return padded
    if any(size == 0 and any(pair) for size, pair in zip(x.shape, pads, strict=True)):
        raise InvalidArgumentError("an empty axis can only be padded with a constant")
    mode: Any = node.descriptor.padding_mode.value
    return np.asarray(np.pad(x, pads, mode))


@implements(ShapeDescriptor)
def shape(node: Node[ShapeDescriptor], x: Array) -> Array:
    return np.array(x.shape, np.int64)


@implements(RankDescriptor)
def rank(node: Node[RankDescriptor], x: Array) -> Array:
    return np.array(x.ndim, np.int64)


@implements(MemCopyDescriptor, refusal=unless_type_is_kept)
def mem_copy(node: Node[MemCopyDescriptor], x: Array) -> Array:
    return x.copy()


@implements(StackDescriptor, refusal=unless_requantized_per_axis)
def stack(node: Node[StackDescriptor], *parts: Array) -> Array:
    converted = [convert(part, info, node.output) for part, info in zip(parts, node.inputs, strict=True)]
    return np.stack(converted, node.descriptor.axis)
