"""Combining elements along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import precise, real
from armnn_py.graph import Array
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction, ReduceOperation, ReductionBase


@implements(ReductionBase, reads=precise)
def reduce(node: Node[ReductionBase], x: Array) -> Any:
    operation, axes, keep = node.descriptor.reduce_operation, node.descriptor.axes(x.ndim), node.descriptor.keep_dims
    is_float = x.dtype.kind == "f"
    if operation is ReduceOperation.MAX:
        return np.max(x, axes, keepdims=keep, initial=-np.inf if is_float else np.iinfo(x.dtype).min)
    if operation is ReduceOperation.MIN:
        return np.min(x, axes, keepdims=keep, initial=np.inf if is_float else np.iinfo(x.dtype).max)
    wide = np.dtype(f"{x.dtype.kind}8")
    if operation is ReduceOperation.PROD:
        return np.prod(x, axes, wide, keepdims=keep)
    total, count = np.sum(x, axes, wide, keepdims=keep), wide.type(math.prod(x.shape[axis] for axis in axes))
    if operation is ReduceOperation.SUM:
        return total
    return total / count if is_float else (total - np.fmod(total, count)) // count


@implements(ArgMinMaxDescriptor, reads=real)
def arg_min_max(node: Node[ArgMinMaxDescriptor], x: Array) -> Any:
    find = np.argmax if node.descriptor.function is ArgMinMaxFunction.MAX else np.argmin
    return find(x, node.descriptor.axis)
