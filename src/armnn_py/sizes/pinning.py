"""Lets a traced number be used in any way at all, at the price of a plan for each of its values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np


def _plain(value: Any) -> Any:
    return value.pinned() if isinstance(value, PinsWhenUsed) else value


def _pinning(function: Any) -> Callable[..., Any]:
    return lambda *operands: function(*map(_plain, operands))


def _both_ways(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _pinning(function), _pinning(lambda a, b: function(b, a))


class PinsWhenUsed:
    """Subclasses override what they can trace. Printing pins nothing, as only messages print."""

    __slots__ = ()

    @property
    def sample(self) -> float:
        """The number at the sizes that are being traced."""
        raise NotImplementedError

    def pinned(self) -> float:
        """The number, with guards that hold it there."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.sample)

    def __format__(self, specification: str) -> str:
        return format(self.sample, specification)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.pinned(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(_plain, operands), **options)

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    __int__, __float__, __bool__, __hash__, __abs__ = map(_pinning, (int, float, bool, hash, abs))
    __round__, __floor__, __ceil__, __trunc__ = map(_pinning, (round, math.floor, math.ceil, math.trunc))
    __neg__, __invert__, bit_length = map(_pinning, (operator.neg, operator.invert, int.bit_length))
    __eq__, __lt__, __le__ = map(_pinning, (operator.eq, operator.lt, operator.le))
    __gt__, __ge__ = map(_pinning, (operator.gt, operator.ge))
    __sub__, __rsub__ = _both_ways(operator.sub)
    __truediv__, __rtruediv__ = _both_ways(operator.truediv)
    __floordiv__, __rfloordiv__ = _both_ways(operator.floordiv)
    __mod__, __rmod__ = _both_ways(operator.mod)
    __pow__, __rpow__ = _both_ways(operator.pow)
    __lshift__, __rlshift__ = _both_ways(operator.lshift)
    __rshift__, __rrshift__ = _both_ways(operator.rshift)
    __and__, __rand__ = _both_ways(operator.and_)
    __or__, __ror__ = _both_ways(operator.or_)
    __xor__, __rxor__ = _both_ways(operator.xor)
