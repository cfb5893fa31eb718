"""Reads the members of a gzip, zip or tar archive into memory, within a size limit."""

from __future__ import annotations

import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias

from armnn_py.errors import ParseError

# Weights hardly compress, so an archive that grows more than this is better unpacked by its owner.
_ALWAYS_ALLOWED = 32 << 20
_LARGEST_RATIO = 20
_LARGEST_LABEL_FILE = 16 << 20

_GZIP_START, _ZIP_START, _ZIP_END = b"\x1f\x8b\x08", b"PK\x03\x04", b"PK\x05\x06"

_Reader: TypeAlias = Callable[[int], bytes]
"""Gives a member's content, up to a number of bytes."""


def starts_as_archive(head: bytes) -> bool:
    # MediaPipe pads the front of a .task bundle, to align the models in it.
    return head[:64].lstrip(b"\0").startswith((_ZIP_START, _ZIP_END)) or head.startswith(_GZIP_START) or _is_tar(head)


def ends_as_zip(data: memoryview) -> bool:
    return bytes(data[-22:-18]) == _ZIP_END


class Archive:
    """`names` lists the files; a gzip file has one, whose name is empty."""

    def __init__(self, data: bytes) -> None:
        self._limit = max(_ALWAYS_ALLOWED, _LARGEST_RATIO * len(data))
        with _damage_reported():
            if data.startswith(_GZIP_START):
                self._readers: dict[str, _Reader] = {"": partial(_gunzip, data)}
            else:
                self._readers = _tar_members(data) if _is_tar(data) else _zip_members(data)
        # macOS adds a "._" companion for every file.
        self.names = [name for name in self._readers if not name.rpartition("/")[2].startswith("._")]

    def read(self, name: str, limit: int | None = None) -> bytes:
        limit = limit or self._limit
        with _damage_reported():
            content = self._readers[name](limit + 1)
        if len(content) > limit:
            raise ParseError(f"this archive unpacks to over {limit:,} bytes; if you trust it, unpack it first")
        return content

    def label_file(self) -> bytes:
        """The label file's bytes, or none. Of files for several languages, the first is the model's own."""
        names = [name for name in self.names if re.search(r"(label|class)[^/]*\.txt$", name, re.IGNORECASE)]
        return self.read(names[0], _LARGEST_LABEL_FILE) if names else b""


def _is_tar(head: bytes) -> bool:
    return head.startswith(b"ustar", 257)


def _gunzip(data: bytes, most: int) -> bytes:
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    content = inflater.decompress(data, most)
    if len(content) < most and not inflater.eof:
        raise ValueError("it ends early")
    return content


def _tar_members(data: bytes) -> dict[str, _Reader]:
    import tarfile

    def read(member: tarfile.TarInfo, most: int) -> bytes:
        return data[member.offset_data : member.offset_data + min(member.size, most)]

    with tarfile.TarFile(fileobj=io.BytesIO(data)) as tar:
        return {member.name: partial(read, member) for member in tar if member.isreg()}


def _zip_members(data: bytes) -> dict[str, _Reader]:
    import zipfile

    archive = zipfile.ZipFile(io.BytesIO(data))

    def read(member: zipfile.ZipInfo, most: int) -> bytes:
        # zipfile sets no bound on what the other methods unpack to.
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ParseError("this archive is encrypted or compressed in a rare way; unpack it and load the model")
        with archive.open(member) as file:
            return file.read(most)

    return {member.filename: partial(read, member) for member in archive.infolist() if not member.is_dir()}


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (ParseError, MemoryError):
        raise
    except Exception as error:  # tarfile, zipfile and zlib each report damage in their own ways
        raise ParseError(f"this archive is cut short or damaged ({error}); download it again") from None
