"""Plans the kernel that steps a recurrent cell through time."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.gemm.panels import Panels
from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.matmul.matrices import with_contiguous_rows
from armnn_py.backends.accelerated.plan.arguments import shared_enum
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import scratch_pitch
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.reduction.rows import ROW_BLOCK
from armnn_py.integers import ceil_div, even_part, round_up
from armnn_py.sizes import smaller

_MOST_ROWS = 24  # per band
_SCRATCH_MATRICES = shared_constant("SCRATCH_MATRICES")
CELL_KINDS, COUPLINGS = shared_enum("cell_kind"), shared_enum("lstm_coupling")


def bound_of(clip: float) -> float:
    """A clip of 0 is off."""
    return clip if 0 < clip < 3e38 else math.inf


def add_sequence(
    planner: Planner,
    kind: int,
    cell: dict[str, Any],
    *,
    gates: View,
    outputs: View,
    first_states: Sequence[View],
    last_states: Sequence[View],
    weights: Panels,
    inner_weights: Panels | None,
    projection_bounds: tuple[float, float] = (-math.inf, math.inf),
    **values: Any,
) -> None:
    """`gates` and `outputs` are [steps, batch, ...]. The states are the hidden one and then an LSTM's cell state."""
    (steps, batch, _), tiles = gates.shape, weights.tiles
    products = [each for each in (weights, inner_weights) if each]
    weighing = 300 + 20 * weights.columns / tiles.lanes
    cycles = steps * batch * (weighing + sum(tiles.cycles(1, each.columns, each.depth) for each in products))
    band_rows = even_part(
        batch, smaller(ceil_div(batch, smaller(planner.tasks_for(cycles), planner.threads)), _MOST_ROWS)
    )
    pitch = scratch_pitch(4 * max(4 * round_up(cell["units"], ROW_BLOCK), weights.depth) + 4 * ROW_BLOCK)
    for name, first, last in zip(("hidden", "cell"), first_states, last_states, strict=False):
        values[f"first_{name}"] = stack_arguments(with_contiguous_rows(planner, first), ())
        values[f"last_{name}"] = stack_arguments(last, ())
    is_large = tiles.packed_bytes(weights.columns, weights.depth) > planner.target.l2_bytes // 2
    shares = min(planner.tasks_for(tiles.cycles(1, weights.columns, weights.depth)), planner.threads)
    planner.ask_for_threads(shares)
    planner.step(
        f"recurrent_{tiles.precision}",
        ceil_div(batch, band_rows),
        cycles,
        scratch=_SCRATCH_MATRICES * band_rows * pitch,
        macs=steps * batch * sum(each.depth * each.columns for each in products),
        complaint=f"the sequence lengths are not all in [0, {steps}]",
        kind=kind,
        cell={"gate_clip": math.inf, "cell_clip": math.inf, **cell},
        gates=stack_arguments(with_contiguous_rows(planner, gates), (steps,)),
        outputs=stack_arguments(outputs, (steps,)),
        weights=weights.arguments(),
        inner_weights=inner_weights and inner_weights.arguments(),
        projection_low=projection_bounds[0],
        projection_high=projection_bounds[1],
        steps=steps,
        batch=batch,
        band_rows=band_rows,
        pitch=pitch,
        shares=shares if is_large or shares > 1 else 0,
        **values,
    )
