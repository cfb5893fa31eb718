"""Packs a kernel's arguments, by name, into the C struct that ANN_ARGUMENTS declared."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.views import ABSOLUTE, View
from armnn_py.errors import UnsupportedError
from armnn_py.graph import Array
from armnn_py.sizes import Size

_OFFSET, _TENSOR, _POINTER = "n", "nn", "P"
_CODES = {
    "bool": "?",
    "int8_t": "b",
    "int16_t": "h",
    "int32_t": "i",
    "int64_t": "q",
    "ptrdiff_t": "n",
    "uintptr_t": "N",
    "float": "f",
    "ann_tensor": _TENSOR,
}
_SIGNED = "bhiqn"
_ADDRESS_WIDTH = _native.shared_constant("PATCH_ADDRESS")
_DECLARATION = re.compile(r"(?:const )?(\w+) ([^;]+);")
_DECLARATOR = re.compile(r"(\*?)(\w+)(?:\[(\d+)\])?")


class Grid(NamedTuple):
    """The offset of each pixel of some rows, as a table that is filled when a plan is bound to its sizes."""

    rows: int
    width: int
    row_stride: int
    pixel_stride: int


class _Field(NamedTuple):
    offset: int
    kind: str | Layout
    size: int
    length: int | None


class Layout:
    """The offsets of a struct's fields under the platform's alignment rules."""

    def __init__(self, declaration: str) -> None:
        self.fields: dict[str, _Field] = {}
        self.scalars: dict[str, tuple[int, Callable[..., None]]] = {}
        """The offset of each single number, and what writes it. Most fields are these."""
        self.size, self.alignment = 0, 1
        for type_name, declarators in _DECLARATION.findall(declaration):
            for star, name, length in _DECLARATOR.findall(declarators):
                kind = _POINTER if star else _CODES.get(type_name) or shared_layout(type_name)
                self._append(name, kind, int(length) if length else None)
        self.size += -self.size % self.alignment

    def _append(self, name: str, kind: str | Layout, length: int | None) -> None:
        if isinstance(kind, Layout):
            size, alignment = kind.size, kind.alignment
        else:
            size, alignment = struct.calcsize(kind), struct.calcsize(kind[0])
        self.size += -self.size % alignment
        self.fields[name] = _Field(self.size, kind, size, length)
        if isinstance(kind, str) and kind not in (_TENSOR, _POINTER) and length is None:
            self.scalars[name] = self.size, struct.Struct(kind).pack_into
        self.size += size * (length or 1)
        self.alignment = max(self.alignment, alignment)


@cache
def layout_of(declaration: str) -> Layout:
    return Layout(declaration)


def shared_layout(name: str) -> Layout:
    """A struct that `plan/layouts.c` lists."""
    return layout_of(_native.shared_layout(name))


@cache
def shared_enum(name: str) -> dict[str, int]:
    """The values of an enum that `plan/layouts.c` lists, by their names in lower case and without their first word."""
    values, value = {}, -1
    for member, stated in re.findall(r"[A-Z0-9]+_(\w+)(?: = (\d+))?", _native.shared_layout(name)):
        values[member.lower()] = value = int(stated) if stated else value + 1
    return values


class Arguments:
    """A filled struct. Fields that are left out, or None, are zero.

    Pointers take arrays or grids, tensors take views, and structs take dicts. Each list has the offsets of some fields.
    """

    def __init__(self, layout: Layout, values: Mapping[str, Any]) -> None:
        self.bytes = bytearray(layout.size)
        self.tensors: list[tuple[int, View]] = []
        self.tables: list[tuple[int, Array]] = []
        self.grids: list[tuple[int, Grid]] = []
        self.traced: list[tuple[int, int, Size]] = []
        """With their widths, the fields that are patched for each set of sizes."""
        try:
            self._fill(layout, 0, values)
        except struct.error as error:
            raise UnsupportedError(f"a size or a parameter is too large for CpuAcc's kernels: {error}") from error

    def _fill(self, layout: Layout, start: int, values: Mapping[str, Any]) -> None:
        scalars = layout.scalars
        for name, value in values.items():
            if value is not None and name in scalars and type(value) is not Size:
                offset, write = scalars[name]
                write(self.bytes, start + offset, value)
                continue
            offset, kind, size, length = layout.fields[name]
            if value is None:
                continue
            if length is None:
                self._put(kind, start + offset, value)
            elif len(value) > length:
                raise ValueError(f"{name} holds {length} values, not {len(value)}")
            elif isinstance(kind, str) and kind not in (_TENSOR, _POINTER) and Size not in map(type, value):
                struct.pack_into(kind * len(value), self.bytes, start + offset, *value)
            else:
                for index, item in enumerate(value):
                    self._put(kind, start + offset + index * size, item)

    def _put(self, kind: str | Layout, offset: int, value: Any) -> None:
        if isinstance(kind, Layout):
            self._fill(kind, offset, value)
        elif kind == _TENSOR:
            self.tensors.append((offset, value))
        elif kind == _POINTER and type(value) is Grid:
            self.grids.append((offset, value))
        elif kind == _POINTER:
            self.tables.append((offset, value))
            struct.pack_into(kind, self.bytes, offset, _native.address(value))
        elif type(value) is Size and kind in _SIGNED:
            self.traced.append((offset, struct.calcsize(kind), value))
        else:
            struct.pack_into(kind, self.bytes, offset, value)

    def locate_tensors(self) -> None:
        """Writes where the tensors are, once the arena has been laid out."""
        for offset, view in self.tensors:
            struct.pack_into(_OFFSET, self.bytes, offset, view.buffer.base)
            at, place = offset + struct.calcsize(_OFFSET), view.buffer.offset + view.offset
            if view.buffer.base != ABSOLUTE:
                self._put(_OFFSET, at, place)
            elif isinstance(place, Size):  # an address is unsigned, and one of 32 bits needs them all
                self.traced.append((at, _ADDRESS_WIDTH, place))
            else:
                struct.pack_into(_POINTER, self.bytes, at, place)
