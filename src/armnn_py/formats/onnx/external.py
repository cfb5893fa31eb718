"""The files beside an ONNX model that hold its weights."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

import numpy as np

from armnn_py.errors import ParseError
from armnn_py.formats.onnx.schema import TensorProto
from armnn_py.graph import Array
from armnn_py.integers import round_up
from armnn_py.pages import CACHE_LINE, allocate_divisible

_SHARED_STORE_MARKER = ".huggingface-shared-blobs"


class DataFiles:
    """Reads only from the model's own folder. `named` has each file that a tensor names, and if it was read."""

    def __init__(self, model: Path | None = None) -> None:
        self._model = model
        self._located: dict[str, Path] = {}
        self._ranges: dict[tuple[Path, int, int], memoryview] = {}
        self._bytes_taken: Counter[Path] = Counter()
        self.named: dict[Path, bool] = {}
        self._unused: Array = np.empty(0, np.uint8)

    def note(self, tensor: TensorProto) -> None:
        if self._model is not None:
            for each in tensor.external_data:
                if each.key == "location":
                    self.named.setdefault(self._model.parent / each.value, False)

    def read(self, tensor: TensorProto, size: int, what: str) -> memoryview:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        location = entries.get("location", "")
        try:
            offset, length = int(entries.get("offset", 0)), int(entries.get("length", size))
        except ValueError:
            raise ParseError(f"{what} has an offset or length in {location!r} that is not a number") from None
        if offset < 0 or length not in (0, size):
            raise ParseError(f"{what} needs {size:,} bytes, but names {length:,} at offset {offset:,} of {location!r}")
        if self._model is None:
            raise ParseError(
                f"the model keeps its weights in the file {location!r}; load it by its path, with that file beside it"
            )
        try:
            if location not in self._located:
                self._located[location] = _locate(self._model, location)
                self.named[self._model.parent / location] = True
            return self._read_range(self._located[location], offset, size)
        except FileNotFoundError:
            raise ParseError(
                f"the model keeps its weights in the file {location!r}, which is not in {self._model.parent}; "
                "put it beside the model"
            ) from None
        except (OSError, ValueError) as error:
            raise ParseError(f"the model's data file {location!r} cannot be read: {error}") from None

    def _read_range(self, path: Path, offset: int, size: int) -> memoryview:
        if (path, offset, size) not in self._ranges:
            if not path.is_file():
                raise ValueError("it is not a regular file")
            self._bytes_taken[path] += size
            available, needed = path.stat().st_size, max(offset + size, self._bytes_taken[path])
            if needed > available:
                raise ValueError(f"it has {available:,} bytes and the model needs {needed:,}; download it again")
            buffer = self._room(size, available - self._bytes_taken[path]).data
            with path.open("rb") as file:
                file.seek(offset)
                self._ranges[path, offset, size] = buffer[: file.readinto(buffer)]
        return self._ranges[path, offset, size]

    def _room(self, size: int, may_follow: int) -> Array:
        """Memory for a tensor. Unlike malloc's, it goes back to the system once the tensor is packed."""
        if len(self._unused) < size:
            self._unused = allocate_divisible(size + may_follow)
        room, self._unused = self._unused[:size], self._unused[round_up(size, CACHE_LINE) :]
        return room


def _locate(model: Path, location: str) -> Path:
    named = Path(location)
    if not (named.is_absolute() or ".." in named.parts):
        path = Path(os.path.realpath(model.parent / named, strict=True))
        if any(path.is_relative_to(folder) for folder in _own_folders(model)):
            return path
    raise ParseError(f"the model's data file {location!r} is outside the model's own folder, so it is not read")


def _own_folders(model: Path) -> list[Path]:
    """Where the model is named and, if that is a link as in a download cache, where it really is."""
    folders = [model.parent.resolve(), model.resolve().parent]
    if model.is_symlink():
        # Hugging Face links a snapshot to its repository's blobs, and some of those to a store that all share.
        blobs = (model.parent / model.readlink()).parent.resolve()
        store = blobs.parent.parent / "blobs"
        if blobs.name == "blobs" and (store / _SHARED_STORE_MARKER).is_file():
            folders += [blobs, store.resolve()]
    return folders
