"""Plans the kernel that rotates queries and keys by their positions."""

from __future__ import annotations

import math
from typing import Any

from armnn_py.backends.accelerated.gemm.stacks import stack_arguments
from armnn_py.backends.accelerated.matmul.matrices import with_contiguous_rows
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.backends.accelerated.plan.views import View, coalesce
from armnn_py.graph import Layer
from armnn_py.layers.attention import RotaryEmbeddingDescriptor


def add_rotary(planner: Planner, layer: Layer[RotaryEmbeddingDescriptor]) -> None:
    descriptor, (*leading, length) = layer.descriptor, layer.output.shape
    x, cosines, sines = (with_contiguous_rows(planner, planner.tensor(slot)) for slot in layer.inputs[:3])
    by_row, tables = {"input": x, "output": planner.output(layer.output)}, {"cosines": cosines, "sines": sines}
    arguments: dict[str, Any] = {}
    if descriptor.positions_enabled:
        positions = planner.tensor(layer.inputs[3])
        by_row["positions"] = positions._replace(shape=(*positions.shape, 1), strides=(*positions.strides, 0))
        arguments = {name: stack_arguments(table, ()) for name, table in tables.items()}
        arguments |= {"table_rows": cosines.shape[0], "position_bytes": positions.dtype.itemsize}
    else:
        by_row |= tables
    # With one position, the heads become the rows of one matrix.
    strides = [view.broadcast_to((*leading, view.shape[-1])).strides for view in by_row.values()]
    sizes, merged = coalesce(tuple(leading), strides)
    *stack, rows = sizes or [1]
    for (name, view), steps in zip(by_row.items(), merged, strict=True):
        matrices = View(view.buffer, view.offset, (*stack, rows, 1), (*(steps or [0]), 0), view.dtype)
        arguments[name] = stack_arguments(matrices, tuple(stack))
    width = descriptor.width or length
    planner.step(
        f"rotary_{precision_of(layer.output.info)}",
        math.prod(leading),
        math.prod(leading) * (10 + length * 12 / planner.target.vector_bytes),
        complaint=f"{layer}: a position is out of range: it is negative, or beyond the tables of sines and cosines",
        rows=rows,
        length=length,
        pairs=width // 2,
        interleaved=descriptor.interleaved,
        has_wide_tables=cosines.shape[-1] == width,
        **arguments,
    )
