"""Keeps a command from writing over a file that it reads."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from pathlib import Path

from armnn_py.errors import InvalidArgumentError


class Sources:
    """The files that a command reads, under whatever names and links they are reached."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths: dict[tuple[int, int], Path] = {}
        self.add(paths)

    def add(self, paths: Iterable[Path]) -> None:
        self._paths.update({identity: path for path in paths if (identity := _identity(path))})

    def protect_from(self, destination: Path) -> None:
        if (identity := _identity(destination)) in self._paths:
            source = self._paths[identity]
            raise InvalidArgumentError(f"writing {destination} would replace {source}, which this command reads")

    def protect_from_debug_files(self, folder: str | bool) -> None:
        """Refuses a debug folder with a source whose name a debug file could take."""
        for path in Path(folder).glob("*.numpy") if isinstance(folder, str) else ():
            self.protect_from(path)

    def check_destination(self, destination: Path) -> None:
        """Refuses, before any work is done, a file that cannot be written or that is a source."""
        if not destination.absolute().parent.is_dir():
            raise InvalidArgumentError(f"cannot write {destination}: there is no folder {destination.parent}")
        self.protect_from(destination)


def _identity(path: Path) -> tuple[int, int] | None:
    """None for all but an ordinary file. Any trouble with a path is reported when it is opened."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
