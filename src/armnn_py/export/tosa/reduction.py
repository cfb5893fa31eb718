"""Layers that combine the elements along axes. TOSA reduces one axis at a time."""

from __future__ import annotations

import functools
import math

import numpy as np

from armnn_py import layers
from armnn_py.errors import UnsupportedError
from armnn_py.export.tosa.values import (
    Operand,
    converted,
    from_integers,
    from_real,
    from_steps,
    integers,
    is_8_bit,
    is_integer,
    real,
    scale,
    steps,
)
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import Layer
from armnn_py.layers import ReduceOperation
from armnn_py.layers.reduction import ReductionBase

_OPS = {
    ReduceOperation.SUM: Op.REDUCE_SUM,
    ReduceOperation.MEAN: Op.REDUCE_SUM,
    ReduceOperation.MAX: Op.REDUCE_MAX,
    ReduceOperation.MIN: Op.REDUCE_MIN,
    ReduceOperation.PROD: Op.REDUCE_PRODUCT,
}
_ON_BOOLEANS = {Op.REDUCE_MAX: Op.REDUCE_ANY, Op.REDUCE_MIN: Op.REDUCE_ALL}
_MOST_8_BIT_TERMS = 2**31 // 255


def reduce(layer: Layer[ReductionBase], x: Operand) -> Tensor:
    operation, axes, output = layer.descriptor.reduce_operation, layer.descriptor.axes(x.info.rank), layer.output.info
    op, count = _OPS[operation], math.prod(x.info.dims[axis] for axis in axes)
    divisor = count if operation is ReduceOperation.MEAN else 1

    def reduced(tensor: Tensor, op: Op = op) -> Tensor:
        return tosa.reshape(functools.reduce(functools.partial(tosa.reduce, op), axes, tensor), output.dims)

    if x.info.dtype == bool and op in _ON_BOOLEANS:
        return reduced(x.tensor, _ON_BOOLEANS[op])
    if is_integer(x.info):
        if op is Op.REDUCE_PRODUCT:
            raise UnsupportedError("that multiplies integers")
        total = reduced(integers(x))
        return from_integers(tosa.elementwise(Op.INTDIV, total, divisor) if divisor > 1 else total, output)
    if is_8_bit(x.info, output) and op in _ON_BOOLEANS:
        return converted(Operand(reduced(x.tensor), x.info), output)
    if is_8_bit(x.info, output) and op is Op.REDUCE_SUM and count <= _MOST_8_BIT_TERMS:
        return from_steps(reduced(steps(x)), scale(x.info) / divisor, output)
    total = reduced(real(x))
    return from_real(tosa.multiply(total, 1 / divisor) if divisor > 1 else total, output)


def arg_min_max(layer: Layer[layers.ArgMinMaxDescriptor], x: Operand) -> Tensor:
    is_minimum = layer.descriptor.function is layers.ArgMinMaxFunction.MIN
    if is_8_bit(x.info) or (is_integer(x.info) and x.tensor.dtype == np.int8):
        keys = tosa.elementwise(Op.BITWISE_NOT, x.tensor) if is_minimum else x.tensor
    elif x.info.dtype == np.int32:
        raise UnsupportedError("of int32")
    else:
        keys = tosa.multiply(real(x), -1) if is_minimum else real(x)
    positions = tosa.operator(Op.ARGMAX, [keys], layer.output.shape, np.int32, axis=layer.descriptor.axis % keys.rank)
    return from_integers(positions, layer.output.info)
