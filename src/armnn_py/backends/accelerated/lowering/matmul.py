"""Matrix products."""

from __future__ import annotations

from typing import TYPE_CHECKING

from armnn_py.backends.accelerated.convolution.direct import add_direct, as_column
from armnn_py.backends.accelerated.convolution.epilogue import absorb_epilogue
from armnn_py.backends.accelerated.convolution.product import Convolution
from armnn_py.backends.accelerated.elementwise.widening import kernel_input, kernel_output
from armnn_py.backends.accelerated.gemm.filters import Filter, filter_refusal
from armnn_py.backends.accelerated.gemm.tiles import computes_in_fp16, product_tiles
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.matmul.general import multiply, product_refusal
from armnn_py.backends.accelerated.matmul.matrices import stack_output, swapped
from armnn_py.backends.accelerated.movement.rearranging import output_in_order, reshaped
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor

if TYPE_CHECKING:
    from armnn_py.backends.accelerated.compact.weights import CompactWeights


def _has_constant_weights(layer: AnyLayer) -> bool:
    return all(slot.is_constant for slot in layer.inputs[1:])


def _weights_refusal(layer: Layer[FullyConnectedDescriptor]) -> str | None:
    depth_axis = int(layer.descriptor.transpose_weight_matrix)
    if _has_constant_weights(layer):
        return filter_refusal(layer, 1 - depth_axis)
    return product_refusal(layer, layer.inputs[1].shape[depth_axis])


@lowers(FullyConnectedDescriptor, refusal=_weights_refusal)
def fully_connected(planner: Planner, layer: Layer[FullyConnectedDescriptor]) -> None:
    if not _has_constant_weights(layer):
        _with_varying_weights(planner, layer)
        return
    filter = Filter.of(layer, (0, 1) if layer.descriptor.transpose_weight_matrix else (1, 0))
    if (weights := _compact_weights(planner, filter)) is None:
        _as_convolution(planner, layer, filter)
        return
    from armnn_py.backends.accelerated.compact.product import add_compact_product, padded_bias

    bias = filter.made_once("padded bias", lambda: padded_bias(filter.real_bias())) if filter.bias else None
    add_compact_product(planner, layer, weights, bias, rounds_input=planner.fast_math and weights.bits == 8)


def _compact_weights(planner: Planner, filter: Filter) -> CompactWeights | None:
    """The weights in their smallest exact form, as a float32 product of few rows is bound by memory."""
    if filter.source.dtype not in ("float32", "float16"):
        return None
    from armnn_py.backends.accelerated.compact.weights import pack_matrix

    if filter.source.dtype == "float16":
        is_coarse = computes_in_fp16(planner.target)
    else:
        is_float = filter.weights.info.quantization is None
        is_coarse = is_float and product_tiles(planner, "f32", filter.shape[3]).precision != "f32"
    return None if is_coarse else pack_matrix(planner, filter)


def _with_varying_weights(planner: Planner, layer: Layer[FullyConnectedDescriptor]) -> None:
    source, weights = map(planner.tensor, layer.inputs[:2])
    weights = swapped(weights) if layer.descriptor.transpose_weight_matrix else weights
    (depth, columns), rows = weights.shape, source.size // weights.shape[0]
    output = reshaped(planner, planner.output(layer.output), (rows, columns))
    multiply(planner, layer, reshaped(planner, source, (rows, depth)), weights, output)


def _as_convolution(planner: Planner, layer: AnyLayer, filter: Filter) -> None:
    source, depth = layer.inputs[0], filter.shape[3]
    rows = kernel_input(
        planner, source, planner.rows(source) if source.shape[-1:] == (depth,) else planner.dense(source)
    )
    epilogue = absorb_epilogue(planner, layer.output)
    epilogue = epilogue._replace(residual=epilogue.residual and as_column(epilogue.residual))
    with kernel_output(planner, epilogue.result) as result:
        column, output = rows.reshaped((1, rows.size // depth, 1, depth)), as_column(result)
        assert column is not None
        assert output is not None
        add_direct(planner, Convolution.pointwise(column, filter), epilogue, output)


def _batch_refusal(layer: Layer[BatchMatMulDescriptor]) -> str | None:
    descriptor = layer.descriptor
    if descriptor.adjoint_x or descriptor.adjoint_y:
        return "there is no kernel for adjugates"
    depth_axis = -1 - descriptor.transpose_x - descriptor.data_layout_x.channels_last
    return product_refusal(layer, layer.inputs[0].shape[depth_axis])


@lowers(BatchMatMulDescriptor, refusal=_batch_refusal)
def batch_mat_mul(planner: Planner, layer: Layer[BatchMatMulDescriptor]) -> None:
    descriptor, (a, b) = layer.descriptor, map(planner.tensor, layer.inputs)
    if descriptor.data_layout_x.channels_last:
        a, b = (view.transposed(_channels_first(len(view.shape))) for view in (a, b))
        c = output_in_order(planner, layer.output, _channels_first(layer.output.info.rank))
    else:
        c = stack_output(planner, layer.output)
    multiply(
        planner, layer, swapped(a) if descriptor.transpose_x else a, swapped(b) if descriptor.transpose_y else b, c
    )


def _channels_first(rank: int) -> tuple[int, ...]:
    return (*range(rank - 3), rank - 1, rank - 3, rank - 2)
