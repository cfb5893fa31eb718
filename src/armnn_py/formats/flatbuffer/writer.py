"""Writes dicts, lists and arrays as a FlatBuffer. Equal values give equal bytes."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any

import flatbuffers  # type: ignore[import-untyped,unused-ignore]
import numpy as np

from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import U8, UNKNOWN_SLOTS, Kind, Scalar, String, Struct, Table, Union, Vector

_SHORTEST_SHARED = 8


class _Builder(flatbuffers.Builder):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(1024)
        # By the id of an array, which is held so that the id stays its own.
        self.vectors: dict[tuple[int, Vector], tuple[object, int]] = {}


def write_flatbuffer(values: Mapping[str, Any], root: Table, identifier: bytes | None = None) -> bytes:
    """Encodes values of the forms that `schema.py` describes.

    Fields that are missing or None, and scalars at their default, are left out. Empty strings and
    vectors are written.
    """
    builder = _Builder()
    try:
        builder.Finish(_table(builder, values, root), identifier)
    except flatbuffers.builder.BuilderSizeError:
        raise UnsupportedError("a FlatBuffer cannot hold more than 2 GB") from None
    return bytes(builder.Output())


def _table(builder: Any, values: Mapping[str, Any], schema: Table) -> int:
    if strangers := values.keys() - schema.fields.keys() - {UNKNOWN_SLOTS}:
        raise InvalidArgumentError(f"a {schema.name} table has no field {min(strangers)!r}")
    inline: list[tuple[int, bytes, int]] = []
    children: list[tuple[int, int]] = []
    for name, (slot, kind) in schema.fields.items():
        if (value := values.get(name)) is None:
            continue
        try:
            if isinstance(kind, Scalar):
                if (packed := kind.format.pack(value)) != kind.format.pack(kind.default):
                    inline.append((slot, packed, len(packed)))
            elif isinstance(kind, Struct):
                inline.append((slot, kind.format.pack(*(value[field] for field in kind.names)), kind.alignment))
            elif isinstance(kind, Union):
                tag, member = value
                if tag:
                    inline.append((slot, U8.format.pack(tag), 1))
                if member is not None:
                    children.append((slot + 1, _table(builder, member, kind.members[tag])))
            elif not (isinstance(value, np.ndarray) and value is kind.default):  # a vector that was read as absent
                children.append((slot, _child(builder, value, kind)))
        except (struct.error, OverflowError) as error:
            raise InvalidArgumentError(f"{schema.name}.{name} cannot hold {value!r}: {error}") from None
    builder.StartObject(schema.slot_count)
    for slot, child in children:
        builder.PrependUOffsetTRelativeSlot(slot, child, 0)
    for slot, packed, alignment in sorted(inline, key=lambda field: -field[2]):
        builder.Prep(alignment, len(packed))
        _place(builder, packed)
        builder.Slot(slot)
    return int(builder.EndObject())


def _child(builder: Any, value: Any, kind: Kind) -> int:
    if isinstance(kind, String):
        return int(builder.CreateString(value, errors="replace"))
    if isinstance(kind, Table):
        return _table(builder, value, kind)
    assert isinstance(kind, Vector)
    if isinstance(kind.element, Scalar):
        return _array(builder, value, kind, kind.element.dtype)
    elements = [_child(builder, element, kind.element) for element in value]
    builder.StartVector(4, len(elements), 4)
    for element in reversed(elements):
        builder.PrependUOffsetTRelative(element)
    return int(builder.EndVector())


def _array(builder: Any, value: Any, kind: Vector, dtype: np.dtype[Any]) -> int:
    """An array that comes twice, as a constant's scales do, is stored once. Readers distrust more sharing than that."""
    if earlier := builder.vectors.pop((id(value), kind), None):
        return int(earlier[1])
    array = _exact_array(value, dtype)
    builder.StartVector(array.itemsize, array.size, max(array.itemsize, kind.alignment))
    _place(builder, array.tobytes())
    offset = int(builder.EndVector())
    if isinstance(value, np.ndarray) and array.size >= _SHORTEST_SHARED:
        builder.vectors[id(value), kind] = value, offset
    return offset


def _exact_array(value: Any, dtype: np.dtype[Any]) -> np.ndarray[Any, Any]:
    given = np.frombuffer(value, dtype) if isinstance(value, bytes) else np.asarray(value)
    array = given.astype(dtype, copy=False)
    if dtype.kind in "iu" and array is not given and not np.array_equal(array, given):
        raise OverflowError(f"its elements are {dtype}")
    return array


def _place(builder: Any, packed: bytes) -> None:
    """Copies bytes into room that the builder has already made."""
    builder.head -= len(packed)
    builder.Bytes[builder.head : builder.head + len(packed)] = packed
