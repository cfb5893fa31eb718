"""Class names that are written as JSON or as a Python literal, in a file of labels or in a model's properties."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

from armnn_py.errors import InvalidArgumentError

_JSON_START = re.compile(r"""\s*(?:(?:#|//|```).*\n\s*)?(?:\{\s*["'\d]|\[\s*(?:["'[{]|\d+\s*,))""")


def is_literal(text: str) -> bool:
    return bool(_JSON_START.match(text))


def names_by_class(text: str, origin: object) -> dict[int, str]:
    """From a JSON or Python list of names, or dict between ids and names."""
    value = _parse(text, origin)
    if isinstance(value, list):
        return {index: _name(entry, origin) for index, entry in enumerate(value)}
    entries = value["id2label"] if isinstance(value.get("id2label"), dict) else value
    is_by_name = all(type(each) is int for each in entries.values())
    pairs = [(number, name) for name, number in entries.items()] if is_by_name else entries.items()
    by_id: dict[int, str] = {}
    for number, name in pairs:
        if not re.fullmatch(r"\d{1,9}", str(number)) or int(number) in by_id:
            raise InvalidArgumentError(f"{origin}: {number!r:.60} is not the number of one class")
        by_id[int(number)] = _name(name, origin)
    return by_id


def _parse(text: str, origin: object) -> list[Any] | dict[Any, Any]:
    problems = []
    for parse in (json.loads, ast.literal_eval):
        try:
            if isinstance(value := parse(text.strip()), list | dict):
                return value
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
            problems.append(error)
    raise InvalidArgumentError(f"{origin} looks like JSON, but is not a list or a dict of names: {problems[0]}")


def _name(entry: object, origin: object) -> str:
    """The name in an entry. Keras gives a list of a synset and a name."""
    name = entry[-1] if isinstance(entry, list) and entry else entry
    if isinstance(name, dict):
        raise InvalidArgumentError(f"{origin}: {name!r:.60} is not a name; give a list of names, or a dict by class")
    return "" if name is None else str(name).strip()
