"""The files in kernels/. Python reads a kernel's parameters and structs from its source, and fills them by name."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from armnn_py.gpu.aliases import Fields
from armnn_py.gpu.memory import Memory

MAX_RANK = 6
"""The one macro that the declarations of arguments may use."""

_SCALARS = {"int": np.int32, "float": np.float32}  # of one size, so structs have no padding


class Source(NamedTuple):
    """`name.cl` with all that it includes. It has one kernel, of the same name."""

    name: str
    text: str
    parameters: dict[str, str | None]  # their types; None for a pointer
    structs: dict[str, dict[str, str]]  # the types of their members

    def in_order(self, arguments: Fields) -> list[Memory | bytes]:
        assert arguments.keys() == self.parameters.keys(), arguments.keys() ^ self.parameters.keys()
        return [
            arguments[name] if kind is None else b"".join(self._words(kind, arguments[name]))
            for name, kind in self.parameters.items()
        ]

    def _words(self, kind: str, value: Any) -> Iterator[bytes]:
        """None gives zeros, and so do the missing elements of an array."""
        if kind in _SCALARS:
            yield _SCALARS[kind](0 if value is None else value).tobytes()
        elif kind.endswith("[MAX_RANK]"):
            for element in (*value, *[None] * (MAX_RANK - len(value))):
                yield from self._words(kind.removesuffix("[MAX_RANK]"), element)
        else:
            for name, member in self.structs[kind].items():
                yield from self._words(member, None if value is None else value[name])


@cache
def read_source(name: str) -> Source:
    text = f"#define MAX_RANK {MAX_RANK}\n{_with_includes(f'{name}.cl', set())}"
    code = re.sub("//.*", "", text)
    (signature,) = re.findall(rf"__kernel void {name}\((.*?)\)", code, re.DOTALL)
    declarations = [each.replace("*", " ").split() for each in signature.split(",")]
    parameters = {words[-1]: None if "__global" in words else words[-2] for words in declarations}
    structs = {struct: dict(_members(body)) for body, struct in re.findall(r"typedef struct {([^}]*)} (\w+);", code)}
    return Source(name, text, parameters, structs)


@cache
def function_names() -> frozenset[str]:
    """The element-wise functions that there are."""
    return frozenset(re.findall(r"^DEFINE_\w+\((\w+),", _with_includes("functions.cl", set()), re.MULTILINE))


def _with_includes(file: str, seen: set[str]) -> str:
    """Each file comes once. The driver gets one text, so that it needs no path and the cache's key covers all."""
    if file in seen:
        return ""
    seen.add(file)
    text = files(__package__).joinpath("kernels").joinpath(file).read_text("utf-8")
    return re.sub('#include "(.*)"', lambda match: _with_includes(match[1], seen), text)


def _members(body: str) -> Iterator[tuple[str, str]]:
    for kind, names in re.findall(r"(\w+) ([^;]+);", body):
        for name, length in re.findall(r"(\w+)(\[\w+\])?", names):
            yield name, kind + length
