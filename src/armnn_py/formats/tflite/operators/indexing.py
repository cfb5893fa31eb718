"""Operators that take or give positions, and those that make a tensor from a shape."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import cast

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tables import add_range
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot, TensorInfo
from armnn_py.layers.conversion import DequantizeDescriptor
from armnn_py.layers.counting import add_integers
from armnn_py.layers.indexing import (
    GatherDescriptor,
    GatherNdDescriptor,
    OneHotDescriptor,
    ReverseV2Descriptor,
    ScatterNdDescriptor,
    ScatterNdFunction,
)
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.layers.search import NonZeroDescriptor, TopKDescriptor
from armnn_py.layers.shapes import broadcast, require


@translates("GATHER", 8, "Gather", copies=(0,))
def _gather(node: Node) -> OutputSlot:
    batch_dims = node.options["batch_dims"]
    batch_dims += node[1].info.rank if batch_dims < 0 else 0
    return node.emit(GatherDescriptor(node.options["axis"], batch_dims), node[0], node[1])


@translates("GATHER_ND", 6, copies=(0,))
def _gather_nd(node: Node) -> OutputSlot:
    return node.emit(GatherNdDescriptor(), node[0], node[1])


@translates("EMBEDDING_LOOKUP", 6, copies=(1,))
def _embedding_lookup(node: Node) -> OutputSlot:
    table = node[1].info
    is_widened = table.dtype == "int8" and node.output.dtype != "int8"
    if is_widened and table.quantization and table.quantization.axis is None:
        # Dequantising afterwards keeps the table small.
        return node.emit(DequantizeDescriptor(), node.step(GatherDescriptor(), node[1], node[0]))
    return node.emit(GatherDescriptor(), node.weights(1), node[0])


@translates("REVERSE_V2", 4, copies=(0,))
def _reverse(node: Node) -> OutputSlot:
    return node.emit(ReverseV2Descriptor(), node[0], node[1])


@translates("ONE_HOT", 1, "OneHot", shape_operands=(1,), copies=(2, 3))
def _one_hot(node: Node) -> OutputSlot:
    return node.emit(OneHotDescriptor(node.integer(1), node.options["axis"]), node[0], node[2], node[3])


@translates("TOPK_V2", 3, shape_operands=(1,), copies=(0,))
def _top_k(node: Node) -> Sequence[OutputSlot]:
    require(len(node.outputs) == 2, "it must have two outputs")
    if node.outputs[-1].dtype not in ("int32", "int64"):
        raise UnsupportedError(f"{node.outputs[-1].dtype} indices")
    values, indices = node.network.add(
        TopKDescriptor(node.integer(1)), node[0], name=node.name, output_info=node.outputs
    )
    require(values.info.dtype == node[0].info.dtype, "its values change type")
    return values, indices


@translates("WHERE", 2)
def _where(node: Node) -> OutputSlot:
    return node.emit(TransposeDescriptor((1, 0)), node.step(NonZeroDescriptor(), node[0]))


@translates("SCATTER_ND", shape_operands=(2,))
def _scatter_nd(node: Node) -> OutputSlot:
    """LiteRT adds up the codes themselves."""
    zeros = node.step(BroadcastToDescriptor(node.integers(2)), np.zeros((), node[1].info.dtype))
    sums = node.step(ScatterNdDescriptor(ScatterNdFunction.ADD), zeros, node[0], node.labelled(node[1], None))
    return node.labelled(sums, node.output.quantization) if sums.info.dtype == node.output.dtype else sums


@translates("SPARSE_TO_DENSE", 3, "SparseToDense", shape_operands=(1,), copies=(2, 3))
def _sparse_to_dense(node: Node) -> OutputSlot:
    indices = node[0] if node[0].info.rank == 2 else node.step(ReshapeDescriptor((-1, 1)), node[0])
    values = (
        node[2] if node[2].info.rank else node.step(BroadcastToDescriptor(node.static_shape(0)[:1] or (1,)), node[2])
    )
    background = node.step(BroadcastToDescriptor(node.integers(1)), node[3])
    return node.emit(ScatterNdDescriptor(), background, indices, values)


@translates("DYNAMIC_UPDATE_SLICE", 6, shape_operands=(2,), copies=(0, 1))
def _update_slice(node: Node) -> OutputSlot:
    """The start is moved until the update fits."""
    whole, part = node.static_shape(0), node.static_shape(1)
    require(len(whole) == len(part) and all(map(operator.ge, whole, part)), f"shape {part} does not fit in {whole}")
    starts = zip(node.integers(2, len(whole)), whole, part, strict=True)
    origin = tuple(min(max(start, 0), size - length) for start, size, length in starts)
    return node.emit(ConcatDescriptor(0, (origin, (0,) * len(whole))), node[1], node[0])


@translates("TILE", 3, shape_operands=(1,), copies=(0,))
def _tile(node: Node) -> OutputSlot:
    return node.emit(TileDescriptor(node.integers(1)), node[0])


@translates("BROADCAST_TO", 5, shape_operands=(1,), copies=(0,))
def _broadcast_to(node: Node) -> OutputSlot:
    return node.emit(BroadcastToDescriptor(node.integers(1)), node[0])


@translates("FILL", 5, shape_operands=(0,))
def _fill(node: Node) -> OutputSlot:
    return node.emit(BroadcastToDescriptor(node.integers(0)), node[1])


@translates("ZEROS_LIKE")
def _zeros_like(node: Node) -> OutputSlot:
    shape = node.static_shape(0)
    zero = node.network.add_constant(node.output.quantize(0), node.output.quantization)
    return node.step(BroadcastToDescriptor(shape), zero)


@translates("BROADCAST_ARGS", shape_operands=(0, 1))
def _broadcast_shapes(node: Node) -> OutputSlot:
    shape = broadcast((node.integers(0), node.integers(1)))
    return add_integers(node.network, shape, TensorInfo([len(shape)], node[0].info.dtype), node.name)


@translates("RANGE", 2, shape_operands=(0, 1, 2))
def _range(node: Node) -> OutputSlot:
    dtype = node[0].info.dtype
    start, stop, step = map(node.scalar if dtype.kind == "f" else node.integer, range(3))
    is_finite = dtype.kind != "f" or all(map(math.isfinite, (start, stop, step)))
    require(step and is_finite, f"{start}:{stop}:{step} is not a range")
    with np.errstate(over="ignore"):
        # Floats are counted in their own precision, in which 0.3 / 0.1 is 3.
        steps = float(dtype.type(stop - start) / dtype.type(step)) if dtype.kind == "f" else -((start - stop) // step)
    require(0 <= steps < math.inf, f"{start}:{stop}:{step} is not a range")
    return add_range(
        node.network, math.ceil(steps) if dtype.kind == "f" else cast(int, steps), start, step, dtype, node.name
    )
