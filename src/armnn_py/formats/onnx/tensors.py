"""ONNX's element types, and stored tensors as arrays: in the file, beside it, or sparse."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from armnn_py.errors import ParseError, UnsupportedError
from armnn_py.formats.nibbles import Nibbles
from armnn_py.formats.onnx.external import DataFiles
from armnn_py.formats.onnx.schema import SparseTensorProto, TensorProto
from armnn_py.formats.protobuf import joined, varints
from armnn_py.graph import Array
from armnn_py.limits import limits

_TYPE_NAMES: Final = (
    *("undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string", "bool", "float16"),
    *("float64", "uint32", "uint64", "complex64", "complex128", "bfloat16", "float8e4m3fn", "float8e4m3fnuz"),
    *("float8e5m2", "float8e5m2fnuz", "uint4", "int4", "float4e2m1", "float8e8m0", "uint2", "int2"),
)
_DTYPES: Final = {code: np.dtype(_TYPE_NAMES[code]) for code in (1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)}
STRING: Final = 8
_UINT4, _INT4 = 21, 22
_EXTERNAL: Final = 1
_LONGEST_VARINT: Final = 10
_WORTH_MOVING: Final = 4096


def element_type(code: int) -> np.dtype[Any]:
    """The numpy type for one of ONNX's type numbers."""
    if code not in _DTYPES:
        raise UnsupportedError(_describe_type(code))
    return _DTYPES[code]


def _describe_type(code: int) -> str:
    return f"the type {_TYPE_NAMES[code] if 0 <= code < len(_TYPE_NAMES) else code}"


class Foreign(NamedTuple):
    """A value of a type that no tensor here has. Operators refuse it, unless they take its `nibbles`."""

    description: str
    nibbles: Nibbles | None = None
    strings: tuple[str, ...] | None = None  # of a list of strings, which may be class labels


class TensorReader:
    """Makes arrays of one file's tensors, without copying where it can."""

    def __init__(self, data: memoryview, data_files: DataFiles) -> None:
        self._data, self._data_files = data, data_files
        self._address = np.frombuffer(data, np.uint8).ctypes.data

    def dense(self, tensor: TensorProto) -> Array | Foreign:
        what = f"tensor {tensor.name!r}"
        self._data_files.note(tensor)
        if tensor.segment is not None:
            return Foreign("a tensor stored in segments")
        if tensor.data_type in (_UINT4, _INT4):
            count = _checked_count(tensor.dims, 1, what)
            pairs = self._values(tensor, np.dtype(np.uint8), (count + 1) // 2, what)
            codes = Nibbles(pairs.view(np.int8 if tensor.data_type == _INT4 else np.uint8), tuple(tensor.dims))
            return Foreign(_describe_type(tensor.data_type), codes)
        if tensor.data_type == STRING and list(tensor.dims) == [len(tensor.string_data)]:
            return Foreign(_describe_type(STRING), strings=tuple(tensor.string_data))
        if (dtype := _DTYPES.get(tensor.data_type)) is None:
            return Foreign(_describe_type(tensor.data_type))
        values = self._values(tensor, dtype, _checked_count(tensor.dims, dtype.itemsize, what), what)
        return np.asarray(values.view(np.uint8) != 0 if dtype.kind == "b" else values).reshape(tensor.dims)

    def sparse(self, tensor: SparseTensorProto) -> Array | Foreign:
        what = f"sparse tensor {tensor.values.name!r}"
        values, indices = self.dense(tensor.values), self.dense(tensor.indices)
        if isinstance(values, Foreign):
            return Foreign(values.description)
        count = _checked_count(tensor.dims, values.itemsize, what)
        sizes = tensor.dims if isinstance(indices, np.ndarray) and indices.ndim == 2 else [count]
        if isinstance(indices, Foreign) or indices.dtype.kind != "i" or indices.size != values.size * len(sizes):
            raise ParseError(f"{what} needs one integer index for each value")
        indices = indices.reshape(values.size, len(sizes))
        if not sizes or (indices < 0).any() or (indices >= sizes).any():
            raise ParseError(f"{what} has an index outside its shape {list(tensor.dims)}")
        result = np.zeros(sizes, values.dtype)
        result[tuple(indices.T)] = values.ravel()
        return result.reshape(tensor.dims)

    def _values(self, tensor: TensorProto, dtype: np.dtype[Any], count: int, what: str) -> Array:
        if tensor.data_location == _EXTERNAL:
            stored = self._data_files.read(tensor, count * dtype.itemsize, what)
        elif tensor.raw_data is not None:
            stored = tensor.raw_data
        elif dtype in (np.float32, np.float64):
            stored = joined(tensor.float_data if dtype == np.float32 else tensor.double_data)
        else:
            chunks = tensor.int32_data or tensor.int64_data or tensor.uint64_data
            if sum(map(len, chunks)) > count * _LONGEST_VARINT:
                raise ParseError(f"{what} has more values than its shape {list(tensor.dims)} holds")
            stored = varints(chunks).astype(f"u{dtype.itemsize}").view(np.uint8).data
        if stored.nbytes != count * dtype.itemsize:
            raise ParseError(
                f"{what} of shape {list(tensor.dims)} needs {count * dtype.itemsize:,} bytes but has {stored.nbytes:,}"
            )
        values = np.frombuffer(stored, dtype)
        if values.flags.aligned:
            return values
        return values.copy() if values.nbytes < _WORTH_MOVING else self._aligned(values)

    def _aligned(self, values: Array) -> Array:
        """Slides values back over their own field header, which has been read, so that they are not held twice."""
        address = values.__array_interface__["data"][0]
        shift, start = address % values.itemsize, address - self._address
        header = 1 + (values.nbytes.bit_length() + 6) // 7
        if self._data.readonly or shift > header or not header <= start <= len(self._data) - values.nbytes:
            return values.copy()
        target = self._data[start - shift : start - shift + values.nbytes]
        target[:] = self._data[start : start + values.nbytes]
        return np.frombuffer(target, values.dtype)


def dense_bytes(tensor: SparseTensorProto) -> int:
    itemsize = _DTYPES.get(tensor.values.data_type, np.dtype(np.uint8)).itemsize
    return itemsize * _checked_count(tensor.dims, itemsize, f"sparse tensor {tensor.values.name!r}")


def _checked_count(dims: Sequence[int], itemsize: int, what: str) -> int:
    limits.check_tensor(dims, itemsize, what)
    if min(dims, default=0) < 0:
        raise ParseError(f"{what} has the negative shape {list(dims)}")
    return math.prod(dims)
