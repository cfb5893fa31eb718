"""Label files that a spreadsheet or a CSV writer saved."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from armnn_py.errors import InvalidArgumentError

CLASS_ID = re.compile(r"\d{1,9}")

_ID_TITLE = re.compile(r"\W*(class|label|category)?[\W_]*(id|index|idx|number|no)?\W*", re.IGNORECASE)
_NAME_TITLES = ("name", "label", "class", "category", "description")
_DELIMITERS = ",;\t|: "
_MOST_TITLE_LINES = 5


class _Layout(NamedTuple):
    delimiter: str
    id_column: int
    name_column: int
    width: int


def read_table(lines: Sequence[str], path: Path) -> dict[int, str] | None:
    """The names by id, if the lines have a header with a column of ids, or are quoted pairs."""
    rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip(_DELIMITERS + '"')]
    for position in range(min(len(rows) - 1, _MOST_TITLE_LINES + 1)):
        for delimiter in _DELIMITERS:
            if layout := _layout_under_header(rows[position][1], rows[position + 1][1], delimiter, path):
                return _names(rows[position + 1 :], layout, path)
    if any('"' in line for line in lines):
        for delimiter in ",;\t":
            table = (_cells(line, delimiter) for _, line in rows)
            if all(len(cells) == 2 and CLASS_ID.fullmatch(cells[0]) for cells in table):
                return _names(rows, _Layout(delimiter, 0, 1, 2), path)
    return None


def unquote_column(lines: list[str]) -> list[str]:
    """A table of one column quotes either all its names, or those that hold a delimiter or a quote."""
    quotes_all = all(line.startswith('"') for line in lines if line)

    def unquoted(line: str) -> str:
        cells = _cells(line, ",") if line.startswith('"') else []
        return cells[0] if len(cells) == 1 and (quotes_all or re.search('[,;"]', cells[0])) else line

    return list(map(unquoted, lines))


def _cells(line: str, delimiter: str) -> list[str]:
    """Without the empty ones that pad a row, and none at all if the quotes do not pair."""
    try:
        (cells,) = csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True, strict=True)
    except csv.Error:
        return []
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _layout_under_header(header: str, first_row: str, delimiter: str, path: Path) -> _Layout | None:
    titles, cells = _cells(header, delimiter), _cells(first_row, delimiter)
    columns = enumerate(zip(titles, cells, strict=False))
    ids = [column for column, (title, cell) in columns if _ID_TITLE.fullmatch(title) and CLASS_ID.fullmatch(cell)]
    others = [column for column, title in enumerate(titles) if title and column not in ids]
    if not ids or not others:
        return None
    names = [column for word in _NAME_TITLES for column in others if word in titles[column].lower()]
    if not names and (delimiter == " " or not any(titles[column].strip("#") for column in ids)):
        return None  # as likely a name, a comment or an indented line as a header
    if not names and len(others) > 1:
        raise InvalidArgumentError(f"{path}: it is not clear which of {titles} holds the names; call that one 'name'")
    id_column = max(ids, key=lambda column: bool(titles[column]))  # pandas adds a column without a title
    return _Layout(delimiter, id_column, (names or others)[0], len(titles))


def _names(rows: Sequence[tuple[int, str]], layout: _Layout, path: Path) -> dict[int, str]:
    by_id: dict[int, str] = {}
    for number, line in rows:
        cells = _cells(line, layout.delimiter)
        if len(cells) > layout.width == layout.name_column + 1:  # a name that lacks its quotes
            cells[layout.name_column] = line.strip().split(layout.delimiter, layout.name_column)[-1].strip()
        cells += [""] * layout.width
        if not CLASS_ID.fullmatch(cells[layout.id_column]) or int(cells[layout.id_column]) in by_id:
            raise InvalidArgumentError(f"{path}: line {number} has no class number of its own: {line!r:.60}")
        by_id[int(cells[layout.id_column])] = cells[layout.name_column]
    return by_id
