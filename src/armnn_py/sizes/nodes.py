"""The expressions that sizes are made of, and the guards under which a plan that used them holds."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Iterable
from types import FrameType
from typing import Any, Final

UNBOUNDED: Final = 2**63  # tapes are evaluated in int64, and refuse what overflows

# A node's operation. All but a variable fold their operands from the left.
VARIABLE, SUM, PRODUCT, QUOTIENT, REMAINDER, SMALLER, LARGER = OPERATIONS = (
    *("variable", "sum", "product", "quotient", "remainder", "smaller", "larger"),
)
ARITHMETIC: Final[dict[str, Callable[[Any, Any], Any]]] = {
    SUM: operator.add,
    PRODUCT: operator.mul,
    QUOTIENT: operator.floordiv,
    REMAINDER: operator.mod,
}


class Node:
    """An operation on ints and Sizes. It is known to lie from `low` to `high`, and to be none of `holes`.

    `value` is what it came to at the sizes that were traced. A variable's operand is its position.
    """

    __slots__ = ("high", "holes", "low", "operands", "operation", "serial", "trace", "value")

    def __init__(self, trace: Trace, operation: str, operands: tuple[Any, ...], value: int, low: int, high: int):
        self.trace, self.operation, self.operands, self.serial = trace, operation, operands, len(trace.nodes)
        self.value, self.low, self.high = value, low, high
        self.holes: tuple[int, ...] = ()

    def is_at_most(self, bound: int) -> bool:
        if self.high <= bound:
            return True
        if self.low > bound:
            return False
        if self.value <= bound:
            self._guard(self.low, bound)
        else:
            self._guard(bound + 1, self.high)
        return self.value <= bound

    def equals(self, number: int) -> bool:
        if not self.low <= number <= self.high or number in self.holes:
            return False
        if number == self.value:
            self._guard(number, number)
        elif number == self.low:
            self._guard(self.low + 1, self.high)
        elif number == self.high:
            self._guard(self.low, self.high - 1)
        else:
            self._guard(self.low, self.high)
            self.holes += (number,)
        return number == self.value

    def pin(self) -> None:
        """Holds the node to its value, for code that needs a true int."""
        if self.low != self.high:
            self._guard(self.value, self.value)
            self.trace.pins.update(dict.fromkeys(_layer_in_hand(sys._getframe())))

    def _guard(self, low: int, high: int) -> None:
        if self.low != self.high:
            assert not self.trace.is_finished, "a size was examined after its guards were written"
            self.low, self.high = low, high
            self.trace.guarded[self] = None


def _layer_in_hand(frame: FrameType | None) -> tuple[str, ...]:
    """The names of the layer being planned, found on the call stack so that no pass has to report it."""
    while frame is not None:
        if (sources := getattr(layer := frame.f_locals.get("layer"), "sources", None)) is not None:
            return tuple(sources) or (repr(layer),)
        frame = frame.f_back
    return ()


class Trace:
    """All that planning did with some variables. The plan holds wherever the `guarded` nodes keep their bounds."""

    def __init__(self) -> None:
        self.nodes: dict[Hashable, Node] = {}
        self.guarded: dict[Node, None] = {}
        self.pins: dict[str, None] = {}
        """The layers that needed a true int, and so tied the plan to one size."""
        self.variable_count = 0
        self.is_finished = False

    def add_variable(self, value: int) -> Node:
        position, self.variable_count = self.variable_count, self.variable_count + 1
        node = self.nodes[position] = Node(self, VARIABLE, (position,), value, -UNBOUNDED, UNBOUNDED - 1)
        return node


def in_order(nodes: Iterable[Node], is_done: Callable[[Node], bool]) -> list[Node]:
    """Some nodes and all that they are made of, operands first, leaving out what is done."""
    found: set[Node] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node not in found and not is_done(node):
            found.add(node)
            pending += [operand.node for operand in node.operands if type(operand) is not int]
    return sorted(found, key=operator.attrgetter("serial"))
