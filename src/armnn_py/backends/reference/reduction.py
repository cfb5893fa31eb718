"""Combining elements along axes."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import precise, real
from armnn_py.graph import Array
from armnn_py.layers.reduction import (
    ArgMinMaxDescriptor,
    ArgMinMaxFunction,
    CumSumDescriptor,
    ReduceOperation,
    ReductionBase,
)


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
    total, count = partial(np.sum, axis=axes, dtype=wide, keepdims=keep), wide.type(math.prod(x.shape[i] for i in axes))
    if operation is ReduceOperation.SUM:
        return total(x)
    if is_float:
        return total(x) / count
    # The sum may not fit where the mean does, so the terms are divided first. The mean is truncated.
    quotients, remainders = np.divmod(x, count)
    carried, left = np.divmod(total(remainders), count)
    floor = total(quotients) + carried
    return floor + ((floor < 0) & (left != 0))


@implements(ArgMinMaxDescriptor, reads=real)
def arg_min_max(node: Node[ArgMinMaxDescriptor], x: Array) -> Any:
    find = np.argmax if node.descriptor.function is ArgMinMaxFunction.MAX else np.argmin
    return find(x, node.descriptor.axis)


@implements(CumSumDescriptor, reads=precise, takes_complex=True)
def cumulative_sum(node: Node[CumSumDescriptor], x: Array) -> Array:
    descriptor, direction = node.descriptor, -1 if node.descriptor.reverse else 1
    wide = np.float64 if x.dtype.kind == "f" else None
    sums = np.cumsum(np.moveaxis(x, descriptor.axis, 0)[::direction], 0, wide)
    if descriptor.exclusive:
        sums = np.concatenate([np.zeros_like(sums[:1]), sums[:-1]])
    return np.moveaxis(sums[::direction], 0, descriptor.axis)
