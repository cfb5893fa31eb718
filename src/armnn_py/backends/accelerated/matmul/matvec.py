"""Plans products of floats that have a single row or column, and so are not worth packing."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.matmul.matrices import swapped, with_contiguous_rows
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.integers import ceil_div, even_part, round_up
from armnn_py.pages import CACHE_LINE
from armnn_py.sizes import is_one, provably_equal

_GROUP_MULTIPLE = 128  # the most columns that the kernel takes at once


def add_matvec(steps: StepList, precision: str, a: View, b: View, bias: View | None, c: View) -> bool:
    """Gives False, and adds nothing, if the product is not of that kind."""
    size = c.dtype.itemsize
    if not is_one(c.shape[-2]) and is_one(c.shape[-1]) and provably_equal(c.strides[-2], size) and bias is None:
        a, b, c = swapped(b), swapped(a), swapped(c)
    if not is_one(c.shape[-2]) or not any(provably_equal(size, stride) for stride in b.strides[-2:]):
        return False
    batch, (depth, columns) = c.shape[:-2], b.shape[-2:]
    macs = math.prod(batch) * depth * columns
    cycles = macs * 8 / steps.target.vector_bytes + 4 * c.size
    group_columns = even_part(columns, ceil_div(c.size, steps.tasks_for(cycles)), _GROUP_MULTIPLE)
    steps.step(
        f"matvec_{precision}",
        math.prod(batch) * ceil_div(columns, group_columns),
        cycles,
        scratch=round_up(4 * depth, CACHE_LINE),
        macs=macs,
        a=stack_arguments(with_contiguous_rows(steps, a), batch),
        b=stack_arguments(b, batch),
        c=stack_arguments(c, batch),
        bias=bias,
        depth=depth,
        columns=columns,
        group_columns=group_columns,
    )
    return True
