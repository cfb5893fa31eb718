"""PyArmNN's mutable shapes and tensor descriptions."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from typing import Any, Final

import numpy as np

import armnn_py as ann
from armnn_py.compat.pyarmnn.constants import CONSTANTS

_TYPES: dict[str, type[np.generic]] = {
    "Float16": np.float16,
    "Float32": np.float32,
    "QAsymmU8": np.uint8,
    "Signed32": np.int32,
    "Boolean": np.bool_,
    "QSymmS16": np.int16,
    "QSymmS8": np.int8,
    "QAsymmS8": np.int8,
    "Signed64": np.int64,
}
NUMPY_TYPES: Final = {CONSTANTS[f"DataType_{name}"]: numpy_type for name, numpy_type in _TYPES.items()}
_DATA_TYPES = {np.dtype(numpy_type): number for number, numpy_type in NUMPY_TYPES.items()}
_QUANTIZED = {CONSTANTS[f"DataType_{name}"] for name in _TYPES if name.startswith("Q")}


class TensorShape:
    def __init__(self, shape: tuple[Any, ...]) -> None:
        if not isinstance(shape, tuple):
            raise TypeError("Argument is not a tuple")
        try:
            self._sizes = [int(size) for size in shape]
        except (TypeError, ValueError, OverflowError):
            raise TypeError("All elements must be numbers") from None
        if not shape:
            raise ann.InvalidArgumentError("Tensor numDimensions must be greater than 0")
        if min(self._sizes) < 0:
            raise ann.InvalidArgumentError(f"the shape {shape} has a negative size")

    def GetNumDimensions(self) -> int:
        return len(self._sizes)

    def GetNumElements(self) -> int:
        return math.prod(self._sizes) if self._sizes else 0

    def _checked(self, index: int) -> int:
        if not -len(self) <= index < len(self):
            raise ann.InvalidArgumentError(f"Invalid dimension index: {index} (number of dimensions is {len(self)})")
        return index

    def __getitem__(self, index: int) -> int:
        return self._sizes[self._checked(index)]

    def __setitem__(self, index: int, size: int) -> None:
        self._sizes[self._checked(index)] = TensorShape((size,))[0]

    def __iter__(self) -> Iterator[int]:
        return iter(self._sizes)

    def __len__(self) -> int:
        return len(self._sizes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorShape) and self._sizes == other._sizes

    def __repr__(self) -> str:
        sizes = ", ".join(map(str, self))
        return f"TensorShape{{Shape({sizes}), NumDimensions: {len(self)}, NumElements: {self.GetNumElements()}}}"


def shape_of(sizes: Iterable[int]) -> TensorShape:
    """Unlike the constructor, this can make the shape of no dimensions, which means "not set"."""
    shape = object.__new__(TensorShape)
    shape._sizes = list(sizes)
    return shape


def copy_shape(shape: TensorShape) -> TensorShape:
    if not isinstance(shape, TensorShape):
        raise TypeError(f"expected a TensorShape, not {shape!r}")
    return shape_of(shape)


class TensorInfo:
    """`TensorInfo()`, `TensorInfo(other)` or `TensorInfo(shape, dataType, ...)`."""

    def __init__(
        self,
        shape: TensorShape | TensorInfo | None = None,
        dataType: int = CONSTANTS["DataType_Float32"],
        quantizationScale: float = 0.0,
        quantizationOffset: int = 0,
        isConstant: bool = False,
    ) -> None:
        if isinstance(shape, TensorInfo):
            vars(self).update(vars(shape))
            self.SetShape(shape.GetShape())
            return
        self.SetShape(shape_of(()) if shape is None else shape)
        self.SetDataType(dataType)
        self.SetQuantizationScale(quantizationScale)
        self.SetQuantizationOffset(quantizationOffset)
        self.SetConstant(isConstant)

    def GetShape(self) -> TensorShape:
        return self._shape

    def SetShape(self, newShape: TensorShape) -> None:
        self._shape = copy_shape(newShape)

    def GetDataType(self) -> int:
        return self._data_type

    def SetDataType(self, type: int) -> None:
        self._data_type = int(type)

    def GetQuantizationScale(self) -> float:
        return self._scale

    def SetQuantizationScale(self, scale: float) -> None:
        self._scale = float(np.float32(scale))

    def GetQuantizationOffset(self) -> int:
        return self._offset

    def SetQuantizationOffset(self, offset: int) -> None:
        self._offset = int(offset)

    def IsConstant(self) -> bool:
        return self._is_constant

    def SetConstant(self, IsConstant: bool = True) -> None:
        self._is_constant = bool(IsConstant)

    def GetNumDimensions(self) -> int:
        return self._shape.GetNumDimensions()

    def GetNumElements(self) -> int:
        return self._shape.GetNumElements()

    def GetNumBytes(self) -> int:
        numpy_type = NUMPY_TYPES.get(self._data_type)
        return self.GetNumElements() * np.dtype(numpy_type).itemsize if numpy_type else 0

    def IsQuantized(self) -> bool:
        return self._data_type in _QUANTIZED

    def IsTypeSpaceMatch(self, other: TensorInfo) -> bool:
        same_scale = (self._scale, self._offset) == (other._scale, other._offset)
        return self._data_type == other._data_type and (same_scale or not self.IsQuantized())

    def __repr__(self) -> str:
        return (
            f"TensorInfo{{DataType: {self._data_type}, IsQuantized: {self.IsQuantized():d}, "
            f"QuantizationScale: {self._scale:f}, QuantizationOffset: {self._offset}, "
            f"NumDimensions: {self.GetNumDimensions()}, NumElements: {self.GetNumElements()}}}"
        )


def native_info(info: TensorInfo) -> ann.TensorInfo:
    if info.GetDataType() not in NUMPY_TYPES:
        raise ann.UnsupportedError(f"The data type provided for this Tensor is not supported: {info.GetDataType()}")
    dtype, scale = np.dtype(NUMPY_TYPES[info.GetDataType()]), info.GetQuantizationScale()
    # Later releases give plain 32-bit integers the scale 1.
    is_scaled = scale != 0 and (info.IsQuantized() or (dtype.kind == "i" and scale != 1))
    quantization = ann.Quantization(scale, info.GetQuantizationOffset()) if is_scaled else None
    return ann.TensorInfo(tuple(info.GetShape()) or None, dtype, quantization)


def info_from_native(info: ann.TensorInfo, name: str) -> TensorInfo:
    """A scalar becomes a tensor of shape (1,)."""
    if info.dtype not in _DATA_TYPES or not info.is_static:
        raise ann.UnsupportedError(f"PyArmNN cannot describe {name!r}, which is {info}; use armnn_py.load")
    scale, offset = (info.quantization.scale, info.quantization.zero_point) if info.quantization else (0.0, 0)
    return TensorInfo(shape_of(info.dims or (1,)), _DATA_TYPES[info.dtype], scale, offset)
