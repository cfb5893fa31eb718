"""Finding a model's entry in the cache, and reading it if it can be trusted. `docs/cache.md` has the format.

An entry is only ever a speed-up, so whatever goes wrong with it is logged and done without.
"""

from __future__ import annotations

import io
import os
import pickle
import stat
import sys
import zlib
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.backends.accelerated import _native
from armnn_py.cache.stamps import ChangedError, await_tick, confirm, may_have_changed, status, statuses
from armnn_py.errors import InvalidArgumentError
from armnn_py.lazy import IMPORTED_AT, Shelved
from armnn_py.limits import limit_values

if TYPE_CHECKING:
    from armnn_py.cache.stamps import Stamp, Status
    from armnn_py.options import OptimizerOptions

    Shelf: TypeAlias = bytes | tuple[int, int]
    """A pickle of where its arrays lie and of its values; or the file of weights, and the offset, that has this."""

MAGIC, PREFIX, INDEX_SUFFIX = b"armnn-py cache entry 1\n", "armnn-py-", ".plans"
PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__))

_LARGEST_READ = 1 << 18


def find_entry(
    cache: object,
    source: object,
    threads: int | None,
    backends: tuple[Any, ...],
    options: OptimizerOptions | None,
    interface: object,
) -> tuple[Entry | None, OptimizerOptions | None]:
    """The entry for `load`'s arguments, if there is a cache that can hold it, and the options to compile with."""
    if not isinstance(cache, str | os.PathLike | None):
        raise InvalidArgumentError(f"cache is the path of a folder, not {cache!r}")
    may_write, is_built_in = True, all(isinstance(each, str) and each in DEFAULT_BACKENDS for each in backends)
    if options is not None:
        from armnn_py.cache.backend_options import take_cache_options

        options, cache, may_write = take_cache_options(options, cache)
    if not (folder := chosen_folder(cache)):
        return None, options
    if not is_built_in:  # another backend's code is not in the key, and its workloads may live on a device
        from armnn_py.cache.backend_options import with_gpu_folder

        return None, with_gpu_folder(options, backends, folder)
    try:
        if threads is None:
            from armnn_py.backends.threads import default_thread_count
        settings = (threads, threads is None and default_thread_count(), backends, options, interface)
        return Entry(folder, source, settings, may_write), options
    except Exception as error:  # if an argument is at fault, loading will say so
        log("the model cannot be cached: %r", error)
        return None, options


def chosen_folder(cache: Any) -> str:
    """An absolute path, or "" for none."""
    folder = os.environ.get("ARMNN_PY_CACHE", "").strip() if cache is None else os.fsdecode(cache)
    return folder and absolute(os.path.expanduser(folder))


def absolute(path: str) -> str:
    """Unlike `abspath`, it keeps `..`, which means something else after a link."""
    return path if os.path.isabs(path) else os.path.join(os.getcwd(), path)


def log(message: str, *values: object, is_warning: bool = False) -> None:
    if is_warning or "logging" in sys.modules:  # or else nobody listens
        import logging

        logging.getLogger("armnn_py.cache").log(logging.WARNING if is_warning else logging.INFO, message, *values)


class Index:
    """What an entry's .plans file holds."""

    def __init__(self, key: bytes, build: Stamp, model: Stamp, weights: list[Stamp], shelves: dict[str, Shelf]) -> None:
        self.key, self.build, self.model, self.weights, self.shelves = key, build, model, weights, shelves


class Entry:
    """One model's files in the cache. Named by path and settings, so a new model or build replaces the old."""

    def __init__(self, folder: str, source: object, settings: object, may_write: bool) -> None:
        self.folder, self.path, self.may_write = folder, None, may_write
        if isinstance(source, str | os.PathLike):
            self.label = self.path = absolute(os.fsdecode(source))
            self.first_status = status(found := os.stat(self.path))
            if not stat.S_ISREG(found.st_mode):
                raise ValueError(f"{self.path} is not a regular file")
        else:
            from armnn_py.cache.digests import describe

            self.label = describe(source)
        self.surroundings = surroundings()
        identity = _spelled((self.label, settings, self.surroundings))
        self.name = f"{PREFIX}{zlib.crc32(identity):08x}"
        self.key = identity + _spelled((sys.modules["armnn_py"].__version__, sys.version, np.__version__))
        self.index: Index | None = None
        self.mappings: list[memoryview] = []
        """Of the files of weights, as they were read."""
        self.missed_at = 0
        self.outdated_index: Status | None = None
        """The status of the index, if files that it names were only touched, so that its stamps should be renewed."""

    def read(self) -> Any:
        """What was written, or None."""
        try:
            with Folder(self.folder) as folder:
                return self._read(folder)
        except UntrustedError as error:
            log("the cache is ignored: %s", error, is_warning=True)
        except Exception as error:
            log("%s is compiled, as its entry cannot be used: %r", self.label, error)
        self.index, self.mappings, self.missed_at = None, [], await_tick()
        return None

    def _read(self, folder: int) -> Any:
        with open_trusted(self.name + INDEX_SUFFIX, folder) as file:
            content, identity = file.readall(), status(os.fstat(file.fileno()))
        body = memoryview(content)[len(MAGIC) + 4 :]
        if not content.startswith(MAGIC + zlib.crc32(body).to_bytes(4, "little")):
            raise ChangedError("the entry is damaged")
        label_end = content.index(b"\0", len(MAGIC) + 4)
        index = self.index = Index(*pickle.loads(memoryview(content)[label_end + 1 :]))
        if index.key != self.key:
            raise ChangedError("the entry was made for other settings or versions")
        with Folder(PACKAGE_FOLDER, must_be_private=False) as package:
            build = confirm(index.build, package)
            if may_have_changed(build[1] or statuses(build[0], package), IMPORTED_AT):
                raise ChangedError("armnn-py has been replaced since this process imported it")
        model, weights = confirm(index.model), []
        for stamp in index.weights:
            with open_trusted(stamp[0][0], folder) as file:
                weights.append(confirm(stamp, folder))
                self.mappings.append(_mapped(file))
        value = _Shelves(index.shelves, self.mappings.copy()).fetch("", 0)
        if (build, model, weights) != (index.build, index.model, index.weights):
            index.build, index.model, index.weights = build, model, weights
            self.outdated_index = identity
        return value


