"""Tensor descriptions and constants, to and from their tables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats.armnn.schema import DATA_TAGS, Target
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.graph import OPEN, Array, Quantization, Shape, TensorInfo
from armnn_py.limits import limits

_CODES = {"float16": 0, "float32": 1, "int32": 3, "bool": 4, "uint8": 6, "int16": 7, "int8": 8, "int64": 10}
_SYMMETRIC_INT8 = 9
_DTYPES = {code: name for name, code in _CODES.items()} | {2: "uint8", 5: "int16", _SYMMETRIC_INT8: "int8"}
_UNKNOWN_RANK, _RANKED, _SCALAR = range(3)
_MAX_RANK_20_08 = 5


class Tensor(NamedTuple):
    """A constant that a file holds."""

    value: Array
    quantization: Quantization | None


def decode_info(stored: Fields | None) -> TensorInfo:
    if stored is None:
        raise ParseError("a tensor has no description")
    if stored["data_type"] not in _DTYPES:
        raise UnsupportedError(f"data type {stored['data_type']}")
    dtype, shape = np.dtype(_DTYPES[stored["data_type"]]), _decode_shape(stored)
    quantization = None
    if dtype.kind in "iu" and len(stored["scales"]):
        quantization = Quantization(stored["scales"], 0, stored["axis"])
    elif dtype.kind in "iu" and stored["scale"] != 0 and not _is_plain_integer(dtype.itemsize, stored):
        quantization = Quantization(stored["scale"], stored["offset"])
    limits.check_tensor(shape or (), dtype.itemsize)
    return TensorInfo(shape, dtype, quantization)


def _is_plain_integer(itemsize: int, stored: Fields) -> bool:
    """Later releases give indices and sizes the scale 1, where earlier ones give them 0."""
    return itemsize >= 4 and (stored["scale"], stored["offset"]) == (1, 0)


def _decode_shape(stored: Fields) -> Shape | None:
    dimensionality, sizes, known = stored["dimensionality"], stored["dimensions"].tolist(), stored["specificity"]
    if dimensionality not in (_UNKNOWN_RANK, _RANKED, _SCALAR):
        raise UnsupportedError(f"dimensionality {dimensionality}")
    if dimensionality == _SCALAR:
        return ()
    if dimensionality == _UNKNOWN_RANK or not sizes:  # no sizes: a slot that was never given a description
        return None
    if len(known) not in (0, len(sizes)):
        raise ParseError(f"a tensor of rank {len(sizes)} says for {len(known)} dimension(s) whether they are known")
    return tuple(size if not len(known) or known[axis] else OPEN for axis, size in enumerate(sizes))


def encode_info(info: TensorInfo, *, symmetric: bool = False) -> Fields:
    """Describes a static tensor. `symmetric` prefers QSymmS8 to QAsymmS8, which are one type here."""
    stored: Fields = {"dimensions": info.dims or (1,), "data_type": _CODES[info.dtype.name], "scale": 0.0}
    if not info.dims:
        stored["dimensionality"] = _SCALAR
    if (quantization := info.quantization) is not None:
        stored.update(scale=quantization.scale, offset=quantization.zero_point)
        if quantization.axis is not None:
            stored.update(scales=quantization.scales, axis=quantization.axis)
        if info.dtype == np.int8 and (quantization.axis is not None or (symmetric and not quantization.zero_point)):
            stored["data_type"] = _SYMMETRIC_INT8
    return stored


def decode_constant(stored: Fields) -> Tensor:
    """A view of the file's bytes."""
    info, (tag, holder) = decode_info(stored["info"]), stored["data"]
    if holder is None or tag != DATA_TAGS[info.dtype.itemsize]:
        raise ParseError(f"a {info} constant has no data of that type")
    data = holder["data"]
    if not info.is_static or len(data) != info.size:
        raise ParseError(f"a {info} constant holds {len(data)} element(s)")
    value = data != 0 if info.dtype == bool else data.view(info.dtype)
    return Tensor(value.reshape(info.dims), info.quantization)


def encode_constant(tensor: Tensor, *, symmetric: bool = False) -> Fields:
    value = tensor.value
    info = encode_info(TensorInfo(value.shape, value.dtype, tensor.quantization), symmetric=symmetric)
    return {"info": info, "data": _encode_data(value)}


def _encode_data(value: Array) -> tuple[int, Fields]:
    return DATA_TAGS[value.itemsize], {"data": np.ascontiguousarray(value).reshape(-1).view(f"i{value.itemsize}")}


def tensor_refusal(info: TensorInfo, target: Target) -> str | None:
    """What the target cannot say about a tensor, if anything."""
    quantization, is_old = info.quantization, target is Target.V20_08
    if info.dtype.name not in _CODES or (is_old and info.dtype == np.int64):
        return f"{info.dtype} tensors"
    if not info.is_static:
        return "sizes that are known only when it runs"
    if quantization and quantization.axis is not None and (quantization.zero_points.any() or info.dtype == np.uint8):
        return "asymmetric per-axis quantisation"
    if is_old and info.rank > _MAX_RANK_20_08:
        return f"rank {info.rank}"
    if is_old and info.size == 0:
        return "empty tensors"
    if is_old and quantization is None and info.dtype.name in ("uint8", "int8", "int16"):
        return f"{info.dtype} tensors that are not quantised"
    return None


def decode_old_depthwise(stored: Fields) -> Tensor:
    """Reads [M, I, H, W] weights as [1, H, W, I * M]. Per-axis scales go by output channel, so no old axis fits."""
    info = stored["info"]
    value, quantization = decode_constant({**stored, "info": info and {**info, "scales": ()}})
    if value.ndim != 4:
        raise ParseError(f"its weights have shape {value.shape}, not four dimensions")
    multiplier, channels, height, width = value.shape
    if value.dtype.kind in "iu" and len(info["scales"]):
        quantization = Quantization(info["scales"], 0, 3)
    return Tensor(value.transpose(2, 3, 1, 0).reshape(1, height, width, channels * multiplier), quantization)


def encode_old_depthwise(weights: Tensor, channels: int) -> Fields:
    stored, (_, height, width, _) = encode_constant(weights), weights.value.shape
    value = weights.value.reshape(height, width, channels, -1).transpose(3, 2, 0, 1)
    return {"info": {**stored["info"], "dimensions": value.shape, "axis": 0}, "data": _encode_data(value)}
