"""Tensors seen through strides, and the walks of kernels/walk.cl over them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from armnn_py.gpu.aliases import Fields, Shape
from armnn_py.integers import ceil_div


class Strided(NamedTuple):
    """Some of a tensor's elements, in any order. `steps` and `start` count elements."""

    shape: Shape
    steps: Shape
    start: int = 0

    @classmethod
    def dense(cls, shape: Shape) -> Strided:
        return cls(shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    @property
    def is_dense(self) -> bool:
        """Whether it is the first elements of its tensor, in order."""
        axes = zip(self.shape, self.steps, self.dense(self.shape).steps, strict=True)
        return self.start == 0 and all(size == 1 or step == dense for size, step, dense in axes)

    def transposed(self, axes: Sequence[int]) -> Strided:
        return Strided(tuple(self.shape[axis] for axis in axes), tuple(self.steps[axis] for axis in axes), self.start)

    def broadcast_to(self, shape: Shape) -> Strided:
        steps = [0 if size == 1 else step for size, step in zip(self.shape, self.steps, strict=True)]
        return Strided(shape, (0,) * (len(shape) - len(steps)) + tuple(steps), self.start)

    def box(self, origin: Sequence[int], shape: Shape) -> Strided:
        return Strided(
            shape, self.steps, self.start + sum(at * step for at, step in zip(origin, self.steps, strict=True))
        )

    def indexed(self, index: Sequence[slice | int | None]) -> Strided:
        """As numpy's basic indexing, with an item for every axis. New axes are left out."""
        items = [item for item in index if item is not None]
        taken = [range(size)[item] for size, item in zip(self.shape, items, strict=True)]
        ranges = [each if isinstance(each, range) else range(each, each + 1) for each in taken]
        box = self.box([each.start for each in ranges], tuple(map(len, ranges)))
        return box._replace(steps=tuple(each.step * step for each, step in zip(ranges, self.steps, strict=True)))


def walk(first: Strided, second: Strided, lanes: int) -> Fields:
    """The arguments `walk` and `items` for two views of one shape. Axes merge where they can, so rows are long."""
    axes: list[tuple[int, int, int]] = []
    for size, *steps in reversed(list(zip(first.shape, first.steps, second.steps, strict=True))):
        if axes and steps == [axes[-1][0] * step for step in axes[-1][1:]]:
            axes[-1] = (axes[-1][0] * size, *axes[-1][1:])
        elif size > 1:
            axes.append((size, steps[0], steps[1]))
    axes = axes or [(1, 1, 1)]
    members = [dict(zip(("size", "first_step", "second_step"), axis, strict=True)) for axis in axes]
    items = ceil_div(axes[0][0], lanes) * math.prod(size for size, _, _ in axes[1:])
    return {"walk": {"rank": len(axes), "axes": members}, "items": items}
