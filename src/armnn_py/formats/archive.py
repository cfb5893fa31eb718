"""Reads the members of a gzip, zip or tar archive into memory, within a size limit."""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from armnn_py.errors import ParseError

# Weights hardly compress, so an archive that grows more than this is better unpacked by its owner.
_ALWAYS_ALLOWED = 32 << 20
_LARGEST_RATIO = 20
_LARGEST_LABEL_FILE = 4 << 20


class Archive:
    """`names` lists the files; a gzip file has one, whose name is empty."""

    def __init__(self, data: memoryview) -> None:
        self._limit = max(_ALWAYS_ALLOWED, _LARGEST_RATIO * len(data))
        with _damage_reported():
            self._openers = _members(data)
        # macOS adds a "._" companion for every file.
        self.names = [name for name in self._openers if not name.rpartition("/")[2].startswith("._")]

    def read(self, name: str, limit: int | None = None) -> memoryview:
        limit, content = limit or self._limit, bytearray()
        with _damage_reported(), self._openers[name]() as member:
            while chunk := member.read(1 << 20):
                content += chunk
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


def _members(data: memoryview) -> dict[str, Callable[[], Any]]:
    file = io.BytesIO(data)
    if bytes(data[:2]) == b"\x1f\x8b":
        import gzip

        return {"": partial(gzip.GzipFile, fileobj=file)}
    if bytes(data[257:262]) == b"ustar":
        import tarfile

        tar = tarfile.TarFile(fileobj=file)
        return {member.name: partial(tar.extractfile, member) for member in tar if member.isreg()}
    archive = zipfile.ZipFile(file)
    return {info.filename: partial(_open_zipped, archive, info) for info in archive.infolist() if not info.is_dir()}


def _open_zipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile bounds the output of each step only for these two methods.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or info.flag_bits & 1:
        raise ParseError("this archive is encrypted or compressed in a rare way; unpack it and load the model inside")
    return archive.open(info)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (ParseError, MemoryError):
        raise
    except Exception as error:  # the standard library reports damage with a dozen unrelated types
        raise ParseError(f"this archive is cut short or damaged ({error}); download it again") from None
