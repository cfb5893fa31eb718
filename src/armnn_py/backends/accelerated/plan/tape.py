"""Writes traced sizes and their guards as the instructions that `kernels/plan/bind.c` evaluates."""

from __future__ import annotations

from array import array

from armnn_py.backends.accelerated import _native
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.sizes import Size
from armnn_py.sizes.nodes import UNBOUNDED, VARIABLE, Node, Trace, in_order


class TapeWriter:
    def __init__(self) -> None:
        self._operations = shared_enum("tape_operation")
        self._instructions: dict[tuple[int, int, int], int] = {}
        self._positions: dict[Node, int] = {}
        self._variable_count = 0

    def value(self, size: Size) -> tuple[int, int, int]:
        """A position among the tape's values, the scale of that value, and an offset."""
        return self._position(size.node), size.scale, size.offset

    def guard(self, node: Node) -> None:
        position = self._position(node)
        if node.low > -UNBOUNDED:
            self._add("at_most", self._add("constant", node.low), position)
        if node.high < UNBOUNDED - 1:
            self._add("at_most", position, self._add("constant", node.high))
        for hole in node.holes:
            self._add("differs", position, self._add("constant", hole))

    def finish(self) -> _native.Tape:
        numbers = array("q", [number for instruction in self._instructions for number in instruction])
        return _native.Tape(numbers.tobytes(), self._variable_count)

    def _add(self, operation: str, first: int, second: int = 0) -> int:
        return self._instructions.setdefault((self._operations[operation], first, second), len(self._instructions))

    def _position(self, root: Node) -> int:
        if root not in self._positions:
            for node in in_order([root], self._positions.__contains__):
                self._positions[node] = self._write(node)
        return self._positions[root]

    def _write(self, node: Node) -> int:
        if node.operation == VARIABLE:
            self._variable_count = max(self._variable_count, node.operands[0] + 1)
            return self._add(VARIABLE, node.operands[0])
        position, *others = map(self._operand, node.operands)
        for other in others:
            position = self._add(node.operation, position, other)
        return position

    def _operand(self, size: Size | int) -> int:
        if not isinstance(size, Size):
            return self._add("constant", size)
        position = self._positions[size.node]
        if size.scale != 1:
            position = self._add("product", position, self._add("constant", size.scale))
        return self._add("sum", position, self._add("constant", size.offset)) if size.offset else position


def write_guards(trace: Trace) -> _native.Tape:
    """A tape that admits just the variables that would have taken planning the same way so far."""
    writer = TapeWriter()
    for node in trace.guarded:
        writer.guard(node)
    return writer.finish()
