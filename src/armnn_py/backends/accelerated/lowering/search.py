"""Finding elements: the largest or smallest along an axis, and those that are not zero."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.elementwise.converting import format_of, holds_reals, no_kernel_for
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import stored_zero_point
from armnn_py.backends.accelerated.reduction.rows import with_last
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.search import CountNonZeroDescriptor, NonZeroDescriptor, TopKDescriptor
from armnn_py.sizes import sample


def _refusal(layer: Layer[TopKDescriptor]) -> str | None:
    source, (values, positions) = layer.inputs[0].info, layer.outputs
    if not (holds_reals(source) and source.same_type(values.info) and is_plain(positions.info, "int32", "int64")):
        return f"there is no kernel that ranks {source.dtype} values into these outputs"
    return "its axis is too long" if source.dims[layer.descriptor.axis] >= 2**31 else None


@lowers(TopKDescriptor, refusal=_refusal)
def top_k(planner: Planner, layer: Layer[TopKDescriptor]) -> None:
    source, k = layer.inputs[0], layer.descriptor.k
    order = with_last([layer.descriptor.axis % source.info.rank], source.info.rank)
    rows = compact(planner, planner.tensor(source).transposed(order))
    values, positions = (output_in_order(planner, slot, order) for slot in layer.outputs)
    planner.step(
        "top_k_any",
        values.size // k,
        4 * rows.size + 30 * values.size * math.log2(2 * sample(k)),
        scratch=8 * k,
        input=rows,
        values=values,
        positions=positions,
        source=format_of(source.info),
        length=rows.shape[-1],
        k=k,
        position_bytes=positions.dtype.itemsize,
        largest=layer.descriptor.largest,
    )


def _non_zero_refusal(layer: AnyLayer) -> str | None:
    source = layer.inputs[0].info
    if source.dtype.kind == "c" or source.dtype.itemsize > 8 or (source.quantization and not holds_reals(source)):
        return no_kernel_for(source)
    if isinstance(layer.descriptor, NonZeroDescriptor) and not source.rank:
        return "a scalar has no positions"
    return None if is_plain(layer.output.info, "int64") else "its output is not int64"


@lowers(CountNonZeroDescriptor, NonZeroDescriptor, refusal=_non_zero_refusal)
def non_zero(planner: Planner, layer: AnyLayer) -> None:
    (source,), lists = layer.inputs, isinstance(layer.descriptor, NonZeroDescriptor)
    planner.step(
        "non_zero_any" if lists else "count_non_zero_any",
        1,
        source.info.nbytes / 2 + 2 * layer.output.info.size,
        input=planner.dense(source),
        output=planner.output(layer.output, dense=True),
        input_bytes=source.info.nbytes,
        element_bytes=source.info.dtype.itemsize,
        rank=source.info.rank,
        count=layer.output.shape[1] if lists else 0,
        sizes=source.shape,
        zero=stored_zero_point(source.info),
        is_float=source.info.dtype.kind == "f",
    )
