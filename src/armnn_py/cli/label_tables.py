"""Label files that a spreadsheet or a CSV writer saved."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from armnn_py.errors import InvalidArgumentError

_ID = re.compile(r"(\d{1,9})(\.0+)?")
_ID_TITLE = re.compile(r"\W*(class|label|category)?[\W_]*(id|index|idx|number|no)?\W*", re.IGNORECASE)
_NAME_TITLES = ("name", "label", "class", "category", "description")
_MOST_TITLE_ROWS = 5


class _Row(NamedTuple):
    """A row without its trailing empty cells. It has no cells if its quotes do not pair."""

    line_number: int
    cells: list[str]


class _Layout(NamedTuple):
    id_column: int
    name_column: int
    width: int


def read_table(lines: Sequence[str], path: Path) -> dict[int, str] | None:
    """The names by id, if the lines have a header with a column of ids, or are quoted pairs."""
    for delimiter in ",;\t|: ":
        first_rows = islice(_rows(lines, delimiter), _MOST_TITLE_ROWS + 2)
        for count, (header, row) in enumerate(pairwise(first_rows), 1):
            if layout := _layout_under(header.cells, row.cells, path, is_spaced=delimiter == " "):
                return _names(lines, delimiter, count, layout, path)
    for delimiter in ",;\t" if any('"' in line for line in lines) else "":
        if all(len(row.cells) == 2 and _ID.fullmatch(row.cells[0]) for row in _rows(lines, delimiter)):
            return _names(lines, delimiter, 0, _Layout(0, 1, 2), path)
    return None


def unquote_column(lines: list[str]) -> list[str]:
    """A table of one column quotes either all its names, or those that hold a delimiter or a quote."""
    quotes_all = all(line.startswith('"') for line in lines if line)

    def unquoted(line: str) -> str:
        cells = [cell for row in _rows([line], ",") for cell in row.cells] if line.startswith('"') else []
        return cells[0] if len(cells) == 1 and (quotes_all or re.search('[,;"]', cells[0])) else line

    return list(map(unquoted, lines))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[_Row]:
    """The rows that are not blank."""
    reader = csv.reader(
        (f"{line.strip(' ')}\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield _Row(reader.line_num, cells)
    except csv.Error:
        yield _Row(reader.line_num, [])


def _layout_under(titles: list[str], cells: list[str], path: Path, *, is_spaced: bool) -> _Layout | None:
    columns = enumerate(zip(titles, cells, strict=False))
    ids = [column for column, (title, cell) in columns if _ID_TITLE.fullmatch(title) and _ID.fullmatch(cell)]
    others = [column for column, title in enumerate(titles) if title and column not in ids]
    if not ids or not others:
        return None
    names = [column for word in _NAME_TITLES for column in others if word in titles[column].lower()]
    if not names and (is_spaced or not any(titles[column].strip("#") for column in ids)):
        return None  # as likely a name or a comment as a header
    if not names and len(others) > 1:
        raise InvalidArgumentError(f"{path}: it is not clear which of {titles} holds the names; call that one 'name'")
    id_column = max(ids, key=lambda column: bool(titles[column]))  # pandas adds a column without a title
    return _Layout(id_column, (names or others)[0], len(titles))


def _names(lines: Sequence[str], delimiter: str, skipped: int, layout: _Layout, path: Path) -> dict[int, str]:
    by_id: dict[int, str] = {}
    for number, cells in islice(_rows(lines, delimiter), skipped, None):
        line = lines[number - 1]
        if len(cells) > layout.width == layout.name_column + 1:  # a name that lacks its quotes
            cells[layout.name_column] = line.strip().split(delimiter, layout.name_column)[-1].strip()
        cells += [""] * layout.width
        match = _ID.fullmatch(cells[layout.id_column])
        if not match or int(match[1]) in by_id:
            raise InvalidArgumentError(f"{path}: line {number} is not a row with an id of its own: {line!r:.60}")
        by_id[int(match[1])] = cells[layout.name_column]
    if not any(by_id.values()):
        raise InvalidArgumentError(f"{path}: column {layout.name_column + 1} should hold the names, but is empty")
    return by_id
