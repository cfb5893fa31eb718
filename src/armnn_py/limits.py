"""How large a model may be before it is refused, so that a hostile file cannot exhaust the machine."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from armnn_py.errors import UnsupportedError

_PLAIN = frozenset([int])
_IS_32_BIT = sys.maxsize < 2**32
_LARGEST_BLOCK = sys.maxsize - 2**24  # bytes that a signed offset can span, with room for alignment


class LimitError(UnsupportedError):
    """Tells a limit from a missing operator, which readers collect and report together."""


class Limits:
    """The process's limits. Each is far above what real models need, and may be assigned to."""

    __slots__ = ("arena_bytes", "constant_bytes", "layers", "nesting", "rank", "table_bytes", "tensor_bytes", "turns")

    def __init__(self) -> None:
        self.tensor_bytes = 2**30 if _IS_32_BIT else 2**31
        self.arena_bytes = 3 * 2**29 if _IS_32_BIT else 2**32
        self.constant_bytes = 2**31 if _IS_32_BIT else 2**33
        self.table_bytes = 2**29 if _IS_32_BIT else 2**30
        self.layers = 200_000
        self.rank = 16
        self.nesting = 32
        self.turns = 10_000_000

    def check_tensor(self, shape: Sequence[int], itemsize: int, what: str = "a tensor") -> None:
        """Checks rank and size. Open and empty dimensions count as 1, so they cannot hide huge ones."""
        self.check_rank(len(shape), what)
        if _PLAIN.issuperset(map(type, shape)) and abs(math.prod(filter(None, shape))) * itemsize <= self.tensor_bytes:
            return
        from armnn_py.sizes import as_size, larger  # which a model from the cache may do without

        size = math.prod([larger(as_size(dim), 1) for dim in shape]) * itemsize
        if size > self.tensor_bytes:
            raise self._refusal(f"{what} of shape {list(map(as_size, shape))} takes {size:,} bytes", "tensor_bytes")

    def check_rank(self, rank: int, what: str = "a tensor") -> None:
        if rank > self.rank:
            raise self._refusal(f"{what} has {rank:,} dimensions", "rank")

    def check_arena(self, size: int) -> None:
        if size > self.arena_bytes:
            raise self._refusal(f"the model needs {size:,} bytes of working memory", "arena_bytes")
        if self.arena_bytes > _LARGEST_BLOCK and size > _LARGEST_BLOCK:
            raise LimitError(f"the model needs {size:,} bytes of working memory, more than this system can address")

    def check_constants(self, size: int) -> None:
        if size > self.constant_bytes:
            raise self._refusal(f"the model's constants come to {size:,} bytes", "constant_bytes")

    def check_tables(self, size: int, what: str) -> None:
        if size > self.table_bytes:
            raise self._refusal(f"{what} brings the model's generated tables to {size:,} bytes", "table_bytes")

    def check_layers(self, count: int) -> None:
        if count > self.layers:
            raise self._refusal(f"the model has {count:,} layers", "layers")

    def check_nesting(self, depth: int, what: str = "the model") -> None:
        if depth > self.nesting:
            raise self._refusal(f"{what} is nested {depth:,} deep", "nesting")

    def check_turns(self, count: int, loop: object) -> None:
        if count > self.turns:
            raise self._refusal(f"{loop} takes {count:,} turns or more", "turns")

    def _refusal(self, fact: str, name: str) -> LimitError:
        return LimitError(
            f"{fact}, over the limit of {getattr(self, name):,}; if you trust the model, raise armnn_py.limits.{name}"
        )

    def __repr__(self) -> str:
        return f"Limits({', '.join(f'{name}={getattr(self, name)}' for name in self.__slots__)})"


limits = Limits()

limit_values = partial(attrgetter(*Limits.__slots__), limits)
"""All of them, as they are now."""
