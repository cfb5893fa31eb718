"""Dynamic quantisation, and the 8-bit products that read it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.matmul.integer_weights import flip_of, pack_integers
from armnn_py.backends.accelerated.matmul.product import absorb_activation, cut_product
from armnn_py.backends.accelerated.plan.agenda import other_operand
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.scratch import Scratch
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.graph import AnyLayer, OutputSlot
from armnn_py.integers import ceil_div, round_up
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.elementwise import ArithmeticBase, BinaryOperation
from armnn_py.layers.integer import DynamicQuantizeDescriptor, MatMulIntegerDescriptor
from armnn_py.pages import CACHE_LINE
from armnn_py.sizes import is_one, larger

_SUMS_AT_ONCE = 1 << 15  # they stay in the L2 cache, and yet make long runs of each row of the output


def _unless_plain(layer: AnyLayer) -> str | None:
    is_quantized = any(slot.info.quantization for slot in (*layer.inputs, *layer.outputs))
    return "a tensor has a quantisation of its own" if is_quantized else None


@lowers(DynamicQuantizeDescriptor, refusal=_unless_plain)
def dynamic_quantize(planner: Planner, layer: AnyLayer) -> None:
    source = planner.dense(layer.inputs[0])
    vectors = source.size * 4 / planner.target.vector_bytes
    piece_size = round_up(ceil_div(source.size, planner.tasks_for(6 * vectors)), CACHE_LINE)
    pieces = ceil_div(source.size, piece_size)
    ranges = planner.temporary((pieces, 2), np.float32)
    shared: dict[str, Any] = {
        "input": source,
        "ranges": ranges,
        "size": source.size,
        "pieces": pieces,
        "piece_size": piece_size,
    }
    planner.step("measure_range_q8", pieces, 2 * vectors, **shared)
    codes, scale, zero_point = (planner.output(slot, dense=True) for slot in layer.outputs)
    planner.step("dynamic_quantize_q8", pieces, 6 * vectors, codes=codes, scale=scale, zero_point=zero_point, **shared)


def _is_per_column(slot: OutputSlot) -> bool:
    return all(map(is_one, slot.shape[:-1]))


def _product_refusal(layer: AnyLayer) -> str | None:
    if layer.inputs[2].info.size > 1 or not _is_per_column(layer.inputs[3]):
        return "there is no kernel for a zero point per row or per matrix"
    return _unless_plain(layer)


class _Scaling(NamedTuple):
    """A product, and the layers after it that turn its sums into real numbers."""

    chain: list[AnyLayer]
    scales: OutputSlot | None = None
    bias: OutputSlot | None = None


def _column_operand(
    planner: Planner, slot: OutputSlot, operation: BinaryOperation
) -> tuple[AnyLayer, OutputSlot] | None:
    """The reader of a tensor that applies a float32 for each column to it, and those floats."""
    layer = planner.agenda.follower(slot, ArithmeticBase)
    if layer is None or layer.descriptor.operation is not operation or layer.output.info != slot.info:
        return None
    other = other_operand(slot)
    return (layer, other) if other.info.same_type(FLOAT32) and _is_per_column(other) else None


def _find_scaling(planner: Planner, layer: AnyLayer) -> _Scaling:
    cast = planner.agenda.follower(layer.output, CastDescriptor)
    if cast is None or not cast.output.info.same_type(FLOAT32):
        return _Scaling([layer])
    if (scaled := _column_operand(planner, cast.output, BinaryOperation.MUL)) is None:
        return _Scaling([layer])
    if (shifted := _column_operand(planner, scaled[0].output, BinaryOperation.ADD)) is None:
        return _Scaling([layer, cast, scaled[0]], scaled[1])
    return _Scaling([layer, cast, scaled[0], shifted[0]], scaled[1], shifted[1])


@lowers(MatMulIntegerDescriptor, refusal=_product_refusal)
def matmul_integer(planner: Planner, layer: AnyLayer) -> None:
    scaling = _find_scaling(planner, layer)
    planner.agenda.postpone(scaling.chain, lambda: _add_product(planner, scaling))


def _add_product(planner: Planner, scaling: _Scaling) -> None:
    (a, b, a_zero, b_zero), result = scaling.chain[0].inputs, scaling.chain[-1].output
    result, activation = absorb_activation(planner, result)

    (panels, has_zero_points, repeats), depth = pack_integers(planner, b, b_zero), b.shape[-2]

    def per_column(slot: OutputSlot | None) -> View | None:
        return compact(planner, planner.tensor(slot).broadcast_to((*slot.shape[:-1], panels.columns))) if slot else None

    # One matrix of weights serves the rows of a whole batch.
    source, output = planner.tensor(a), planner.output(result)
    if b.info.rank == 2 and (rows := source.reshaped((source.size // depth, depth))):
        source, output = rows, output.reshaped((rows.shape[0], panels.columns)) or output
    product, scratch = cut_product(planner, source, panels, output), Scratch()
    span = larger(_SUMS_AT_ONCE // product.band_rows // panels.width, 1) * panels.width
    scratch.take(product.band_rows * product.staged_pitch)
    planner.step(
        f"integer_matmul_{panels.tiles.precision}",
        product.units,
        product.cycles,
        macs=output.size * depth,
        product=product.arguments,
        a_zero=planner.tensor(a_zero),
        b_zeros=per_column(b_zero) if has_zero_points else None,
        scales=per_column(scaling.scales),
        bias=per_column(scaling.bias),
        a_flip=flip_of(a),
        b_flip=flip_of(b),
        repeats=repeats,
        repeat_count=0 if repeats is None else len(repeats),
        activation=activation,
        line_at=scratch.take(panels.depth),
        row_sums_at=scratch.take(4 * product.band_rows),
        span=span,
        sums_at=scratch.take(4 * product.band_rows * span),
        scratch=scratch.size,
    )
