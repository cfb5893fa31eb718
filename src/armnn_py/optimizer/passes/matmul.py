"""Matrix products with constant weights."""

from __future__ import annotations

import math

from armnn_py.graph import OPEN, Array, Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor
from armnn_py.optimizer.passes.axes import inverse, moves_data
from armnn_py.optimizer.passes.constants import derive, stored_constant
from armnn_py.optimizer.passes.matching import (
    filter_axis,
    is_float,
    is_per_axis,
    keeps_type,
    producer,
    rebuild,
    rule,
    source,
)
from armnn_py.sizes import is_traced

# Reordering more weights than this costs more at load than thousands of calls would save.
_CHEAP_TO_REORDER = 1 << 20


@rule(BatchMatMulDescriptor)
def matmul_as_fully_connected(network: Network, layer: Layer[BatchMatMulDescriptor]) -> Replacement:
    """A product with a constant matrix becomes FullyConnected, whose weights are packed once."""
    (x, y), matmul = layer.inputs, layer.descriptor
    stored = stored_constant(y)
    if stored is None or matmul.transpose_x or matmul.adjoint_x or matmul.adjoint_y:
        return None
    if matmul.data_layout_x.channels_last or y.info.rank > x.info.rank or math.prod(y.shape[:-2]) != 1 or 0 in y.shape:
        return None
    if not all(is_float(slot) or slot.info.quantization for slot in (x, y, layer.output)):
        return None
    if y.info.rank > 2:
        if is_per_axis(y):
            return None
        y = network.add(ReshapeDescriptor(y.shape[-2:]), y)
    return rebuild(network, layer, FullyConnectedDescriptor(False, matmul.transpose_y, keep_dims=True), x, y)


@rule(FullyConnectedDescriptor)
def fold_transpose_into_weights(network: Network, layer: Layer[FullyConnectedDescriptor]) -> Replacement:
    """Where a classifier flattens a transposed image, its weights can take the other order instead."""
    rows, weights, *bias = layer.inputs
    flatten = producer(rows, ReshapeDescriptor, sole=True)
    transpose = producer(source(flatten) if flatten else rows, PermutationBase, sole=True)
    if transpose is None or not 0 < weights.info.size <= _CHEAP_TO_REORDER or not weights.is_constant:
        return None
    axis = 1 - filter_axis(layer.descriptor)
    x, axes, row = source(transpose), transpose.descriptor.axes, transpose.output.shape[1:]
    quantization = weights.info.quantization
    if axes[:1] != (0,) or OPEN in row or is_traced(row) or math.prod(row) != weights.shape[axis]:
        return None
    if not moves_data(x.shape, axes):
        return None
    if not x.info.same_type(rows.info) or is_per_axis(x) or (quantization and quantization.axis == axis):
        return None
    if not (flatten and keeps_type(flatten)) and layer.descriptor.keep_dims:
        return None
    order = inverse(axes)

    def reorder() -> Array:
        matrices = weights.read().T if axis == 0 else weights.read()
        return matrices.reshape(-1, *row).transpose(order).reshape(matrices.shape)

    reordered = derive(
        network, weights, ("reordered", axis, row, order), reorder, quantization and quantization.along(0)
    )
    x = network.add(flatten.descriptor, x) if flatten else x
    return rebuild(network, layer, layer.descriptor.replace(transpose_weight_matrix=True), x, reordered, *bias)
