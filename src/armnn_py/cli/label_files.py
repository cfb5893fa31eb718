"""Reads label files as people have them: lines, numbered lines, CSV, JSON and Python literals."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from armnn_py.cli.label_tables import read_table, unquote_column
from armnn_py.errors import InvalidArgumentError

_LARGEST_FILE = 64 << 20
_NUMBERED = re.compile(r"(\d{1,9})(\s*[:,;=|]\s*|\.?\s+)(.*)")


class Readings(NamedTuple):
    """A name on each line, or names by class. A file has both if its numbers may be either ids or parts of names."""

    lines: Sequence[str] = ()
    by_id: dict[int, str] | None = None


def read_label_file(path: Path) -> Readings:
    from armnn_py.formats.label_literals import is_literal, names_by_class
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
    return Readings(by_id=names_by_class(text, path)) if is_literal(text) else read_lines(text.split("\n"), path)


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
