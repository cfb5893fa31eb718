"""Label files as people have them, and which class each label belongs to."""

from __future__ import annotations

import ast
import codecs
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from armnn_py.errors import InvalidArgumentError

_LARGEST_FILE = 64 << 20
_NUMBERED = re.compile(r"(\d{1,9})(?:\s*[:,;=]\s*|\.?\s+)(.*)", re.DOTALL)
_HEADER = re.compile(r"\W*(?:class|label)?\W?_?(?:id|index)\W+\w.*", re.IGNORECASE)
_JSON_START = re.compile(r"""\s*(?:(?:#|//|```).*\n\s*)?(?:\{\s*["'\d]|\[\s*["'[])""")
_BACKGROUND = re.compile(r"[_\W]*(background|dummy|unlabell?ed)[_\W]*|\?+", re.IGNORECASE)


class Labels:
    """The lines of a label file. What they mean can depend on how many classes the model has."""

    def __init__(self, lines: Sequence[str], origin: str) -> None:
        self._lines, self.origin = [line.strip() for line in lines], origin
        while self._lines and not self._lines[-1]:
            self._lines.pop()
        self._names = [line for line in self._lines if line]

    @classmethod
    def read(cls, path: Path) -> Labels:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
        text = _decode(content).removesuffix("\x1a")
        if len(content) > _LARGEST_FILE or "\0" in text or not text.strip():
            raise InvalidArgumentError(f"{path} is not a text file with a label on each line")
        lines = _structured_lines(text, path) if _JSON_START.match(text) else re.split(r"\r*\n|\r", text)
        has_header = len(lines) > 1 and _HEADER.fullmatch(lines[0]) and _NUMBERED.fullmatch(lines[1].strip())
        return cls(lines[1:] if has_header else lines, str(path))

    def __len__(self) -> int:
        return len(self._names)

    def for_classes(self, count: int) -> tuple[list[str], str] | None:
        """A name for each class and a remark on any shift, or None if the labels are not for so many classes."""
        if (numbered := self._numbered()) is not None:
            ids = sorted(numbered)
            if ids[0] <= 1 and ids[-1] - ids[0] + 1 == len(ids):
                if fitted := _fit([numbered[each] for each in ids], count):
                    return fitted
                if ids[0] == 1:
                    return None
            elif ids[-1] < count and len(ids) < count:
                return [numbered.get(index, "") for index in range(count)], ""
        # A blank line is either spacing or a class without a name.
        spaced = _fit(self._names, count)
        literal = (self._lines, "") if len(self._lines) == count else None
        if spaced and literal and spaced[0][1:] != literal[0][1:]:
            raise InvalidArgumentError(
                f"{self.origin}: line {self._lines.index('') + 1} is blank, and may or may not stand for a class; "
                "remove it, or write a name on it"
            )
        return literal or spaced

    def _numbered(self) -> dict[int, str] | None:
        """The names by id, if every line has an id of its own."""
        matches = [_NUMBERED.fullmatch(line) for line in self._names]
        numbered = {int(match[1]): match[2] for match in matches if match}
        return numbered if numbered and len(numbered) == len(matches) else None


def _fit(names: list[str], count: int) -> tuple[list[str], str] | None:
    has_background = bool(names and _BACKGROUND.fullmatch(names[0]))
    if len(names) == count:
        return names, ""
    if len(names) == count + 1 and has_background:
        return names[1:], f"the model has {count} classes, so the first label, {names[0]!r}, is skipped"
    if len(names) == count - 1 and not has_background:
        return ["background", *names], f"the model has {count} classes, so class 0 is taken to be the background"
    return None


def _decode(content: bytes) -> str:
    marks = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
    encoding = next((name for mark, name in marks.items() if content.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in content[:2]:
        encoding = "utf-16-le" if content[0] else "utf-16-be"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _structured_lines(text: str, path: Path) -> list[str]:
    """The lines that a JSON or Python list of names, or dict between ids and names, amounts to."""
    value = _parse(text, path)
    if isinstance(value, list):
        return [_name(each) for each in value]
    entries = value["id2label"] if isinstance(value.get("id2label"), dict) else value
    if all(type(each) is int for each in entries.values()):
        return [f"{number}:{name}" for name, number in entries.items()]
    if stray := [key for key in entries if not str(key).isdecimal()]:
        raise InvalidArgumentError(f"{path}: the key {stray[0]!r:.60} is not a class number")
    return [f"{number}:{_name(name)}" for number, name in entries.items()]


def _parse(text: str, path: Path) -> list[Any] | dict[Any, Any]:
    problems = []
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(value := parse(text.strip()), list | dict):
                return value
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
            problems.append(error)
    raise InvalidArgumentError(f"{path} looks like JSON, but is not a list or a dict of names: {problems[0]}")


def _name(entry: object) -> str:
    """Keras lists a synset and then its name."""
    name = entry[-1] if isinstance(entry, list) and entry else entry
    return "" if name is None else str(name)
