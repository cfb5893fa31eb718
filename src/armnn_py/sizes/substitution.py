"""The sizes of a finished trace, at other values of its variables."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, Final

from armnn_py.sizes.nodes import ARITHMETIC, LARGER, SMALLER, VARIABLE, Node, in_order
from armnn_py.sizes.size import Size, larger, smaller

_FUNCTIONS: Final[dict[str, Any]] = {**ARITHMETIC, SMALLER: smaller, LARGER: larger}


class Substitution:
    """The values may be ints, or the Sizes of a new trace that goes on from the old one."""

    def __init__(self, variables: Sequence[int]) -> None:
        self._variables = variables
        self._values: dict[Node, int] = {}

    def __call__(self, value: Any) -> Any:
        """A Size worked out, or a tuple with those at any depth worked out. Without any, it is the same object."""
        if type(value) is Size:
            if value.node not in self._values:
                self._evaluate(value.node)
            return self._values[value.node] * value.scale + value.offset
        if type(value) is not tuple:
            return value
        items = tuple(map(self, value))
        return value if all(map(operator.is_, items, value)) else items

    def _evaluate(self, root: Node) -> None:
        for node in in_order([root], self._values.__contains__):
            if node.operation == VARIABLE:
                self._values[node] = self._variables[node.operands[0]]
            else:
                self._values[node] = reduce(_FUNCTIONS[node.operation], map(self, node.operands))


def presumed(size: int, value: int) -> int:
    """What a size would be if every variable had this value. A choice made by it holds for all sizes, unguarded."""
    if not isinstance(size, Size):
        return size
    try:
        result: int = Substitution([value] * size.node.trace.variable_count)(size)
    except ZeroDivisionError:
        return value
    return result
