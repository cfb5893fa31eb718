"""Between a layer's tensors and TOSA's, which have no scale, no zero point and no unsigned type.

A uint8 tensor is held as int8, less 128. Only the graph's own inputs and outputs keep their bytes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import Op
from armnn_py.graph import Array, TensorInfo

_UINT8_OFFSET = 128


class Operand(NamedTuple):
    """A TOSA tensor, and the type that its layer takes it for. `value` is a constant as that type stores it."""

    tensor: Tensor
    info: TensorInfo
    value: Array | None = None


def held_type(info: TensorInfo) -> np.dtype[np.generic]:
    return np.dtype(np.int8) if info.dtype == np.uint8 else info.dtype


def held(stored: Array) -> Array:
    return np.asarray(stored ^ np.uint8(_UINT8_OFFSET)).view(np.int8) if stored.dtype == np.uint8 else stored


def offset(info: TensorInfo) -> int:
    """What to add to a value as TOSA holds it, to get the layer's stored value."""
    return _UINT8_OFFSET if info.dtype == np.uint8 else 0


def zero_point(info: TensorInfo) -> int:
    """The held value of real zero."""
    return (info.quantization.zero_point if info.quantization else 0) - offset(info)


def scale(info: TensorInfo) -> float:
    return info.quantization.scale if info.quantization else 1.0


def is_8_bit(*infos: TensorInfo) -> bool:
    """Whether TOSA's integer operators can take them all: each has one scale, and a zero point within its type."""
    return all(has_8_bit_codes(info) and info.quantization and info.quantization.axis is None for info in infos)


def has_8_bit_codes(info: TensorInfo) -> bool:
    """Likewise, but with any number of scales."""
    if info.dtype.itemsize > 1 or info.quantization is None:
        return False
    return -128 <= zero_point(info) <= 127 and not np.ptp(info.quantization.zero_points)


def is_integer(info: TensorInfo) -> bool:
    """Or boolean."""
    return info.dtype.kind != "f" and info.quantization is None


def from_unsigned(x: Tensor) -> Tensor:
    return tosa.rescale(x, 1.0, np.int8, input_zero_point=_UINT8_OFFSET, input_unsigned=True)


def to_unsigned(x: Tensor) -> Tensor:
    return tosa.rescale(x, 1.0, np.int8, output_zero_point=_UINT8_OFFSET, output_unsigned=True)


def real(x: Operand) -> Tensor:
    """The real values, in float32."""
    if x.value is not None:
        return tosa.constant(x.info.dequantize(x.value))
    quantization = x.info.quantization
    scales, zero_points = quantization.broadcast(x.info.rank) if quantization else (np.ones(()), np.zeros(()))
    result, zero_points = tosa.cast(x.tensor, np.float32), zero_points - offset(x.info)
    result = tosa.subtract(result, zero_points) if zero_points.any() else result
    return tosa.multiply(result, scales) if (scales != 1).any() else result


def from_real(x: Tensor, info: TensorInfo) -> Tensor:
    """Float32 values as a tensor holds them. Plain integers truncate."""
    if info.dtype.kind == "f":
        return tosa.cast(x, info.dtype)
    if info.dtype.kind == "b":
        return tosa.elementwise(Op.LOGICAL_NOT, tosa.elementwise(Op.EQUAL, x, 0))
    if info.quantization is None:
        whole = tosa.select(tosa.is_negative(x), tosa.elementwise(Op.CEIL, x), tosa.elementwise(Op.FLOOR, x))
        return tosa.cast(tosa.subtract(whole, offset(info)) if offset(info) else whole, held_type(info))
    scales, zero_points = info.quantization.broadcast(info.rank)
    steps = tosa.multiply(x, 1 / scales.astype(np.float64))
    if is_8_bit(info):  # the zero point comes after the rounding, so that it does not decide ties
        return tosa.rescale(tosa.cast(steps, np.int16), 1.0, np.int8, output_zero_point=zero_point(info))
    return tosa.cast(tosa.add(steps, zero_points - offset(info)), held_type(info))


def integers(x: Operand) -> Tensor:
    """The stored values, in int32."""
    if x.value is not None:
        return tosa.constant(x.value.astype(np.int32))
    wide = tosa.cast(x.tensor, np.int32)
    return tosa.add(wide, offset(x.info)) if offset(x.info) else wide


def from_integers(x: Tensor, info: TensorInfo) -> Tensor:
    """Stored values as a tensor holds them. They wrap."""
    return tosa.cast(tosa.subtract(x, offset(info)) if offset(info) else x, held_type(info))


def steps(x: Operand, step: float | None = None) -> Tensor:
    """The real values of an 8-bit tensor, as int32 multiples of `step` or of its own scale."""
    return tosa.rescale(x.tensor, scale(x.info) / (step or scale(x.info)), np.int32, zero_point(x.info))


def from_steps(x: Tensor, step: Array | float, info: TensorInfo) -> Tensor:
    """Int32 multiples of `step` as an 8-bit tensor holds them."""
    return tosa.rescale(x, step / scale(info), np.int8, output_zero_point=zero_point(info))


def converted(x: Operand, info: TensorInfo) -> Tensor:
    """The same real values as another type holds them."""
    if x.info.same_type(info):
        return x.tensor
    if not is_8_bit(x.info, info):
        return from_real(real(x), info)
    if (scale(x.info), zero_point(x.info)) == (scale(info), zero_point(info)):
        return x.tensor
    return tosa.rescale(x.tensor, scale(x.info) / scale(info), np.int8, zero_point(x.info), zero_point(info))
