"""Steps that move bytes."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.steps import StepList
from armnn_py.backends.accelerated.views import View, coalesce


def copy(steps: StepList, source: View, target: View) -> None:
    """Copies between two views of one shape and any strides."""
    if source.same_place(target):
        return
    run_bytes = source.dtype.itemsize
    sizes, (source_strides, target_strides) = coalesce(source.shape, [source.strides, target.strides])
    if sizes and source_strides[-1] == target_strides[-1] == run_bytes:
        run_bytes *= sizes.pop()
    steps.step(
        "copy_any",
        math.prod(sizes),
        source.size,
        source=source,
        target=target,
        rank=len(sizes),
        run_bytes=run_bytes,
        sizes=sizes,
        source_strides=source_strides,
        target_strides=target_strides,
    )


def flip(steps: StepList, source: View, target: View) -> None:
    """Copies between dense uint8 and its stored form."""
    steps.step("flip_any", source.size, source.size / steps.target.vector_bytes, source=source, target=target)
