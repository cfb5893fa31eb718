"""Reads the members of a gzip, zip or tar archive into memory, within a size limit."""

from __future__ import annotations

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from armnn_py.errors import ParseError
from armnn_py.formats.detect import ZIP_END

# Weights hardly compress, so an archive that grows more than this is better unpacked by its owner.
_ALWAYS_ALLOWED = 32 << 20
_LARGEST_RATIO = 20
_LARGEST_LABEL_FILE = 4 << 20

_ZIP_ENTRY = struct.Struct("<4s4xHH4xII4xHHH8xI")
_ZIP64_TRAILER = 76
_STORED, _DEFLATED = 0, 8

_Reader: TypeAlias = Callable[[int], bytes]
"""Gives a member's content, up to a number of bytes."""


class Archive:
    """`names` lists the files; a gzip file has one, whose name is empty."""

    def __init__(self, data: memoryview) -> None:
        self._limit = max(_ALWAYS_ALLOWED, _LARGEST_RATIO * len(data))
        with _damage_reported():
            self._readers = _members(data)
        # macOS adds a "._" companion for every file.
        self.names = [name for name in self._readers if not name.rpartition("/")[2].startswith("._")]

    def read(self, name: str, limit: int | None = None) -> memoryview:
        limit = limit or self._limit
        with _damage_reported():
            content = self._readers[name](limit + 1)
        if len(content) > limit:
            raise ParseError(f"this archive unpacks to over {limit:,} bytes; if you trust it, unpack it first")
        return memoryview(content)

    def labels(self) -> list[str]:
        """The lines of the label file. Where there is one per language, the first is the model's own."""
        for name in self.names:
            if re.search(r"(label|class)[^/]*\.txt$", name, re.IGNORECASE):
                content = bytes(self.read(name, _LARGEST_LABEL_FILE))
                encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
                return [line.strip() for line in content.decode(encoding, "replace").rstrip().splitlines()]
        return []


def _members(data: memoryview) -> dict[str, _Reader]:
    if bytes(data[:2]) == b"\x1f\x8b":
        return {"": partial(_inflate, data, 16 + zlib.MAX_WBITS)}
    if bytes(data[257:262]) != b"ustar":
        return dict(_zip_members(data))
    import tarfile

    with tarfile.TarFile(fileobj=io.BytesIO(data)) as tar:
        return {each.name: partial(_stored, data[each.offset_data :][: each.size]) for each in tar if each.isreg()}


def _zip_members(data: memoryview) -> Iterator[tuple[str, _Reader]]:
    """Many models have their labels in a zip, and importing `zipfile` takes as long as reading a model."""
    tail = bytes(data[-(1 << 16) - 22 :])
    if (found := tail.rfind(ZIP_END)) < 0:
        raise ValueError("it has no directory")
    end = len(data) - len(tail) + found
    count, size, stated_start = struct.unpack_from("<HII", data, end + 10)
    position = end - size - (_ZIP64_TRAILER if tail[:found][-20:].startswith(b"PK\x06\x07") else 0)
    shift = position - stated_start  # whatever was put in front of the archive
    for _ in range(count):
        magic, flags, method, crc, packed, *lengths, offset = _ZIP_ENTRY.unpack_from(data, position)
        if magic != b"PK\x01\x02":
            raise ValueError("its directory is not valid")
        name = str(data[position + _ZIP_ENTRY.size :][: lengths[0]], "utf-8", "replace")
        position += _ZIP_ENTRY.size + sum(lengths)
        if not name.endswith("/"):
            yield name, partial(_unzip, data[offset + shift :], packed, None if flags & 1 else method, crc)


def _unzip(entry: memoryview, packed: int, method: int | None, crc: int, most: int) -> bytes:
    if method not in (_STORED, _DEFLATED):
        raise ParseError("this archive is encrypted or compressed in a rare way; unpack it and load the model inside")
    data = entry[30 + sum(struct.unpack_from("<HH", entry, 26)) :][:packed]
    content = _stored(data, most) if method == _STORED else _inflate(data, -zlib.MAX_WBITS, most)
    if len(content) < most and zlib.crc32(content) != crc:
        raise ValueError("its checksum is wrong")
    return content


def _stored(data: memoryview, most: int) -> bytes:
    return bytes(data[:most])


def _inflate(data: memoryview, window_bits: int, most: int) -> bytes:
    inflater = zlib.decompressobj(window_bits)
    content = inflater.decompress(data, most)
    if len(content) < most and not inflater.eof:
        raise ValueError("it ends early")
    return content


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (ParseError, MemoryError):
        raise
    except Exception as error:  # tarfile, zlib and struct each report damage in their own ways
        raise ParseError(f"this archive is cut short or damaged ({error}); download it again") from None
