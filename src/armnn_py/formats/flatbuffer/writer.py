"""Writes dicts, lists and arrays as a FlatBuffer. Equal values give equal bytes."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from typing import Any

import flatbuffers  # type: ignore[import-untyped,unused-ignore]
import numpy as np

from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import U8, UNKNOWN_SLOTS, Kind, Scalar, String, Struct, Table, Union, Vector


def write_flatbuffer(values: Mapping[str, Any], root: Table, identifier: bytes | None = None) -> bytes:
    """Encodes values of the forms that `schema.py` describes.

    Fields that are missing or None, and scalars at their default, are left out. Empty strings and
    vectors are written.
    """
    builder = flatbuffers.Builder(1024)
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
        array = _exact_array(value, kind.element.dtype)
        builder.StartVector(array.itemsize, array.size, max(array.itemsize, kind.alignment))
        _place(builder, array.tobytes())
    else:
        elements = [_child(builder, element, kind.element) for element in value]
        builder.StartVector(4, len(elements), 4)
        for element in reversed(elements):
            builder.PrependUOffsetTRelative(element)
    return int(builder.EndVector())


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
