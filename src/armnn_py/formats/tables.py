"""The allowance for constants that a reader makes from a few numbers in a file, such as ranges and sampling grids."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence

from armnn_py.graph import Network
from armnn_py.limits import limits

_reserved: dict[weakref.ref[Network], int] = {}  # a WeakKeyDictionary's Python callback could swallow Ctrl-C


def reserve_table(network: Network, shape: Sequence[int], what: str) -> None:
    """Call before making the table. Tables are worked out in 64 bits, and those of one network add up."""
    key = weakref.ref(network, _reserved.pop)
    total = _reserved.get(key, 0) + 8 * math.prod(max(int(size), 1) for size in shape)
    limits.check_tables(total, what)
    _reserved[key] = total
