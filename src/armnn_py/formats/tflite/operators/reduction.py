"""Reductions, and operators that normalise along an axis."""

from __future__ import annotations

from functools import partial

from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot
from armnn_py.layers.conversion import QuantizeDescriptor
from armnn_py.layers.normalization import (
    L2NormalizationDescriptor,
    LogSoftmaxDescriptor,
    NormalizationDescriptor,
    SoftmaxDescriptor,
)
from armnn_py.layers.reduction import (
    ArgMinMaxDescriptor,
    ArgMinMaxFunction,
    CumSumDescriptor,
    MeanDescriptor,
    ReduceDescriptor,
    ReduceOperation,
)
from armnn_py.layers.shapes import require
from armnn_py.layers.window import DataLayout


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
    _copies = (0,) if _operation in (ReduceOperation.MAX, ReduceOperation.MIN) else ()
    translates(_name, _version, "Reducer", shape_operands=(1,), copies=_copies)(partial(_reduce, _operation))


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


@translates("L2_NORMALIZATION", 2, "L2Norm")
def _l2_normalization(node: Node) -> OutputSlot:
    return node.emit(L2NormalizationDescriptor(data_layout=DataLayout.NHWC), node[0])


@translates("LOCAL_RESPONSE_NORMALIZATION", 1, "LocalResponseNormalization")
def _local_response_normalization(node: Node) -> OutputSlot:
    radius, bias, alpha, beta = (node.options[name] for name in ("radius", "bias", "alpha", "beta"))
    descriptor = NormalizationDescriptor(
        norm_size=2 * radius + 1, alpha=alpha, beta=beta, k=bias, data_layout=DataLayout.NHWC
    )
    return node.emit(descriptor, node[0])


@translates("CUMSUM", 1, "Cumsum", shape_operands=(1,))
def _cumulative_sum(node: Node) -> OutputSlot:
    return node.emit(CumSumDescriptor(axis=node.integer(1), **node.options), node[0])
