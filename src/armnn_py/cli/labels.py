"""Which class each label belongs to."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from armnn_py.cli.label_files import Readings, read_label_file
from armnn_py.errors import InvalidArgumentError

_BACKGROUND = re.compile(r"[_\W]*(background|dummy|unlabell?ed)[_\W]*|\?+", re.IGNORECASE)
_COLUMN_TITLE = re.compile(r"(class|label|category|display)?[ _]?(names?)?", re.IGNORECASE)
_REMEDY = "give the names as a JSON list, or ids as in '0: cat'"


class Fit(NamedTuple):
    """A name for each class, and a remark on anything that was assumed."""

    names: list[str]
    remark: str = ""


class Labels:
    """A label file, which `for_classes` fits to a model's number of classes."""

    def __init__(self, readings: Readings, origin: Path) -> None:
        self._lines, self._by_id, self.origin = list(readings.lines), readings.by_id or {}, origin
        self._names = [line for line in self._lines if line]

    @classmethod
    def read(cls, path: Path) -> Labels:
        return cls(read_label_file(path), path)

    def __len__(self) -> int:
        return len(self._by_id or self._names)

    def for_classes(self, count: int) -> Fit | None:
        """None if the labels are not for so many classes."""
        by_id, by_line = self._fit_by_id(count), self._fit_by_line(count)
        if not (by_id and self._lines):
            return by_id or by_line
        ids = list(self._by_id)
        if by_line and ids != list(range(ids[0], ids[0] + len(ids))):
            raise InvalidArgumentError(
                f"{self.origin}: the number that starts each line, as in {self._names[0]!r:.60}, is ambiguous: "
                f"it may be a class or part of the name; {_REMEDY}"
            )
        remark = f"the number that starts each line is dropped as an id; to be explicit, {_REMEDY}"
        return Fit(by_id.names, "; ".join(filter(None, [by_id.remark, remark])))

    def _fit_by_id(self, count: int) -> Fit | None:
        if not (ids := sorted(self._by_id)):
            return None
        if ids[0] <= 1 and ids[-1] - ids[0] + 1 == len(ids):
            return _fit([self._by_id[each] for each in ids], count)
        return Fit([self._by_id.get(index, "") for index in range(count)]) if ids[-1] < count else None

    def _fit_by_line(self, count: int) -> Fit | None:
        """A blank line is either spacing or a class without a name."""
        spaced = _fit(self._names, count) if self._names else None
        literal = Fit(self._lines) if len(self._lines) == count else None
        if spaced and literal and spaced.names[1:] != literal.names[1:]:
            raise InvalidArgumentError(
                f"{self.origin}: line {self._lines.index('') + 1} is blank, and may or may not stand for a class; "
                "remove it, or write a name on it"
            )
        return literal or spaced


def _fit(names: list[str], count: int) -> Fit | None:
    has_background = bool(_BACKGROUND.fullmatch(names[0]))
    if len(names) == count:
        return Fit(names)
    if len(names) == count + 1 and (has_background or (names[0] and _COLUMN_TITLE.fullmatch(names[0]))):
        return Fit(names[1:], f"the model has {count} classes, so the first label, {names[0]!r}, is skipped")
    if len(names) == count - 1 and not has_background:
        return Fit(["background", *names], f"the model has {count} classes, so class 0 is taken to be the background")
    return None
