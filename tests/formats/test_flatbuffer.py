import struct

import numpy as np
import pytest

from armnn_py.errors import InvalidArgumentError, ParseError
from armnn_py.formats.flatbuffer.reader import read_flatbuffer
from armnn_py.formats.flatbuffer.schema import (
    BOOL,
    F32,
    I8,
    I64,
    STRING,
    U8,
    U32,
    UNKNOWN_SLOTS,
    Struct,
    Table,
    Union,
    Vector,
)
from armnn_py.formats.flatbuffer.writer import write_flatbuffer

LEAF = Table("Leaf", text=STRING, data=Vector(U8, alignment=16))
ROOT = Table(
    "Root",
    scale=F32(0.1),
    retired=None,
    point=Struct(tag=I8, x=U32),
    choice=Union({2: LEAF}),
    leaves=Vector(LEAF),
    wide=Vector(I64),
    flag=BOOL(True),
)
FULL = {
    "scale": 2.5,
    "point": {"tag": -3, "x": 7},
    "choice": (2, {"text": "grüß"}),
    "leaves": [{"data": b"abc"}, {"text": "second"}],
    "wide": [1 << 40, -1],
    "flag": False,
}


def test_every_kind_survives_a_round_trip():
    data = write_flatbuffer(FULL, ROOT, b"TEST")
    root = read_flatbuffer(data, ROOT)
    assert data[4:8] == b"TEST"
    assert (root["scale"], root["point"], root["flag"]) == (2.5, FULL["point"], False)
    assert (root["choice"][0], root["choice"][1]["text"]) == (2, "grüß")
    assert [(leaf["text"], leaf["data"].tobytes()) for leaf in root["leaves"]] == [("", b"abc"), ("second", b"")]
    assert root["wide"].tolist() == FULL["wide"]
    assert np.shares_memory(root["wide"], np.frombuffer(data, np.uint8))
    assert data.index(b"abc") % 16 == 0
    assert write_flatbuffer(dict(reversed(FULL.items())), ROOT, b"TEST") == data


def test_absent_fields_take_their_defaults():
    root = read_flatbuffer(write_flatbuffer({}, ROOT), ROOT)
    assert root.pop("wide").size == 0
    assert root == {"scale": np.float32(0.1), "point": None, "choice": (0, None), "leaves": (), "flag": True}


def test_what_the_schema_lacks_is_reported():
    older = Table("Root", scale=F32, retired=None, point=None, choice=Union({}))
    root = read_flatbuffer(write_flatbuffer(FULL, ROOT), older)
    assert root["choice"] == (2, None)
    assert root[UNKNOWN_SLOTS] == (5, 6, 7)


@pytest.mark.parametrize("values", [{"typo": 1}, {"point": {"tag": 300, "x": 0}}, {"leaves": [{"data": [256]}]}])
def test_values_that_do_not_fit_are_refused(values):
    with pytest.raises(InvalidArgumentError):
        write_flatbuffer(values, ROOT)


def test_damage_is_a_parse_error():
    data, random, refused = write_flatbuffer(FULL, ROOT), np.random.default_rng(0), 0
    for size in range(len(data) - 8):
        with pytest.raises(ParseError):
            read_flatbuffer(data[:size], ROOT)
    for _ in range(3000):
        damaged = bytearray(data)
        damaged[random.integers(len(data))] = random.integers(256)
        try:
            read_flatbuffer(bytes(damaged), ROOT)
        except ParseError:
            refused += 1
    assert refused > 500


def test_aliased_tables_cannot_multiply_the_work():
    count = 500
    data = bytearray(write_flatbuffer({"leaves": [{"data": bytes(5000)}] + [{}] * (count - 1)}, ROOT))
    first = data.index(struct.pack("<I", count)) + 4
    (offset,) = struct.unpack_from("<I", data, first)
    struct.pack_into(f"<{count}I", data, first, *(offset - 4 * index for index in range(count)))
    with pytest.raises(ParseError, match="overlap"):
        read_flatbuffer(bytes(data), ROOT)
