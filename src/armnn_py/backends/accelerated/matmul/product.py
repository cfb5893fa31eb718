"""Plans the product of a stack of matrices and a packed one."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from armnn_py.backends.accelerated.elementwise.runs import activation_arguments
from armnn_py.backends.accelerated.gemm.panels import Panels
from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.matmul.matrices import with_contiguous_rows
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import scratch_pitch
from armnn_py.backends.accelerated.plan.steps import StepList
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import OutputSlot
from armnn_py.integers import ceil_div, even_part
from armnn_py.layers.elementwise import ElementwiseBase
from armnn_py.sizes import if_less, larger, smaller

_FEWEST_ROWS, _MOST_ROWS = 24, 192  # per band: enough to repay fetching a panel, and well below MAX_BAND_ROWS


class Product(NamedTuple):
    """A product cut into units. `arguments` is its `product_stack_args`."""

    units: int
    cycles: float
    macs: int
    band_rows: int
    staged_pitch: int
    arguments: dict[str, Any]


def cut_product(steps: StepList, a: View, b: Panels, c: View) -> Product:
    """`c` has contiguous rows, and the other stacks broadcast to its own."""
    tiles, batch, rows = b.tiles, c.shape[:-2], c.shape[-2]
    count, pitch = math.prod(batch), scratch_pitch(b.depth * tiles.operand_bytes)
    cycles = count * (tiles.cycles(rows, b.columns, b.depth) + 100)
    band_rows = smaller(larger(steps.target.l2_bytes // 4 // pitch, _FEWEST_ROWS), _MOST_ROWS)

    # Threads take different matrices, then different panels, and only then shorter bands.
    tasks = ceil_div(steps.tasks_for(cycles), count)
    groups = smaller(ceil_div(tasks, ceil_div(rows, band_rows)), ceil_div(b.columns, b.width))
    fewer_rows = smaller(band_rows, larger(ceil_div(rows * groups, tasks), _FEWEST_ROWS))
    band_rows = if_less(count * groups, 3 * steps.threads, fewer_rows, band_rows)
    band_rows = smaller(even_part(rows, band_rows, tiles.rows[b.vectors - 1]), rows)
    group_columns = even_part(b.columns, ceil_div(b.columns, groups), b.width)
    arguments = {
        "a": stack_arguments(with_contiguous_rows(steps, a), batch),
        "b": b.arguments(batch),
        "c": stack_arguments(c, batch),
        "rows": rows,
        "band_rows": band_rows,
        "group_columns": group_columns,
    }
    units = count * ceil_div(rows, band_rows) * ceil_div(b.columns, group_columns)
    return Product(units, cycles, count * rows * b.depth * b.columns, band_rows, pitch, arguments)


def absorb_activation(planner: Planner, slot: OutputSlot) -> tuple[OutputSlot, dict[str, Any] | None]:
    """Takes over a function of a float32 tensor, if one follows. Gives what to write, and the `activation_args`."""
    layer = planner.agenda.follower(slot, ElementwiseBase)
    if layer is None or (arguments := activation_arguments(layer)) is None:
        return slot, None
    planner.agenda.absorb(layer)
    return layer.output, arguments


def add_product(
    steps: StepList,
    a: View,
    b: Panels,
    c: View,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    zero_point: int = 0,
    gives_reals: bool = False,
) -> None:
    """With `gives_reals` the rows of `c` are whole vectors of floats, which in q8 count steps from the zero point."""
    product = cut_product(steps, a, b, c)
    steps.step(
        f"matmul_{b.tiles.precision}",
        product.units,
        product.cycles,
        scratch=product.band_rows * product.staged_pitch + 4 * (product.band_rows + 3),  # and the row terms
        macs=product.macs,
        product=product.arguments,
        low=low,
        high=high,
        zero_point=zero_point,
        gives_reals=gives_reals,
    )
