"""Reads a FlatBuffer into dicts, lists and array views, checking every offset and length."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from armnn_py.errors import ParseError
from armnn_py.formats.flatbuffer.schema import UNKNOWN_SLOTS, Fields, Kind, Scalar, String, Struct, Table, Union, Vector

_u16, _i32, _u32 = (struct.Struct(code).unpack_from for code in ("<H", "<i", "<I"))

# Many offsets may point at one object, so a small file can describe a huge tree. Each object visited is
# charged to a budget that is a multiple of the file's size; this also bounds what callers do with the result.
_BUDGET_PER_BYTE = 8
_TABLE_COST = 48

_Decoder: TypeAlias = Callable[[int, Any], Any]
_Layout: TypeAlias = tuple[Fields, list[tuple[str, int, Any]], list[tuple[str, int, _Decoder, Any]]]


class TruncatedError(ParseError):
    """An offset or a length reaches past the end of the file."""


def read_flatbuffer(data: memoryview | bytes, root: Table) -> Fields:
    """The root table, decoded as `schema.py` describes. Arrays are views of `data`."""
    try:
        return _Reader(data).table(0, root)
    except (struct.error, IndexError, OverflowError):  # the last from an offset over 2 GB, on a 32-bit system
        raise _past_end(len(data)) from None


def _past_end(size: int) -> TruncatedError:
    return TruncatedError(
        f"the file is cut short or damaged: it refers to data beyond its {size:,} bytes; download or export it again"
    )


class _Reader:
    """Each decoder takes the position of a field. `struct` checks the far bound of every read."""

    def __init__(self, data: memoryview | bytes) -> None:
        self._data, self._size = data, len(data)
        self._budget = _BUDGET_PER_BYTE * self._size + 4096
        self._layouts: dict[tuple[Table, int], _Layout] = {}

    def table(self, field: int, schema: Table) -> Fields:
        data = self._data
        start = field + _u32(data, field)[0]
        key = schema, start - _i32(data, start)[0]
        defaults, scalars, others = self._layouts.get(key) or self._layout(*key)
        self._charge(_TABLE_COST)
        values = defaults.copy()
        for name, offset, unpack in scalars:
            values[name] = unpack(data, start + offset)[0]
        for name, offset, decode, kind in others:
            values[name] = decode(start + offset, kind)
        return values

    def _layout(self, schema: Table, vtable: int) -> _Layout:
        """Where the fields are, worked out once for all the tables that share a vtable."""
        size = _u16(self._data, vtable)[0] if vtable >= 0 else 0
        if size < 4 or size % 2:
            raise ParseError(f"the file is damaged: a {schema.name} table has no valid layout")
        self._charge(size)
        offsets = struct.unpack_from(f"<{size // 2 - 2}H", self._data, vtable + 4) + (0,) * schema.slot_count
        defaults, scalars, others = layout = self._layouts[schema, vtable] = schema.defaults.copy(), [], []
        if unknown := tuple(slot for slot in range(schema.slot_count, size // 2 - 2) if offsets[slot]):
            defaults[UNKNOWN_SLOTS] = unknown
        for name, (slot, kind) in schema.fields.items():
            if not (offset := offsets[slot]):
                continue
            if isinstance(kind, Scalar):
                scalars.append((name, offset, kind.format.unpack_from))
            elif isinstance(kind, Union):
                gap = offsets[slot + 1] - offset if offsets[slot + 1] else None
                others.append((name, offset, self._union, (kind, gap)))
            else:
                others.append((name, offset, self._decoder(kind), kind))
        return layout

    def _decoder(self, kind: Kind) -> _Decoder:
        if isinstance(kind, Vector):
            return self._array if isinstance(kind.element, Scalar) else self._list
        if isinstance(kind, String):
            return self._string
        return self._struct if isinstance(kind, Struct) else self.table

    def _charge(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise ParseError("the file is damaged: its parts overlap, and describe far more than it can hold")

    def _span(self, field: int, width: int) -> tuple[int, int]:
        """The position of a vector's first element, and its length."""
        start = field + _u32(self._data, field)[0] + 4
        count = _u32(self._data, start - 4)[0]
        if start + count * width > self._size:
            raise _past_end(self._size)
        self._charge(count * width)
        return start, count

    def _string(self, field: int, kind: String) -> str:
        start, count = self._span(field, 1)
        return str(self._data[start : start + count], "utf-8", "replace")

    def _array(self, field: int, kind: Any) -> Any:
        dtype = kind.element.dtype
        start, count = self._span(field, dtype.itemsize)
        if kind.check:
            kind.check(count)
        if dtype.kind == "b":  # numpy's booleans must be exactly 0 or 1
            return np.frombuffer(self._data, np.uint8, count, start) != 0
        return np.frombuffer(self._data, dtype, count, start)

    def _list(self, field: int, kind: Vector) -> list[Any]:
        start, count = self._span(field, 4)
        if kind.check:
            kind.check(count)
        decode, element = self._decoder(kind.element), kind.element
        return [decode(position, element) for position in range(start, start + 4 * count, 4)]

    def _struct(self, field: int, kind: Struct) -> Fields:
        return dict(zip(kind.names, kind.format.unpack_from(self._data, field), strict=True))

    def _union(self, field: int, kind_and_gap: tuple[Union, int | None]) -> tuple[int, Fields | None]:
        kind, gap = kind_and_gap
        tag = self._data[field]
        member = kind.members.get(tag)
        return tag, None if member is None or gap is None else self.table(field + gap, member)
