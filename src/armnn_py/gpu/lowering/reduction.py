"""Layers that combine the elements along axes: reductions and softmax."""

from __future__ import annotations

import math

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.elements import coding, lanes, type_name
from armnn_py.gpu.lowering import elementwise
from armnn_py.gpu.lowering.movement import transposed
from armnn_py.gpu.memory import Tensor
from armnn_py.gpu.planner import Planner
from armnn_py.integers import ceil_div

# A longer reduction takes passes, so that many work-items share it. A power of two keeps sums of equal values exact.
_RUN = 256


def refusal(layer: AnyLayer) -> str | None:
    is_product = layer.descriptor.reduce_operation is ann.ReduceOperation.PROD
    return "there is no kernel for products along an axis" if is_product else elementwise.refusal(layer)


def reduce(planner: Planner, layer: AnyLayer) -> None:
    operation, shape = layer.descriptor.reduce_operation, layer.inputs[0].shape
    axes = layer.descriptor.axes(len(shape))
    after = range(max(axes, default=-1) + 1, len(shape))
    before = [axis for axis in range(after.start) if axis not in axes]
    outer, length, inner = (math.prod(shape[axis] for axis in group) for group in (before, axes, after))
    divisor = length if operation is ann.ReduceOperation.MEAN else 1

    tensor = transposed(planner, planner.tensor(layer.inputs[0]), [*before, *axes, *after])
    tensor = Tensor(tensor.memory, tensor.info.with_shape((outer, length, inner)))
    while length > _RUN:
        length = ceil_div(length, _RUN)
        parts = planner.temporary(ann.TensorInfo((outer, length, inner), np.float32))
        _fold_runs(planner, operation, tensor, parts, 1)
        tensor = parts
    _fold_runs(planner, operation, tensor, planner.output(layer.output), divisor)


def _fold_runs(planner: Planner, operation: ann.ReduceOperation, source: Tensor, target: Tensor, divisor: int) -> None:
    (outer, length, inner), width = source.info.dims, lanes(source.info, target.info)
    planner.launch(
        "reduce",
        {"INPUT": type_name(source.info), "OUTPUT": type_name(target.info), "LANES": width},
        items=outer * ceil_div(length, _RUN) * ceil_div(inner, width),
        input=source,
        output=target,
        length=length,
        run=_RUN,
        inner=inner,
        is_maximum=operation in (ann.ReduceOperation.MAX, ann.ReduceOperation.MIN),
        sign=-1 if operation is ann.ReduceOperation.MIN else 1,
        divisor=divisor,
        input_coding=coding(source.info),
        output_coding=coding(target.info),
    )


def softmax(planner: Planner, layer: AnyLayer) -> None:
    order, axis = list(range(layer.output.info.rank)), layer.descriptor.axis
    order[axis], order[-1] = order[-1], order[axis]  # a swap, so it also brings the axis back
    rows = transposed(planner, planner.tensor(layer.inputs[0]), order)
    result, length = planner.temporary(layer.output.info.with_shape(rows.info.dims)), rows.info.dims[-1]
    planner.launch(
        "softmax",
        {"INPUT": type_name(rows.info), "OUTPUT": type_name(result.info), "LANES": lanes(rows.info, result.info)},
        items=rows.info.size // length,
        input=rows,
        output=result,
        length=length,
        beta=layer.descriptor.beta,
        is_logarithm=isinstance(layer.descriptor, ann.LogSoftmaxDescriptor),
        input_coding=coding(rows.info),
        output_coding=coding(result.info),
    )
    planner.alias(layer.output, transposed(planner, result, order))
