"""Quantising and dequantising one number."""

from __future__ import annotations

import numpy as np

import armnn_py as ann

_TYPES = ("uint8", "int8", "int16", "int32")


def quantize(value: float, scale: float, offset: int, target_dtype: str) -> int:
    """Rounds halves away from zero, and saturates."""
    if target_dtype not in _TYPES:
        raise ann.InvalidArgumentError(f"Unexpected target datatype {target_dtype} given. Use one of {_TYPES}.")
    return int(ann.TensorInfo((), target_dtype, ann.Quantization(scale, offset)).quantize(value))


def dequantize(value: int, scale: float, offset: int, from_dtype: str) -> float:
    if from_dtype not in _TYPES:
        raise ann.InvalidArgumentError(f"Unexpected value datatype {from_dtype} given. Use one of {_TYPES}.")
    if not np.iinfo(from_dtype).min <= value <= np.iinfo(from_dtype).max:
        raise ann.InvalidArgumentError(f"Value is not within range of the given datatype {from_dtype}")
    return float(np.float32(int(value) - int(offset)) * np.float32(scale))
