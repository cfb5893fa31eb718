"""Layers that move elements without computing."""

from __future__ import annotations

import math

import numpy as np

from armnn_py import layers
from armnn_py.errors import UnsupportedError
from armnn_py.export.tosa.values import Operand, converted, held, integers
from armnn_py.formats.decompositions.movement import slice_ranges
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.movement import PermutationBase
from armnn_py.layers.slicing import SlicingBase


def reshape(layer: AnyLayer, x: Operand) -> Tensor:
    return tosa.reshape(x.tensor, layer.output.shape)


def transpose(layer: Layer[PermutationBase], x: Operand) -> Tensor:
    return tosa.transpose(x.tensor, layer.descriptor.axes)


def boxes(layer: Layer[SlicingBase], x: Operand) -> list[Tensor]:
    """Slices with a stride have become gathers by now. Only a Splitter requantises."""
    parts = []
    for slot, index in zip(layer.outputs, layer.descriptor.indices(x.info.dims), strict=True):
        ranges = slice_ranges(x.info.dims, index)
        part = tosa.reshape(tosa.box(x.tensor, [each.start for each in ranges], list(map(len, ranges))), slot.shape)
        requantises = isinstance(layer.descriptor, layers.SplitterDescriptor)
        parts.append(converted(Operand(part, x.info), slot.info) if requantises else part)
    return parts


def concat(layer: Layer[layers.ConcatDescriptor], *parts: Operand) -> Tensor:
    output, shapes = layer.output.info, [part.info.dims for part in parts]
    origins = list(layer.descriptor.origins(shapes))
    for axis in range(output.rank):
        spans = all(
            shape[:axis] + shape[axis + 1 :] == output.dims[:axis] + output.dims[axis + 1 :] for shape in shapes
        )
        if spans and origins == list(layers.ConcatDescriptor(axis).origins(shapes)):
            return tosa.concat([converted(part, output) for part in parts], axis)
    raise UnsupportedError("of views that do not follow each other along one axis")


def stack(layer: Layer[layers.StackDescriptor], *parts: Operand) -> Tensor:
    output = layer.output.info
    axis = layer.descriptor.axis % output.rank
    shape = (*output.dims[:axis], 1, *output.dims[axis + 1 :])
    return tosa.concat([tosa.reshape(converted(part, output), shape) for part in parts], axis)


def pad(layer: Layer[layers.PadDescriptor], x: Operand) -> Tensor:
    """The other modes have become gathers by now."""
    output, value = layer.output.info, np.array(float(layer.descriptor.pad_value))
    if output.dtype.kind in "iu":
        value = np.clip(np.nan_to_num(value), np.iinfo(output.dtype).min, np.iinfo(output.dtype).max)
    return tosa.pad(converted(x, output), layer.descriptor.pad_list, held(value.astype(output.dtype)))


def tile(layer: Layer[layers.TileDescriptor], x: Operand) -> Tensor:
    return tosa.tile(converted(x, layer.output.info), layer.descriptor.multiples)


def gather(layer: Layer[layers.GatherDescriptor], x: Operand, indices: Operand) -> Tensor:
    """GATHER picks from the middle axis of [outer, length, inner], with positions for each of the outer."""
    if x.info.quantization and x.info.quantization.axis is not None:
        raise UnsupportedError("of a tensor with per-axis scales")
    shape, axis = x.info.dims, layer.descriptor.axis % x.info.rank
    outer, length, inner = math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])
    if indices.value is None:
        positions = integers(indices)
        positions = tosa.select(tosa.is_negative(positions), tosa.add(positions, length), positions)
    elif -length <= indices.value.min() and indices.value.max() < length:
        positions = tosa.constant(indices.value.astype(np.int64) % length, np.int32)
    else:
        raise UnsupportedError("with an index that is out of range")
    batch = math.prod(shape[: layer.descriptor.batch_dims])
    count = indices.info.size // batch
    positions = tosa.broadcast_to(tosa.reshape(positions, (batch, 1, count)), (batch, outer // batch, count))
    data = tosa.cast(x.tensor, np.int8) if x.info.dtype == bool else x.tensor
    inputs = [tosa.reshape(data, (outer, length, inner)), tosa.reshape(positions, (outer, count))]
    taken = tosa.cast(tosa.operator(Op.GATHER, inputs, (outer, count, inner)), x.tensor.dtype)
    return converted(Operand(tosa.reshape(taken, layer.output.shape), x.info), layer.output.info)
