"""Where tensors lie on the device. Computed ones share buffers by liveness."""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Iterable
from heapq import heappop, heappush
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import armnn_py as ann
from armnn_py.gpu.forks import DriverOwner

if TYPE_CHECKING:
    from pyopencl import Buffer


class Constant(DriverOwner):
    """An array that stays on the device."""

    def __init__(self, buffer: Buffer, size: int) -> None:
        super().__init__()
        self.buffer, self.size = buffer, size


class Block:
    """The bytes of a computed tensor, which has a buffer to itself from its first step to its last."""

    def __init__(self, size: int, step: int) -> None:
        self.size, self.first_step, self.last_step = size, step, step
        self.buffer_index = -1


Memory: TypeAlias = Block | Constant


class Tensor(NamedTuple):
    """Dense, in C order. Reshaped tensors share their memory."""

    memory: Memory
    info: ann.TensorInfo


def share_buffers(blocks: Iterable[Block]) -> list[int]:
    """Gives each block the tightest free buffer, or grows the largest. Returns the buffers' sizes, largest first."""
    blocks = sorted(blocks, key=lambda block: (block.first_step, -block.size))
    sizes: list[int] = []
    free: list[tuple[int, int]] = []  # size and index
    taken: list[tuple[int, int]] = []  # last step and index
    for block in blocks:
        while taken and taken[0][0] < block.first_step:
            index = heappop(taken)[1]
            insort(free, (sizes[index], index))
        if free:
            index = free.pop(min(bisect_left(free, (block.size, 0)), len(free) - 1))[1]
            sizes[index] = max(sizes[index], block.size)
        else:
            index = len(sizes)
            sizes.append(block.size)
        block.buffer_index = index
        heappush(taken, (block.last_step, index))
    # In this order, the large buffers of different workloads are the same ones.
    ranks = {index: rank for rank, index in enumerate(sorted(range(len(sizes)), key=lambda index: -sizes[index]))}
    for block in blocks:
        block.buffer_index = ranks[block.buffer_index]
    return sorted(sizes, reverse=True)
