"""Reductions, and operators that normalise along an axis."""

from __future__ import annotations

from functools import partial

from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot
from armnn_py.layers.conversion import QuantizeDescriptor
from armnn_py.layers.normalization import LogSoftmaxDescriptor, SoftmaxDescriptor
from armnn_py.layers.reduction import (
    ArgMinMaxDescriptor,
    ArgMinMaxFunction,
    MeanDescriptor,
    ReduceDescriptor,
    ReduceOperation,
)
from armnn_py.layers.shapes import require


def _reduce(operation: ReduceOperation, node: Node) -> OutputSlot:
    axes, keep_dims = node.integers(1), node.options["keep_dims"]
    if not axes or node[0].info.rank == 0:  # to a layer, no axes would mean all
        is_rescaled = node.output.quantization and not node[0].info.same_type(node.output)
        return node.convert(QuantizeDescriptor(), node[0]) if is_rescaled else node[0]
    if operation is ReduceOperation.MEAN:
        return node.emit(MeanDescriptor(axes, keep_dims), node[0])
    return node.emit(ReduceDescriptor(axes, keep_dims, operation), node[0])


for _name, _version, _operation in (
    ("MEAN", 3, ReduceOperation.MEAN),
    ("SUM", 2, ReduceOperation.SUM),
    ("REDUCE_PROD", 2, ReduceOperation.PROD),
    ("REDUCE_MAX", 3, ReduceOperation.MAX),
    ("REDUCE_MIN", 3, ReduceOperation.MIN),
    ("REDUCE_ANY", 1, ReduceOperation.MAX),
    ("REDUCE_ALL", 1, ReduceOperation.MIN),
):
    translates(_name, _version, "Reducer", shape_operands=(1,))(partial(_reduce, _operation))


def _arg_min_max(function: ArgMinMaxFunction, node: Node) -> OutputSlot:
    require(node.output.dtype in ("int32", "int64"), f"an index cannot be {node.output.dtype}")
    return node.convert(ArgMinMaxDescriptor(function, node.integer(1)), node[0])


translates("ARG_MAX", 3, "ArgMax", shape_operands=(1,))(partial(_arg_min_max, ArgMinMaxFunction.MAX))
translates("ARG_MIN", 3, "ArgMin", shape_operands=(1,))(partial(_arg_min_max, ArgMinMaxFunction.MIN))


@translates("SOFTMAX", 4, "Softmax")
def _softmax(node: Node) -> OutputSlot:
    # From 8 bits it may give 16.
    add = node.convert if node[0].info.quantization and node.output.quantization else node.emit
    return add(SoftmaxDescriptor(beta=node.options["beta"]), node[0])


@translates("LOG_SOFTMAX", 2)
def _log_softmax(node: Node) -> OutputSlot:
    return node.emit(LogSoftmaxDescriptor(), node[0])
