"""Writes an entry so that it appears whole or not at all, whatever other processes and the power do."""

from __future__ import annotations

import fcntl
import os
import pickle
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO, Final

from armnn_py.cache.entry import INDEX_SUFFIX, MAGIC, PACKAGE_FOLDER, Entry, Folder, Index, log, surroundings
from armnn_py.cache.folder import DRAFT_SUFFIX, WEIGHTS_SUFFIX, remove, remove_forgotten
from armnn_py.cache.pickling import pickle_shelves
from armnn_py.cache.stamps import ChangedError, Stamp, await_tick, make_stamp, may_have_changed, status, statuses
from armnn_py.cache.weights import StoredWeights, join_spans, locate, write_blocks
from armnn_py.lazy import IMPORTED_AT

if TYPE_CHECKING:
    from armnn_py.cache.entry import Shelf

_MOST_WRITES: Final = 32  # for one Model: one whose every shape needs a trace would otherwise write at every call
_LARGE_SHELF: Final = "tracing"  # it goes with the weights, since every start reads and checks all of the index


class Writer:
    def __init__(self, entry: Entry) -> None:
        self._entry, self._writes_left = entry, _MOST_WRITES if entry.may_write else 0
        self._model = entry.index.model if entry.index else None
        self._build = entry.index.build if entry.index else None
        self._weights = {stamp[0][0]: stamp for stamp in entry.index.weights} if entry.index else {}
        self._stored = StoredWeights(zip(self._weights, entry.mappings, strict=True))

    def note_files(self, paths: Sequence[str]) -> None:
        """Takes the digest of the model's files, and checks that they have not changed since they were read."""
        if not self._writes_left:
            return
        entry = self._entry
        with self._failure_logged():
            os.makedirs(entry.folder, 0o700, exist_ok=True)
            with Folder(entry.folder):
                if not os.access(entry.folder, os.W_OK):
                    raise PermissionError(f"{entry.folder} is read-only")
            stamp = make_stamp(paths)
            found = statuses(paths) + [status(os.lstat(path)) for path in paths]
            if may_have_changed(found, entry.missed_at) or (paths and found[0] != entry.first_status):
                raise ChangedError("the model changed while it was read")
            self._model = stamp

    def renew_stamps(self) -> None:
        """Saves the new statuses of touched files, so that the next start need not hash them."""
        entry = self._entry
        assert entry.index is not None
        with suppress(OSError), Folder(entry.folder) as folder, self._draft(folder) as draft:
            if statuses([entry.name + INDEX_SUFFIX], folder) == [entry.outdated_index]:
                self._publish(entry.index, draft, folder)

    def write(self, value: object) -> None:
        entry, self._writes_left = self._entry, self._writes_left - 1
        if self._writes_left < 0:
            return
        with self._failure_logged(), suppress(BlockingIOError):  # another process is writing this entry
            if surroundings() != entry.surroundings:
                raise ChangedError("the instruction set or the limits have changed since the model was loaded")
            os.makedirs(entry.folder, 0o700, exist_ok=True)
            with Folder(entry.folder) as folder, self._draft(folder) as draft:
                self._write(value, draft, folder)
                remove_forgotten(folder)

    @contextmanager
    def _failure_logged(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._writes_left = 0
            log("%s is not written to the cache: %r", self._entry.label, error)

    def _write(self, value: object, draft: BinaryIO, folder: int) -> None:
        entry, pickles = self._entry, pickle_shelves(value)
        build, stored = self._stamp_build(), self._stored
        blocks, block_at = join_spans([span for each in pickles.values() for span in each.spans])
        places = stored.find(blocks, self._weights, folder)
        weights = {place.file: self._weights[place.file] for place in places.values()}
        outdated = [name for name in os.listdir(folder) if name.startswith(f"{entry.name}-") and name not in weights]
        name = f"{entry.name}-{os.urandom(8).hex()}{WEIGHTS_SUFFIX}"
        try:
            numbers = {file: number for number, file in enumerate([*weights, name])}
            with _create(name, os.O_EXCL, folder) as file:
                places |= write_blocks([block for block in blocks if block not in places], name, file)
                shelves: dict[str, Shelf] = {}
                for shelf, (content, spans) in pickles.items():
                    ranges = [locate(span, block_at[span.start], places, numbers) for span in spans]
                    shelves[shelf] = stored_shelf = pickle.dumps((ranges, content))
                    if shelf == _LARGE_SHELF:
                        shelves[shelf] = numbers[name], file.tell()
                        file.write(stored_shelf)
                _flush(file)
            await_tick()
            weights[name] = make_stamp([name], folder)
            assert self._model is not None
            self._publish(Index(entry.key, build, self._model, list(weights.values()), shelves), draft, folder)
        except BaseException:
            remove([name], folder)
            raise
        stored.remember(places)
        self._weights, self._build = weights, build
        remove(outdated, folder)

    def _stamp_build(self) -> Stamp:
        """A stamp of our modules that made the entry, in this process or an earlier one."""
        loaded = [module for name, module in sys.modules.copy().items() if name.partition(".")[0] == "armnn_py"]
        paths = {file.removeprefix(PACKAGE_FOLDER + os.sep) for each in loaded if (file := each.__file__)}
        with Folder(PACKAGE_FOLDER, must_be_private=False) as package:
            stamp = make_stamp(sorted(paths.union(self._build[0] if self._build else ())), package)
            if may_have_changed(statuses(stamp[0], package), IMPORTED_AT):
                raise ChangedError("armnn-py has been replaced since this process imported it")
        return stamp

    @contextmanager
    def _draft(self, folder: int) -> Iterator[BinaryIO]:
        """Opens and locks the next index. The lock ends with its process, so a crash blocks nobody."""
        name = self._entry.name + DRAFT_SUFFIX
        with _create(name, os.O_NOFOLLOW | os.O_NONBLOCK, folder) as draft:
            fcntl.flock(draft, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not _is_named(draft, name, folder):  # it became the index before the lock was ours
                raise BlockingIOError
            try:
                draft.truncate(0)
                yield draft
            finally:
                if _is_named(draft, name, folder):
                    remove([name], folder)

    def _publish(self, index: Index, draft: BinaryIO, folder: int) -> None:
        entry = self._entry
        body = os.fsencode(entry.label) + b"\0" + pickle.dumps(tuple(vars(index).values()))
        draft.write(MAGIC + zlib.crc32(body).to_bytes(4, "little") + body)
        _flush(draft)
        os.replace(entry.name + DRAFT_SUFFIX, entry.name + INDEX_SUFFIX, src_dir_fd=folder, dst_dir_fd=folder)


def _create(name: str, flags: int, folder: int) -> BinaryIO:
    """Only this user may read the file, since the model may be a secret."""
    return open(os.open(name, os.O_WRONLY | os.O_CREAT | flags, 0o600, dir_fd=folder), "wb")


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _is_named(file: BinaryIO, name: str, folder: int) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(name, dir_fd=folder))
    except FileNotFoundError:
        return False
