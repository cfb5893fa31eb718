"""Views as the stacks of matrices that `gemm/stacks.h` describes."""

from __future__ import annotations

from typing import Any

from armnn_py.backends.accelerated.plan.views import View, coalesce
from armnn_py.graph import Shape
from armnn_py.sizes import is_one


def stack_arguments(view: View, batch: Shape) -> dict[str, Any]:
    """The `matrices_args` of a view whose leading axes broadcast to `batch`."""
    sizes, (strides,) = coalesce(batch, [view.broadcast_to((*batch, *view.shape[-2:])).strides])
    return {
        "data": view,
        "row_stride": 0 if is_one(view.shape[-2]) else view.strides[-2],
        "column_stride": view.strides[-1],
        "rank": len(sizes),
        "sizes": sizes,
        "strides": strides,
    }
