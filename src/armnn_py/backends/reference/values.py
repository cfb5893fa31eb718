"""Between values as tensors store them and the real values that they stand for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from armnn_py.graph import Array, TensorInfo

Reader: TypeAlias = Callable[[Array, TensorInfo], Array]


def stored(array: Array, info: TensorInfo) -> Array:
    return array


def real(array: Array, info: TensorInfo) -> Array:
    """Quantised and float16 values become float32, and booleans 0 or 1. Plain integers stay exact."""
    if info.quantization is not None:
        return info.dequantize(array, np.float32 if array.itemsize < 4 else np.float64)
    if array.dtype == np.float16:
        return array.astype(np.float32)
    return array.astype(np.uint8) if array.dtype == bool else array


def precise(array: Array, info: TensorInfo) -> Array:
    """As `real`, but quantised values become float64, in which long sums lose no visible part of a step."""
    return real(array, info) if info.quantization is None else info.dequantize(array, np.float64)


def floating(array: Array, info: TensorInfo) -> Array:
    """As `real`, but plain integers become float64."""
    return as_float(real(array, info))


def as_float(values: Array) -> Array:
    return values if values.dtype.kind in "fc" else values.astype(np.float64)


def store(values: Array, info: TensorInfo) -> Array:
    """Real values in a tensor's type. For a plain integer type floats truncate and saturate, and integers wrap."""
    if values.dtype.kind == "c" and info.dtype.kind not in "cb":
        values = values.real
    if info.quantization is not None:
        return info.quantize(values)
    return saturate(values, info) if values.dtype.kind == "f" else values.astype(info.dtype, copy=False)


def saturate(values: Array, info: TensorInfo) -> Array:
    """Floats in a tensor's type. For an integer type they truncate and saturate, and NaN gives 0."""
    if info.dtype.kind not in "iu":
        return values.astype(info.dtype, copy=False)
    limits, wide = np.iinfo(info.dtype), np.nan_to_num(values.astype(np.float64))
    too_large = wide >= float(limits.max)
    inside = np.where(too_large, 0.0, np.maximum(wide, float(limits.min))).astype(info.dtype)
    return np.where(too_large, info.dtype.type(limits.max), inside)


def convert(array: Array, source: TensorInfo, target: TensorInfo) -> Array:
    """The same real values as another tensor stores them; untouched if the types agree."""
    return array if source.same_type(target) else store(real(array, source), target)


def scalar(value: float, info: TensorInfo) -> Array:
    """A descriptor's number as one stored element, saturated. Large integers stay exact."""
    if isinstance(value, int) and info.dtype.kind in "iu":
        limits = np.iinfo(info.dtype)
        return np.array(min(max(value, limits.min), limits.max), info.dtype)
    return store(np.array(float(value)), info.with_type(info.dtype))
