"""Look-up tables in half the memory. Models that were trained in bfloat16 leave the lower half of each float32 zero."""

from __future__ import annotations

from functools import partial

import numpy as np

from armnn_py.graph.descriptor import ConstantDescriptor
from armnn_py.graph.expendable import ExpendableConstant
from armnn_py.graph.tensor import Array
from armnn_py.pages import allocate, detach

_PIECE = 1 << 19  # elements


def halve(constant: ExpendableConstant) -> None:
    """Keeps only the upper halves of a constant's floats, if that loses nothing. It is never held in both forms."""
    table = constant.read()
    if table.dtype != np.float32 or not table.flags.c_contiguous:
        return
    pieces = [detach(table.reshape(-1)[at : at + _PIECE]).view(np.uint32) for at in range(0, table.size, _PIECE)]
    if any(np.bitwise_or.reduce(piece) & 0xFFFF for piece in pieces):
        return
    halves = constant.derived[__name__] = allocate(table.nbytes // 2).view(np.uint16).reshape(table.shape)
    constant.drop_value(partial(from_upper_halves, halves))
    del table
    while pieces:
        piece = pieces.pop()
        np.right_shift(piece, 16, out=halves.reshape(-1)[len(pieces) * _PIECE :][: piece.size], casting="unsafe")


def upper_halves(constant: ConstantDescriptor) -> Array | None:
    """As uint16, if the constant has been halved."""
    return constant.derived.get(__name__)


def from_upper_halves(halves: Array) -> Array:
    return np.asarray(np.left_shift(halves, 16, dtype=np.uint32)).view(np.float32)
