"""Text files that people bring, such as labels."""

from __future__ import annotations

import re

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: almost any bytes are valid Windows-1252
_ANY_MESS = 100.0  # a list of names or tokens need not look like prose


def decode_text(content: bytes) -> str | None:
    """The text with plain line ends, or None unless it is UTF-8, UTF-16 with a byte order mark, or Windows-1252."""
    matches = from_bytes(content, threshold=_ANY_MESS, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in (text := str(match)):
        return None
    return re.sub(r"\r*\n|\r", "\n", text.removesuffix("\x1a"))
