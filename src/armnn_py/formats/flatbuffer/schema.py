"""Declarative FlatBuffers schemas, shared by the reader and the writer.

    POINT = Struct(x=U32, y=U32)
    SHAPE = Table("Shape", name=STRING, scale=F32(1.0), origin=POINT, sides=Vector(I32), fill=Union({1: COLOUR}))

| Kind              | Python value           | When absent        |
| ----------------- | ---------------------- | ------------------ |
| scalar            | int, float or bool     | its default        |
| STRING            | str                    | ""                 |
| Vector of scalars | one-dimensional array  | an empty array     |
| any other Vector  | list                   | ()                 |
| Table, Struct     | dict by field name     | None               |
| Union             | (tag, dict)            | (0, None)          |
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping
from typing import Any, Final, TypeAlias

import numpy as np

Fields: TypeAlias = dict[str, Any]

UNKNOWN_SLOTS: Final = "unknown slots"
"""The key under which a table lists the slots that the file fills and the schema lacks, if there are any."""


class Kind:
    """The type of a field."""

    default: Any = None


class Scalar(Kind):
    """A number or a bool, by its `struct` code. Calling one gives the same type with another default."""

    def __init__(self, code: str, default: float = 0) -> None:
        self.code, self.format, self.dtype = code, struct.Struct("<" + code), np.dtype("<" + code)
        self.default = self.format.unpack(self.format.pack(default))[0]

    def __call__(self, default: float) -> Scalar:
        return Scalar(self.code, default)


class String(Kind):
    """UTF-8 text."""

    default = ""


class Struct(Kind):
    """Scalars stored inline, each at its natural alignment."""

    def __init__(self, **fields: Scalar) -> None:
        widest = max(fields.values(), key=lambda field: field.format.size)
        self.names, self.alignment = tuple(fields), widest.format.size
        codes, size = "<", 0
        for field in fields.values():
            gap = -size % field.format.size
            codes, size = codes + "x" * gap + field.code, size + gap + field.format.size
        self.format = struct.Struct(codes + "x" * (-size % self.alignment))


class Vector(Kind):
    """Scalars, strings or tables. `check` sees the length before any element is read, and may raise."""

    def __init__(
        self, element: Scalar | String | Table, *, alignment: int = 4, check: Callable[[int], object] | None = None
    ) -> None:
        self.element, self.alignment, self.check = element, alignment, check
        self.default = np.frombuffer(b"", element.dtype) if isinstance(element, Scalar) else ()


class Union(Kind):
    """One of several tables. It takes two slots, the tag first. An unknown tag reads as (tag, None)."""

    default = (0, None)

    def __init__(self, members: Mapping[int, Table]) -> None:
        self.members = members


class Table(Kind):
    """Fields in slot order. A field of kind None holds a slot's place and is neither read nor written."""

    def __init__(self, name: str, /, **fields: Kind | None) -> None:
        self.name = name
        self.fields: dict[str, tuple[int, Kind]] = {}
        self.slot_count = 0
        for field, kind in fields.items():
            if kind is not None:
                self.fields[field] = self.slot_count, kind
            self.slot_count += 2 if isinstance(kind, Union) else 1
        self.defaults: Fields = {field: kind.default for field, (_, kind) in self.fields.items()}


BOOL, I8, U8, I16, U16, I32, U32, I64, U64, F32 = map(Scalar, "?bBhHiIqQf")
STRING: Final = String()
