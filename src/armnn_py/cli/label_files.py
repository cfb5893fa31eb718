"""Reads label files as people have them: lines, numbered lines, CSV, JSON and Python literals."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from armnn_py.cli.label_tables import read_table, unquote_column
from armnn_py.errors import InvalidArgumentError

_LARGEST_FILE = 64 << 20
_NUMBERED = re.compile(r"(\d{1,9})(\s*[:,;=|]\s*|\.?\s+)(.*)")
_JSON_START = re.compile(r"""\s*(?:(?:#|//|```).*\n\s*)?(?:\{\s*["'\d]|\[\s*(?:["'[{]|\d+\s*,))""")


class Readings(NamedTuple):
    """A name on each line, or names by class. A file has both if its numbers may be either ids or parts of names."""

    lines: Sequence[str] = ()
    by_id: dict[int, str] | None = None


def read_label_file(path: Path) -> Readings:
    from armnn_py.formats.text import decode_text

    with path.open("rb") as file:
        content = file.read(_LARGEST_FILE + 1)
    text = decode_text(content) if len(content) <= _LARGEST_FILE else None
    if text is None:
        raise InvalidArgumentError(
            f"{path} is not a text file of labels in UTF-8, Windows-1252, or UTF-16 with a byte order mark"
        )
    if not text.strip():
        raise InvalidArgumentError(f"{path} is empty")
    return Readings(by_id=_from_json(text, path)) if _JSON_START.match(text) else read_lines(text.split("\n"), path)


def read_lines(lines: Sequence[str], path: Path) -> Readings:
    if by_id := read_table(lines, path):
        return Readings(by_id=by_id)
    lines = unquote_column([line.strip() for line in lines])
    while lines and not lines[-1]:
        lines.pop()
    matches = [_NUMBERED.fullmatch(line) for line in lines if line]
    pairs = [match for match in matches if match]
    by_id = {int(match[1]): match[3] for match in pairs}
    if not by_id or len(by_id) < len(matches) or _are_units(list(by_id.values())):
        return Readings(lines)
    # A name may well start with "10 ", "1. ", "16:9" or "1,000", but hardly with "10: " or a number and a tab.
    may_be_names = all(match[2] in (" ", ". ") or (match[2] != "\t" and match[3][:1].isdigit()) for match in pairs)
    counts_from_zero = next(iter(by_id)) == 0 and list(by_id) == sorted(by_id)
    return Readings(lines if may_be_names and not counts_from_zero else (), by_id)


def _are_units(rests: list[str]) -> bool:
    """Whether the numbers are what tells the lines apart, as in "1 star" and "2 stars"."""
    return 2 * len({rest.removesuffix("s") for rest in rests}) <= len(rests)


def _from_json(text: str, path: Path) -> dict[int, str]:
    """From a JSON or Python list of names, or dict between ids and names."""
    value = _parse(text, path)
    if isinstance(value, list):
        return {index: _name(entry, path) for index, entry in enumerate(value)}
    entries = value["id2label"] if isinstance(value.get("id2label"), dict) else value
    is_by_name = all(type(each) is int for each in entries.values())
    pairs = [(number, name) for name, number in entries.items()] if is_by_name else entries.items()
    by_id: dict[int, str] = {}
    for number, name in pairs:
        if not re.fullmatch(r"\d{1,9}", str(number)) or int(number) in by_id:
            raise InvalidArgumentError(f"{path}: {number!r:.60} is not the number of one class")
        by_id[int(number)] = _name(name, path)
    return by_id


def _parse(text: str, path: Path) -> list[Any] | dict[Any, Any]:
    problems = []
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(value := parse(text.strip()), list | dict):
                return value
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
            problems.append(error)
    raise InvalidArgumentError(f"{path} looks like JSON, but is not a list or a dict of names: {problems[0]}")


def _name(entry: object, path: Path) -> str:
    """Keras lists a synset and then its name."""
    name = entry[-1] if isinstance(entry, list) and entry else entry
    if isinstance(name, dict):
        raise InvalidArgumentError(f"{path}: {name!r:.60} is not a name; give a list of names, or a dict by class")
    return "" if name is None else str(name).strip()
