"""Softmax, which TOSA has no operator for. In 8 bits it takes only integer operators, so that an NPU can run it."""

from __future__ import annotations

import functools

import numpy as np

from armnn_py import layers
from armnn_py.export.tosa.values import Operand, from_real, from_steps, is_8_bit, real, scale
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import Layer
from armnn_py.layers.normalization import SoftmaxBase

_LONGEST_INTEGER_ROW = 2048  # beyond it, the powers' roundings could add up to a visible part of a step
_POWER_BYTES = 3
_ONE = 2**29  # in the fixed point of reciprocals and probabilities


def softmax(layer: Layer[SoftmaxBase], x: Operand) -> Tensor:
    axis, beta, output = layer.descriptor.axis % x.info.rank, layer.descriptor.beta, layer.output.info
    is_logarithm = isinstance(layer.descriptor, layers.LogSoftmaxDescriptor)
    if is_8_bit(x.info, output) and beta >= 0 and x.info.dims[axis] <= _LONGEST_INTEGER_ROW and not is_logarithm:
        powers = _powers(x.tensor, axis, beta * scale(x.info))
        return from_steps(_fractions(powers, tosa.reduce(Op.REDUCE_SUM, powers, axis)), 1 / _ONE, output)
    logits = real(x)
    logits = tosa.subtract(logits, tosa.reduce(Op.REDUCE_MAX if beta >= 0 else Op.REDUCE_MIN, logits, axis))
    logits = logits if beta == 1 else tosa.multiply(logits, beta)
    powers = tosa.elementwise(Op.EXP, logits)
    total = tosa.reduce(Op.REDUCE_SUM, powers, axis)
    if is_logarithm:
        return from_real(tosa.subtract(logits, tosa.elementwise(Op.LOG, total)), output)
    return from_real(tosa.multiply(powers, tosa.elementwise(Op.RECIPROCAL, total)), output)


def _powers(codes: Tensor, axis: int, step: float) -> Tensor:
    """Int32 in proportion to `exp(step * codes)`, as large as their sum allows. A table gives each byte."""
    largest = tosa.rescale(tosa.reduce(Op.REDUCE_MAX, codes, axis), 1.0, np.int32)
    below_largest = tosa.subtract(tosa.rescale(codes, 1.0, np.int32), largest)
    positions = tosa.rescale(below_largest, 1.0, np.int8, output_zero_point=127)
    peak = min(256**_POWER_BYTES - 1, (2**31 - 1) // codes.shape[axis])
    entries = np.rint(peak * np.exp(step * np.arange(-255, 1))).astype(np.int64)
    parts = (
        tosa.rescale(tosa.table(positions, entries // weight % 256 - 128), weight, np.int32, input_zero_point=-128)
        for weight in (256**place for place in range(_POWER_BYTES))
    )
    return functools.reduce(tosa.add, parts)


def _fractions(parts: Tensor, total: Tensor) -> Tensor:
    """`parts / total`, without a division. Both are shifted until the total, over 2**31, lies in [1/2, 1)."""
    shift = tosa.subtract(tosa.elementwise(Op.CLZ, total), 1)
    parts, total = (tosa.elementwise(Op.LOGICAL_LEFT_SHIFT, each, shift) for each in (parts, total))
    # The best line through 1/x there is within 1/17, and each of Newton's steps squares that.
    inverse = tosa.add(tosa.multiply(total, round(-32 / 17 * _ONE), 31), round(48 / 17 * _ONE))
    for _ in range(2):
        error = tosa.subtract(_ONE, tosa.multiply(total, inverse, 31))
        inverse = tosa.add(inverse, tosa.multiply(inverse, error, _ONE.bit_length() - 1))
    return tosa.multiply(parts, inverse, 31)
