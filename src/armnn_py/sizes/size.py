"""An integer that records what is done with it.

Arithmetic gives another Size. A comparison gives a bool, and guards the plan against sizes that would answer
otherwise. Whatever needs a true int, such as `range`, numpy or a hash, gets one and pins the size. So any code is
right with Sizes, and code that only calculates makes a plan that serves many shapes.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Hashable
from functools import reduce
from typing import Any, Final, cast

from armnn_py.sizes.nodes import ARITHMETIC, LARGER, PRODUCT, QUOTIENT, REMAINDER, SMALLER, SUM, Node, Trace
from armnn_py.sizes.pinning import PinsWhenUsed

_ESTIMATE_SCALE: Final = 1024


class Size(PinsWhenUsed):
    """`scale * node + offset`. It is no subclass of int, which numpy and struct would read without a guard."""

    __slots__ = ("node", "offset", "scale")

    def __init__(self, node: Node, scale: int = 1, offset: int = 0) -> None:
        self.node, self.scale, self.offset = node, scale, offset

    @property
    def sample(self) -> int:
        return self.scale * self.node.value + self.offset

    @property
    def key(self) -> tuple[Node, int, int]:
        """Equal for sizes that are written alike. Unlike a Size, it can be hashed for free."""
        return self.node, self.scale, self.offset

    def pinned(self) -> int:
        self.node.pin()
        return self.sample

    __index__ = pinned

    def __add__(self, other: Any) -> Any:
        if type(other) is int:
            return _affine(self.node, self.scale, self.offset + other)
        return _sum(self, other) if type(other) is Size else self._with_other_number(operator.add, other)

    def __mul__(self, other: Any) -> Any:
        if type(other) is int:
            return _affine(self.node, self.scale * other, self.offset * other)
        return _product(self, other) if type(other) is Size else self._with_other_number(operator.mul, other)

    __radd__, __rmul__ = __add__, __mul__

    def _with_other_number(self, operation: Any, other: Any) -> Any:
        if _is_integer(other):
            return operation(self, int(other))
        is_real = type(other) is Estimate or (type(other) is float and math.isfinite(other))
        return operation(Estimate.of(self), other) if is_real else operation(self.pinned(), other)

    def __neg__(self) -> Any:
        return _affine(self.node, -self.scale, -self.offset)

    def __sub__(self, other: Any) -> Any:
        return self + -as_size(other) if _is_integer(other) else self.pinned() - other

    def __rsub__(self, other: Any) -> Any:
        return -self + other if _is_integer(other) else other - self.pinned()

    def __abs__(self) -> Any:
        return larger(self, -self)  # type: ignore[arg-type]

    def __floordiv__(self, other: Any) -> Any:
        return _divide(QUOTIENT, self, as_size(other)) if _is_integer(other) else self.pinned() // other

    def __rfloordiv__(self, other: Any) -> Any:
        return _divide(QUOTIENT, as_size(other), self) if _is_integer(other) else other // self.pinned()

    def __mod__(self, other: Any) -> Any:
        return _divide(REMAINDER, self, as_size(other)) if _is_integer(other) else self.pinned() % other

    def __rmod__(self, other: Any) -> Any:
        return _divide(REMAINDER, as_size(other), self) if _is_integer(other) else other % self.pinned()

    def __truediv__(self, other: Any) -> Any:
        return Estimate.of(self) / other

    def __eq__(self, other: Any) -> Any:
        if type(other) is int:
            steps, rest = divmod(other - self.offset, self.scale)
            return not rest and self.node.equals(steps)
        if _is_integer(other):
            return self is other or self - other == 0
        return self.pinned() == other if hasattr(other, "__float__") else NotImplemented

    __hash__ = PinsWhenUsed.__hash__

    def __le__(self, other: Any) -> Any:
        if type(other) is int:
            if self.scale > 0:
                return self.node.is_at_most((other - self.offset) // self.scale)
            return not self.node.is_at_most((self.offset - other - 1) // -self.scale)
        if type(other) is float:
            return self <= math.floor(other) if math.isfinite(other) else other > 0
        return self - other <= 0

    def __lt__(self, other: Any) -> Any:
        return -self > -other if type(other) is float else self + 1 <= other

    def __gt__(self, other: Any) -> Any:
        return (other == other and not self <= other) if type(other) is float else -self + 1 <= -as_number(other)

    def __ge__(self, other: Any) -> Any:
        return -self <= -as_number(other)

    def __bool__(self) -> bool:
        return bool(self != 0)


class Estimate(PinsWhenUsed):
    """A float that is a weighted sum of Sizes, as costs are. Only `approximately` reads it without pinning them."""

    __slots__ = ("_sample", "terms")

    def __init__(self, sample: float, terms: list[tuple[float, Any]]) -> None:
        self._sample, self.terms = sample, terms

    @property
    def sample(self) -> float:
        return self._sample

    @classmethod
    def of(cls, number: Any) -> Estimate:
        if type(number) is Estimate:
            return number
        return cls(number.sample, [(1, number)]) if type(number) is Size else cls(number, [(number, 1)])

    def pinned(self) -> float:
        for _, size in self.terms:
            operator.index(size)
        return self.sample

    def __add__(self, other: Any) -> Any:
        if not isinstance(other, _SCALARS):
            return self.pinned() + other
        other = Estimate.of(other)
        return Estimate(self.sample + other.sample, self.terms + other.terms)

    def __mul__(self, other: Any) -> Any:
        if not isinstance(other, _SCALARS):
            return self.pinned() * other
        other = Estimate.of(other)
        terms = [(weight * factor, a * b) for weight, a in self.terms for factor, b in other.terms]
        if any(type(size) is Size for _, size in other.terms):
            terms += [(0, size) for _, size in self.terms + other.terms]  # so that `pinned` holds each factor
        return Estimate(self.sample * other.sample, terms)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> Any:
        if type(other) not in (int, float):
            return self.pinned() / (other.pinned() if isinstance(other, PinsWhenUsed) else other)
        return Estimate(self.sample / other, [(weight / other, size) for weight, size in self.terms])


_SCALARS: Final = (int, float, Size, Estimate)
_NOT_PLAIN: Final = frozenset((Size, tuple))


def variable(trace: Trace, value: int) -> int:
    """A new variable. Its sign is guarded, so that later tests for an open size (-1) need no guard."""
    node = trace.add_variable(value)
    node.is_at_most(-1)
    return cast(int, Size(node))


def as_size(value: Any) -> Any:
    """As `operator.index`, but a Size stays one unless it is pinned."""
    if type(value) is Size:
        return value if value.node.low != value.node.high else value.sample
    return operator.index(value)


def as_number(value: Any) -> Any:
    return as_size(value) if _is_integer(value) else value


def is_traced(value: object) -> bool:
    """Whether a value is a Size that can vary, or a tuple with one in it at any depth."""
    if type(value) is Size:
        return value.node.low != value.node.high
    return isinstance(value, tuple) and any(map(is_traced, value))


def sample(size: Any) -> int:
    """A size as it was while tracing, without a guard. Only for choices that no result depends on."""
    value: int = size.sample if type(size) is Size else size
    return value


def approximately(cost: Any) -> int:
    """A cost as a whole number, which follows the sizes in it."""
    if type(cost) is not Estimate:
        return cost if type(cost) is Size else int(cost)  # type: ignore[return-value]
    whole: int = sum([size * round(weight * _ESTIMATE_SCALE) for weight, size in cost.terms]) // _ESTIMATE_SCALE
    return whole


def provably_equal(first: Any, second: Any) -> bool:
    """Whether two sizes, or shapes, are equal at every size. It adds no guard, so False means "perhaps not"."""
    if first is second:
        return True
    kind, other_kind = type(first), type(second)
    if kind is tuple or other_kind is tuple:
        if kind is not other_kind or len(first) != len(second):
            return False
        if _NOT_PLAIN.isdisjoint(map(type, first + second)):
            return bool(first == second)
        return all(map(provably_equal, first, second))
    if kind is not Size and other_kind is not Size:
        return kind is other_kind is int and bool(first == second)
    if sample(first) != sample(second):
        return False
    if kind is other_kind and first.key == second.key:
        return True
    difference = first - second
    return type(difference) is int and not difference


def is_one(size: int) -> bool:
    """Whether a size is 1 at every shape, and not just at the traced one. It adds no guard."""
    return size == 1 if type(size) is int else not is_traced(size) and sample(size) == 1


def spelling(sizes: tuple[Any, ...]) -> tuple[Hashable, ...]:
    """A key that is equal for shapes that are written alike, at any depth of tuples, and pins nothing."""
    if {Size, tuple}.isdisjoint(map(type, sizes)):
        return sizes
    return tuple([e.key if type(e) is Size else spelling(e) if type(e) is tuple else e for e in sizes])


def smaller(*sizes: int) -> int:
    """`min`, without a guard on which it is."""
    return _extreme(SMALLER, sizes) if Size in map(type, sizes) else min(sizes)


def larger(*sizes: int) -> int:
    """`max`, without a guard on which it is."""
    return _extreme(LARGER, sizes) if Size in map(type, sizes) else max(sizes)


def if_less(first: int, second: int, then: int, otherwise: int) -> int:
    """`then if first < second else otherwise`, without a guard."""
    if type(first) is type(second) is int:
        return then if first < second else otherwise
    return otherwise + (then - otherwise) * smaller(larger(second - first, 0), 1)


# Equal expressions must come out alike, or `n * 64 // n` would be no int and `n + 1 - n == 1` would need a guard.
# So sums are flat and sorted, products are sorted and never multiplied out, and common factors cancel.


def _is_integer(value: object) -> bool:
    return hasattr(value, "__index__") and not hasattr(value, "__len__")


def _affine(node: Node, scale: int, offset: int) -> Any:
    return Size(node, scale, offset) if scale and node.low != node.high else scale * node.value + offset


def _bounds(size: Any) -> tuple[int, int]:
    if type(size) is int:
        return size, size
    low, high = size.scale * size.node.low + size.offset, size.scale * size.node.high + size.offset
    return (low, high) if size.scale > 0 else (high, low)


def _node(operation: str, *operands: Any) -> Node:
    key = (operation, *[each if type(each) is int else each.key for each in operands])
    traces: set[Trace] = {each.node.trace for each in operands if type(each) is not int}
    (trace,) = traces
    if (node := trace.nodes.get(key)) is None:
        combine = ARITHMETIC.get(operation) or (min if operation == SMALLER else max)
        low, high = reduce(lambda a, b: _combined_bounds(operation, a, b), map(_bounds, operands))
        node = trace.nodes[key] = Node(trace, operation, operands, reduce(combine, map(sample, operands)), low, high)
    return node


def _combined_bounds(operation: str, first: tuple[int, int], second: tuple[int, int]) -> tuple[int, int]:
    """Divisors are positive."""
    if operation == REMAINDER:
        return 0, second[1] - 1
    if operation == QUOTIENT:
        second = max(second[0], 1), second[1]
    combine = ARITHMETIC.get(operation) or (min if operation == SMALLER else max)
    corners = [combine(a, b) for a in first for b in second]
    return min(corners), max(corners)


def _sum(first: Size, second: Size) -> Any:
    offset = first.offset + second.offset
    if first.node is second.node:
        return _affine(first.node, first.scale + second.scale, offset)
    weights: dict[Node, int] = {}
    for size in (first, second):
        is_open_sum = size.node.operation == SUM and size.node.low != size.node.high
        for term in size.node.operands if is_open_sum else (Size(size.node),):
            if term.node.low == term.node.high:
                offset += size.scale * term.sample
            else:
                weights[term.node] = weights.get(term.node, 0) + size.scale * term.scale
    nodes = sorted([node for node in weights if weights[node]], key=operator.attrgetter("serial"))
    if len(nodes) < 2:
        return _affine(nodes[0], weights[nodes[0]], offset) if nodes else offset
    scale = math.gcd(*weights.values()) * (1 if weights[nodes[0]] > 0 else -1)
    return _affine(_node(SUM, *[Size(node, weights[node] // scale) for node in nodes]), scale, offset)


def _factors(size: Any) -> tuple[int, list[Size]]:
    """A size as a whole number times Sizes that have no common divisor of their own."""
    if type(size := as_size(size)) is int:
        return size, []
    whole = math.gcd(size.scale, size.offset) * (1 if size.scale > 0 else -1)
    if size.offset or size.node.operation != PRODUCT:
        return whole, [Size(size.node, size.scale // whole, size.offset // whole)]
    factors = list(map(as_size, size.node.operands))
    return whole * math.prod([each for each in factors if type(each) is int]), list(filter(is_traced, factors))


def _multiplied(whole: int, factors: list[Size]) -> Any:
    if len(factors) < 2:
        return factors[0] * whole if factors else whole
    factors.sort(key=lambda each: (each.node.serial, each.scale, each.offset))
    return _affine(_node(PRODUCT, *factors), whole, 0)


def _product(first: Size, second: Size) -> Any:
    (a, some), (b, others) = _factors(first), _factors(second)
    return _multiplied(a * b, some + others)


def _divide(operation: str, dividend: Any, divisor: Any) -> Any:
    if divisor <= 0:
        if divisor == 0:
            raise ZeroDivisionError("a size is divided by zero")
        return ARITHMETIC[operation](-dividend, -divisor) * (1 if operation == QUOTIENT else -1)
    dividend, divisor = as_size(dividend), as_size(divisor)
    if type(divisor) is int:
        if type(dividend) is int:
            return ARITHMETIC[operation](dividend, divisor)
        if dividend.scale % divisor == 0:
            whole, rest = divmod(dividend.offset, divisor)
            return _affine(dividend.node, dividend.scale // divisor, whole) if operation == QUOTIENT else rest
    (a, above), (b, below) = _factors(dividend), _factors(divisor)
    for factor in list(below):
        keys = [each.key for each in above]
        if factor.key in keys and _bounds(factor)[0] > 0:
            del above[keys.index(factor.key)], below[[each.key for each in below].index(factor.key)]
    common = math.gcd(a, b)
    numerator, denominator = _multiplied(a // common, above), _multiplied(b // common, below)
    if not a or provably_equal(denominator, 1):
        return numerator if operation == QUOTIENT else 0
    if operation == REMAINDER:
        return _affine(_node(REMAINDER, dividend, divisor), 1, 0)
    return _affine(_node(QUOTIENT, numerator, denominator), 1, 0) if above or below else numerator // denominator


def _extreme(operation: str, sizes: tuple[int, ...]) -> int:
    sign = 1 if operation == LARGER else -1
    kept: list[Any] = []
    for size in {each.key if type(each) is Size else each: each for each in map(as_size, sizes)}.values():
        if not any(_never_less(sign * each, sign * size) for each in kept):
            kept = [each for each in kept if not _never_less(sign * size, sign * each)] + [size]
    extreme: int = kept[0] if len(kept) == 1 else _affine(_node(operation, *kept), 1, 0)
    return extreme


def _never_less(first: Any, second: Any) -> bool:
    if type(first) is type(second) is Size and first.node is second.node:
        return _bounds(first - second)[0] >= 0
    return _bounds(first)[0] >= _bounds(second)[1]
