"""The types that kernels take, as kernels/elements.cl knows them."""

from __future__ import annotations

import armnn_py as ann
from armnn_py.gpu.aliases import Fields

_NAMES = {"float32": "float", "float16": "half", "int8": "char", "uint8": "uchar"}
_WORDS = {1: "uchar", 2: "ushort", 4: "uint"}
_VECTOR_BYTES = 16
_EXTREME_SCALE = 2.0**60  # within it, no code's real value, square or inverse leaves float32


def storage_refusal(info: ann.TensorInfo) -> str | None:
    """Why a tensor cannot even be copied."""
    return None if info.dtype.name in _NAMES else f"its kernels take float32, float16 and 8 bits, not {info.dtype}"


def arithmetic_refusal(*infos: ann.TensorInfo) -> str | None:
    """Why kernels cannot read or write the real values of these tensors."""
    for info in infos:
        if reason := storage_refusal(info):
            return reason
        if info.quantization is None and info.dtype.kind != "f":
            return f"it computes with {info.dtype} only if that is quantised"
        if info.quantization and info.quantization.axis is not None:
            return "only weights may have a scale for each channel"
        if info.quantization and not 1 / _EXTREME_SCALE <= info.quantization.scale <= _EXTREME_SCALE:
            return f"the scale {info.quantization.scale:g} is too extreme"
    return None


def lanes(*infos: ann.TensorInfo) -> int:
    """How many elements of the narrowest type make 128 bits."""
    return _VECTOR_BYTES // min(info.dtype.itemsize for info in infos)


def type_name(info: ann.TensorInfo) -> str:
    return _NAMES[info.dtype.name]


def word_name(info: ann.TensorInfo) -> str:
    """For copies, which do not mind what the bits mean."""
    return _WORDS[info.dtype.itemsize]


def zero_point(info: ann.TensorInfo) -> int:
    return info.quantization.zero_point if info.quantization else 0


def coding(info: ann.TensorInfo) -> Fields:
    scale = info.quantization.scale if info.quantization else 1.0
    return {"scale": scale, "inverse_scale": 1 / scale, "zero_point": zero_point(info)}
