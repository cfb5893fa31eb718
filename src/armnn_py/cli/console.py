"""What commands print: lines, tables and JSON on standard output; notes and progress on standard error."""

from __future__ import annotations

import json
import math
import os
import re
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from armnn_py.errors import ArmnnError

EXPECTED_ERRORS = (ArmnnError, OSError, MemoryError)

_BAR_WIDTH = 30
_REDRAW_SECONDS = 0.1
_HARMLESS = "\xa0\u202f\u3000\u200c\u200d"  # the spaces and joiners of ordinary writing


class Console:
    """Escapes control characters, so that a name from a file can neither break a line nor steer the terminal."""

    def __init__(self) -> None:
        self.json = False
        self._out, self._err = sys.stdout, sys.stderr
        self._bar_drawn_at: float | None = None

    def line(self, text: str = "") -> None:
        self.end_progress()
        print(printable(text), file=self._out)

    def note(self, text: str) -> None:
        self.end_progress()
        print(f"armnn-py: {printable(text)}", file=self._err)

    def data(self, value: Mapping[str, Any]) -> None:
        """One line of JSON, which is flushed so that a reader of the stream gets it at once."""
        if self._out.isatty():
            self.end_progress()
        print(to_json(value), file=self._out, flush=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """A heading that starts with ">" aligns its column to the right. Empty headings print no line."""
        titles = [title.removeprefix(">") for title in header]
        cells = [[printable(str(cell)) for cell in row] for row in rows]
        if any(titles):
            cells.insert(0, titles)
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            columns = zip(row, widths, header, strict=True)
            padded = (cell.rjust(width) if title[:1] == ">" else cell.ljust(width) for cell, width, title in columns)
            self.line("  ".join(padded).rstrip())

    def progress(self, share: float, detail: str) -> None:
        """Draws a bar, on a terminal only."""
        now = time.monotonic()
        if not self._err.isatty() or (self._bar_drawn_at and now - self._bar_drawn_at < _REDRAW_SECONDS):
            return
        bar = "#" * round(min(share, 1) * _BAR_WIDTH)
        print(f"\r[{bar:.<{_BAR_WIDTH}}] {detail}\x1b[K", end="", file=self._err, flush=True)
        self._bar_drawn_at = now

    def end_progress(self) -> None:
        if self._bar_drawn_at is not None:
            print("\r\x1b[K", end="", file=self._err, flush=True)
            self._bar_drawn_at = None


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in _HARMLESS else repr(each)[1:-1] for each in text)


def explain(error: BaseException) -> str:
    """An expected error as one line."""
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    line = " ".join(line.strip() for line in str(error).splitlines())
    return re.sub(r"raise armnn_py\.limits\.(\w+)", r"\g<0> with --limit \1=N", line) or "there is not enough memory"


def to_json(value: Any) -> str:
    """Strict JSON, in which the numbers that it lacks are the strings "nan", "inf" and "-inf"."""
    return json.dumps(_finite(value), allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, complex):
        return _finite([value.real, value.imag])
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def byte_size(count: float) -> str:
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.1f} kB"


def name_list(names: Sequence[str]) -> str:
    """Layer names for a table cell. JSON has them all."""
    shown = ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
    return shown if len(shown) <= 100 else f"{shown[:48]}...{shown[-48:]}"
