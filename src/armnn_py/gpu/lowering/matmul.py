"""Matrix products."""

from __future__ import annotations

import math

from armnn_py.gpu.aliases import AnyLayer, Shape
from armnn_py.gpu.lowering import filters
from armnn_py.gpu.lowering.movement import gathered
from armnn_py.gpu.lowering.product import Product, multiply, packed, panels_of
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.strides import Strided


def fully_connected_refusal(layer: AnyLayer) -> str | None:
    filter_axis = 0 if layer.descriptor.transpose_weight_matrix else 1
    return filters.refusal(layer, filter_axis, 1, layer.inputs[1].shape[1 - filter_axis])


def fully_connected(planner: Planner, layer: AnyLayer) -> None:
    (rows, weights), columns = layer.inputs[:2], layer.output.shape[-1]
    product = Product.of_matrices(layer.output.info.size // columns, weights.info.size // columns, columns)
    panels = panels_of(planner, weights, product, filters_first=layer.descriptor.transpose_weight_matrix)
    multiply(planner, layer, product, planner.tensor(rows), panels)


def batch_refusal(layer: AnyLayer) -> str | None:
    descriptor = layer.descriptor
    if descriptor.adjoint_x or descriptor.adjoint_y or descriptor.data_layout_x.endswith("C"):
        return "it multiplies only the last two axes, and takes no adjoint"
    return filters.refusal(layer, None, 1, _depth(layer))


def batch(planner: Planner, layer: AnyLayer) -> None:
    descriptor, (left, right) = layer.descriptor, layer.inputs
    stack, (rows, columns) = layer.output.shape[:-2], layer.output.shape[-2:]
    product = Product.of_matrices(rows, _depth(layer), columns, math.prod(stack))
    left_view, right_view = _one_or_all(left.shape, stack), _one_or_all(right.shape, stack)
    if descriptor.transpose_x:
        left_view = left_view.transposed([*range(len(left_view.shape) - 2), -1, -2])
    if right_view.is_dense:
        panels = panels_of(planner, right, product, filters_first=descriptor.transpose_y)
    else:
        repeated = gathered(planner, planner.tensor(right), right_view)
        panels = packed(planner, repeated, product, filters_first=descriptor.transpose_y)
    steps = (len(left_view.shape) > 2, len(right_view.shape) > 2)
    multiply(planner, layer, product, gathered(planner, planner.tensor(left), left_view), panels, matrix_steps=steps)


def _depth(layer: AnyLayer) -> int:
    return layer.inputs[0].shape[-2 if layer.descriptor.transpose_x else -1]


def _one_or_all(shape: Shape, stack: Shape) -> Strided:
    """An operand as the one matrix that all products share, or else as a matrix for each."""
    if math.prod(shape[:-2]) == 1:
        return Strided.dense(shape[-2:])
    return Strided.dense(shape).broadcast_to((*stack, *shape[-2:]))
