import struct

import pytest

import armnn_py as ann
from armnn_py.formats.protobuf import FLOAT, INT, NUMBERS, STRING, Message, decode, field, repeated, varints


class Sample(Message):
    name = field(1, STRING, "")
    counts = repeated(2, INT)
    weights = repeated(3, FLOAT)
    inner = field(4, lambda: Sample)
    long = repeated(5, NUMBERS)
    words = repeated(7, STRING)


def varint(value):
    value %= 2**64
    groups = [value >> shift & 127 for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def delimited(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def parse(content):
    return decode(Sample, memoryview(content))


def test_packed_and_unpacked_numbers_read_alike():
    values = [0, 127, 128, 2**14, -1, 2**63 - 1, -(2**63)]
    for number, read in ((2, lambda message: message.counts), (5, lambda message: varints(message.long).tolist())):
        assert read(parse(delimited(number, b"".join(map(varint, values))))) == values
        assert read(parse(b"".join(varint(number << 3) + varint(value) for value in values))) == values
    assert parse(b"\x1d\x00\x00\x80\x3f" + delimited(3, b"\x00\x00\x00\x40")).weights == [1.0, 2.0]


@pytest.mark.parametrize("count", [1023, 1024, 1025, 30_000])
def test_long_lists_are_read_whole_and_do_not_count_as_fields(count, monkeypatch):
    monkeypatch.setattr(ann.limits, "layers", 2500)
    counts, weights = [(-7) ** (at % 23) for at in range(count)], [at / 4 for at in range(count)]
    words = [("LEAF", "", "é")[at % 3] for at in range(count)] + ["long" * 40]
    unpacked = b"".join(b"\x10" + varint(each) for each in counts)
    unpacked += b"".join(b"\x1d" + struct.pack("<f", each) for each in weights)
    packed = delimited(2, b"".join(map(varint, counts))) + delimited(3, struct.pack(f"<{count}f", *weights))
    for numbers in (unpacked, packed):
        content = numbers + b"".join(delimited(7, each.encode()) for each in words) + b"\x10\x05"
        message = parse(content)
        assert (list(message.counts), list(message.weights), message.words) == ([*counts, 5], weights, words)
        with pytest.raises(ann.ParseError, match="cut short"):
            parse(numbers[:-1])


def test_unknown_fields_are_skipped_and_absent_ones_default():
    message = parse(delimited(99, b"abc") + b"\x31" + bytes(8) + delimited(4, delimited(1, "é".encode() + b"\xff")))
    assert (message.name, message.counts, message.inner.name) == ("", (), "é\\xff")


@pytest.mark.parametrize(
    "content",
    [
        b"\x0a\x05ab",
        b"\x10",
        b"\x10" + b"\x80" * 11,
        b"\x0b",
        b"\x08\x01",
        b"\x00\x00",
        b"\x0a" + varint(-3),
        b"\x1a\x01x",
    ],
)
def test_damage_is_a_parse_error(content):
    with pytest.raises(ann.ParseError, match="damaged"):
        parse(content)


def test_depth_and_number_of_fields_are_limited(monkeypatch):
    nested = b""
    for _ in range(200):
        nested = delimited(4, nested)
    with pytest.raises(ann.UnsupportedError, match="nested"):
        parse(nested)
    monkeypatch.setattr(ann.limits, "layers", 10)
    with pytest.raises(ann.UnsupportedError, match=r"limits\.layers"):
        parse(b"\x22\x00" * 100)