def surroundings() -> tuple[object, ...]:
    """What plans depend on besides `load`'s arguments."""
    instruction_sets = _native.variant_names(), os.environ.get("ARMNN_PY_ISA", "")
    return instruction_sets, _native.cache_bytes(1), _native.cache_bytes(2), limit_values()


def _spelled(value: object) -> bytes:
    pickler = pickle.Pickler(text := io.BytesIO(), 5)
    pickler.fast = True  # no memo, so that equal values give equal bytes
    pickler.dump(value)
    return text.getvalue()


class UntrustedError(Exception):
    """Another user could have written a file or a folder."""


def _require_private(descriptor: int, name: str) -> None:
    found = os.fstat(descriptor)
    if found.st_uid not in (0, os.geteuid()):
        raise UntrustedError(f"{name} belongs to another user")
    if found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise UntrustedError(f"other users can write to {name}; `chmod go-w` mends that")


class Folder:
    """Opens a folder as a descriptor, so that the folder checked is the one used even if its path changes."""

    def __init__(self, path: str, *, must_be_private: bool = True) -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            if must_be_private:
                _require_private(self._descriptor, path)
        except BaseException:
            os.close(self._descriptor)
            raise

    def __enter__(self) -> int:
        return self._descriptor

    def __exit__(self, *failure: object) -> None:
        os.close(self._descriptor)


def open_trusted(name: str, folder: int) -> io.FileIO:
    """Opens a regular file that no other user can write, without following a link."""
    file = io.FileIO(
        name, opener=lambda path, flags: os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    )
    try:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise ChangedError(f"{name} is not a regular file")
        _require_private(file.fileno(), name)
    except BaseException:
        file.close()
        raise
    return file


def _mapped(file: io.FileIO) -> memoryview:
    """Maps a file, or reads it if it is small, which is quicker."""
    if (size := os.fstat(file.fileno()).st_size) > _LARGEST_READ:
        import mmap

        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        with suppress(AttributeError, OSError):  # where the system can, it then reads from disk into huge pages
            mapping.madvise(mmap.MADV_HUGEPAGE)
        return memoryview(mapping)
    memory = np.empty(size + _native.ARENA_ALIGNMENT, np.uint8)
    view = memory[-_native.address(memory) % _native.ARENA_ALIGNMENT :][:size].data
    if file.readinto(view) != size:
        raise ChangedError(f"{file.name} is cut short")
    return view.toreadonly()


class _Shelves:
    def __init__(self, pickles: dict[str, Shelf], mappings: list[memoryview]) -> None:
        self._pickles, self._mappings = pickles, mappings
        self._values: dict[str, list[Any]] = {}

    def _unpickle(self, shelf: str) -> Any:
        stored = self._pickles[shelf]
        places, content = pickle.loads(stored if isinstance(stored, bytes) else self._mappings[stored[0]][stored[1] :])
        buffers = [self._mappings[file][start:end] for file, start, end in places]
        return _Unpickler(io.BytesIO(content), self, buffers).load()

    def fetch(self, shelf: str, position: int) -> Any:
        if shelf not in self._values:
            self._values.setdefault(shelf, self._unpickle(shelf))  # of two threads, the first wins
        return self._values[shelf][position]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shelves: _Shelves, buffers: list[memoryview]) -> None:
        super().__init__(file, buffers=buffers)
        self._shelves = shelves

    def persistent_load(self, place: tuple[str, int]) -> Shelved[Any]:
        return Shelved(place[0], partial(self._shelves.fetch, *place))
