"""Steps that walk strided views: copies, and the frame of element-wise kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View, coalesce
from armnn_py.sizes import is_one, provably_equal
from armnn_py.sizes.substitution import presumed

_STAGE_BYTES = shared_constant("STAGE_BYTES")
_WORTHWHILE_ROWS, _LONG = 8, 1024


def walk_arguments(views: Sequence[View], *, transposes: bool = False) -> dict[str, Any]:
    """The `walk_args` that visit views of one shape in the memory order of the first."""
    sizes, strides = coalesce(views[0].shape, [view.strides for view in views])
    while len(sizes) < 2:
        for view, each in zip(views, strides, strict=True):
            each.insert(0, 0 if sizes else view.dtype.itemsize)
        sizes.insert(0, 1)
    # The order changes only the speed. It takes a traced size to be long, so that one order serves them all.
    lengths = [presumed(size, _LONG) for size in sizes]
    order = sorted(
        range(len(sizes)), key=lambda axis: (lengths[axis] == 1, abs(presumed(strides[0][axis], _LONG)), -axis)
    )
    across = [axis for axis in order[1:] if transposes and provably_equal(strides[1][axis], views[1].dtype.itemsize)]
    rows = across[0] if across else next((axis for axis in order[1:] if lengths[axis] >= _WORTHWHILE_ROWS), order[1])
    order.remove(rows)
    # A task may start and end within a row, which a transposition does slowly, so its rows are the short side.
    order.insert(0 if across and lengths[rows] < lengths[order[0]] else 1, rows)
    operands = [
        {"tensor": view, "element_bytes": view.dtype.itemsize, "strides": [each[axis] for axis in order]}
        for view, each in zip(views, strides, strict=True)
    ]
    return {
        "rank": len(order),
        "operand_count": len(views),
        "sizes": [sizes[axis] for axis in order],
        "operands": operands,
    }


def copy(steps: StepList, source: View, target: View) -> None:
    """Copies between two views of one shape and any strides."""
    if not source.same_place(target):
        walk = walk_arguments([target, source], transposes=True)
        is_plain = provably_equal(walk["operands"][0]["strides"][0], walk["operands"][1]["strides"][0])
        cycles = source.size * source.dtype.itemsize / (16 if is_plain else 6)
        steps.step("copy_any", source.size, cycles, walk=walk)


def compact(steps: StepList, view: View) -> View:
    """A view in C order, copied if need be."""
    if view.is_dense:
        return view
    dense = View.dense(view.shape, view.dtype)
    copy(steps, view, dense)
    return dense


def map_elements(
    steps: StepList, kernel: str, cycles_per_vector: float, target: View, /, *sources: View, **values: Any
) -> None:
    """Appends a kernel that is built on `map`. The sources broadcast to the target."""
    views = [target]
    for source in sources:
        innermost = next(
            (stride for size, stride in zip(source.shape[::-1], source.strides[::-1], strict=True) if not is_one(size)),
            0,
        )
        is_transposed = not any(provably_equal(innermost, each) for each in (0, source.dtype.itemsize)) and any(
            provably_equal(each, source.dtype.itemsize) for each in source.strides
        )
        views.append((compact(steps, source) if is_transposed else source).broadcast_to(target.shape))
    cycles = target.size * target.dtype.itemsize / steps.target.vector_bytes * cycles_per_vector
    steps.step(kernel, target.size, cycles, scratch=len(views) * _STAGE_BYTES, walk=walk_arguments(views), **values)


def flip(steps: StepList, source: View, target: View) -> None:
    """Copies between dense uint8 and its stored form."""
    steps.step("flip_any", source.size, source.size / steps.target.vector_bytes, source=source, target=target)
