"""How values are stored in a plan. Quantised uint8 is held as int8 that is 128 less, so both share their kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py.graph import Array, TensorInfo

_INT8 = np.dtype(np.int8)


def is_flipped(info: TensorInfo) -> bool:
    return info.quantization is not None and info.dtype == np.uint8


def stored_dtype(info: TensorInfo) -> np.dtype[Any]:
    return _INT8 if is_flipped(info) else info.dtype


def stored_values(values: Array, info: TensorInfo) -> Array:
    return np.asarray(values ^ np.uint8(0x80)).view(np.int8) if is_flipped(info) else values


def stored_zero_point(info: TensorInfo) -> int:
    return info.quantization.zero_point - 128 * is_flipped(info) if info.quantization else 0


def scale_of(info: TensorInfo) -> float:
    return info.quantization.scale if info.quantization else 1.0


def precision_of(info: TensorInfo) -> str | None:
    """The suffix of the kernels that compute on this tensor: "f32", "f16" or "q8"."""
    if info.quantization is None:
        return {"f": "f32", "e": "f16"}.get(info.dtype.char)
    per_tensor = info.dtype.itemsize == 1 and info.quantization.axis is None
    return "q8" if per_tensor and -128 <= stored_zero_point(info) <= 127 else None


def shared_precision(*infos: TensorInfo) -> str | None:
    """The precision of some tensors, if they all have the same one."""
    precision, *others = set(map(precision_of, infos))
    return None if others else precision
