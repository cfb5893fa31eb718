"""Operators over time steps, other than LSTM cells."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tables import add_range
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot
from armnn_py.layers.conversion import DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.elementwise import (
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    ElementwiseBinaryDescriptor,
    SelectDescriptor,
)
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PermuteDescriptor, ReshapeDescriptor, TransposeDescriptor
from armnn_py.layers.reduction import ReduceDescriptor
from armnn_py.layers.shapes import require, require_indices, require_rank
from armnn_py.layers.slicing import SliceDescriptor


@translates("REVERSE_SEQUENCE", 1, "ReverseSequence", copies=(0,))
def _reverse_sequence(node: Node) -> OutputSlot:
    batch, time, shape = node.options["batch_dim"], node.options["seq_dim"], node.static_shape(0)
    require(batch != time and {batch, time} <= set(range(len(shape))), f"axes {batch} and {time} do not fit {shape}")
    require_indices(node[1].info, "the lengths")
    steps, counted = (add_range(node.network, shape[time], start, 1, node[1].info.dtype, node.name) for start in (0, 1))
    lengths = node.step(ReshapeDescriptor((shape[batch], 1)), node[1])
    is_inside = node.step(ComparisonDescriptor(ComparisonOperation.LESS), steps, lengths)
    mirrored = node.step(ElementwiseBinaryDescriptor(BinaryOperation.SUB), lengths, counted)
    sources = node.step(SelectDescriptor(), is_inside, mirrored, steps)
    order = (batch, time, *(axis for axis in range(len(shape)) if axis not in (batch, time)))
    moved = node.step(GatherDescriptor(1, batch_dims=1), node.step(TransposeDescriptor(order), node[0]), sources)
    return node.emit(PermuteDescriptor(order), moved)


def _real(node: Node, x: OutputSlot) -> OutputSlot:
    if x.info.dtype.kind != "f" and x.info.quantization is None:
        raise UnsupportedError(f"{x.info.dtype} without a scale")
    return x if x.info.dtype == "float32" else node.step(DequantizeDescriptor(), x)


@translates("SVDF", 4, "SVDF", updates=(4,))
def _svdf(node: Node) -> Sequence[OutputSlot]:
    """Each filter projects the input to one number, and weighs its latest ones. A unit sums `rank` filters."""
    require(len(node.outputs) == 2, "it must have one output")
    require_rank(node[2].shape, 2, "the weights over time")
    require_rank(node[4].shape, 2, "the state")
    (filters, memory), batch, rank = node.static_shape(2), node.static_shape(4)[0], node.options["rank"]
    require(rank > 0 and memory > 0 and filters % rank == 0, f"{filters} filters do not make units of rank {rank}")
    output, state_type = node.outputs
    projection = FullyConnectedDescriptor(transpose_weight_matrix=True)
    newest = node.step(projection, _real(node, node[0]), _real(node, node.weights(1)))
    if state_type.quantization:
        newest = node.step(QuantizeDescriptor(), newest, info=state_type)
    history = node.step(ReshapeDescriptor((batch, filters, memory)), node[4])
    kept = node.step(SliceDescriptor((0, 0, 1), (batch, filters, memory - 1)), history)
    history = node.step(ConcatDescriptor(2), kept, node.step(ReshapeDescriptor((batch, filters, 1)), newest))
    terms = node.step(
        ElementwiseBinaryDescriptor(BinaryOperation.MUL), _real(node, history), _real(node, node.weights(2))
    )
    sums = node.step(
        ReduceDescriptor((2,)), node.step(ReshapeDescriptor((batch, filters // rank, rank * memory)), terms)
    )
    if node.optional(3) is not None:
        sums = node.step(ElementwiseBinaryDescriptor(BinaryOperation.ADD), sums, _real(node, node[3]))
    result = node.activated(sums)
    if output.quantization:
        result = node.step(QuantizeDescriptor(), result, info=output)
    return result, node.step(ReshapeDescriptor(node[4].shape), history)
