"""Reads the flat FlexBuffers maps in which TFLite's custom operators keep their options."""

from __future__ import annotations

import struct
from typing import Any

from armnn_py.errors import ParseError

_INT, _UINT, _FLOAT, _STRING, _MAP, _VECTOR, _INT_VECTOR, _BOOL = 1, 2, 3, 5, 9, 10, 11, 26
_FLOAT_CODES = {4: "<f", 8: "<d"}
_LONGEST = 256  # of any map, vector, key or string, which bounds the work


def read_flexbuffer_map(data: bytes) -> dict[str, Any]:
    """Values are numbers, booleans, strings or lists of numbers; those of any other type are None."""
    try:
        root_width, kind, width = data[-1], data[-2] >> 2, 1 << (data[-2] & 3)
        if kind != _MAP:
            raise ValueError
        start = _follow(data, len(data) - 2 - root_width, root_width)
        keys, key_width = _follow(data, start - 3 * width, width), _integer(data, start - 2 * width, width)
        values = _elements(data, start, width, nested=False)
        return {_key(data, _follow(data, keys + i * key_width, key_width)): value for i, value in enumerate(values)}
    except (IndexError, KeyError, ValueError, struct.error):
        raise ParseError("the options of a custom operator are damaged") from None


def _integer(data: bytes, position: int, width: int, *, signed: bool = False) -> int:
    if width not in (1, 2, 4, 8) or not 0 <= position <= len(data) - width:
        raise IndexError
    return int.from_bytes(data[position : position + width], "little", signed=signed)


def _follow(data: bytes, position: int, width: int) -> int:
    if (target := position - _integer(data, position, width)) < 0:
        raise IndexError
    return target


def _length(data: bytes, start: int, width: int) -> int:
    if (length := _integer(data, start - width, width)) > _LONGEST:
        raise ValueError
    return length


def _key(data: bytes, start: int) -> str:
    return data[start : data.index(0, start, start + _LONGEST)].decode()


def _elements(data: bytes, start: int, width: int, *, nested: bool) -> list[Any]:
    count = _length(data, start, width)
    return [_value(data, start + i * width, width, data[start + count * width + i], nested) for i in range(count)]


def _value(data: bytes, position: int, width: int, packed_type: int, nested: bool) -> Any:
    kind, own_width = packed_type >> 2, 1 << (packed_type & 3)
    if kind in (_INT, _UINT, _BOOL):
        return _integer(data, position, width, signed=kind == _INT)
    if kind == _FLOAT:
        return struct.unpack_from(_FLOAT_CODES[width], data, position)[0]
    if nested or kind not in (_STRING, _VECTOR, _INT_VECTOR):
        return None
    start = _follow(data, position, width)
    if kind == _VECTOR:
        return _elements(data, start, own_width, nested=True)
    length = _length(data, start, own_width)
    if kind == _STRING:
        return data[start : start + length].decode()
    return [_integer(data, start + i * own_width, own_width, signed=True) for i in range(length)]
