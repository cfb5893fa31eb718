"""The allowance for constants that a reader makes from a few numbers in a file, such as ranges and sampling grids."""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.graph import Network, OutputSlot, TensorInfo
from armnn_py.layers.counting import RangeDescriptor
from armnn_py.limits import limits
from armnn_py.sizes import is_traced

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_reserved: dict[weakref.ref[Network], int] = {}  # a WeakKeyDictionary's Python callback could swallow Ctrl-C


def reserve_table(network: Network, shape: Sequence[int], what: str) -> None:
    """Call before making the table. Tables are worked out in 64 bits, and those of one network add up."""
    key = weakref.ref(network, _reserved.pop)
    total = _reserved.get(key, 0) + 8 * math.prod(max(int(size), 1) for size in shape)
    limits.check_tables(total, what)
    _reserved[key] = total


def add_range(network: Network, count: int, start: Any, step: Any, dtype: DTypeLike, name: str) -> OutputSlot:
    """`count` numbers from `start`, `step` apart: a constant, or a step if they are integers that depend on sizes."""
    if is_traced((count, start, step)) and np.dtype(dtype).char in "ilq":
        return network.add_layer(RangeDescriptor(count, start, step), [], [TensorInfo([count], dtype)], name).output
    reserve_table(network, [count], "a range")
    values = start + np.arange(count, dtype=np.int64) * step
    return network.add_constant(values.astype(dtype), name=name, copy=False)
