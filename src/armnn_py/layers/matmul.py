"""Matrix products."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape
from armnn_py.layers.shapes import broadcast, product, require, require_rank, same_size
from armnn_py.layers.window import DataLayout


class FullyConnectedDescriptor(Descriptor):
    """Takes an input, weights [in, out] (or [out, in] if transposed) and, if enabled, a bias.

    The input is flattened to rows of `in` values. With `keep_dims` its last axis must be those rows,
    and the others stay.
    """

    bias_enabled: bool = False
    transpose_weight_matrix: bool = False
    keep_dims: bool = False

    @property
    def input_count(self) -> int:
        return 3 if self.bias_enabled else 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        rows, weights, *bias = inputs
        require_rank(weights, 2, "the weights")
        depth, units = weights[::-1] if self.transpose_weight_matrix else weights
        if bias:
            units = same_size(units, product(bias[0]), "the number of outputs and the bias length")
        if self.keep_dims:
            require(rows, "the input must not be a scalar")
            same_size(rows[-1], depth, "the depths of the input and of the weights")
            return [(*rows[:-1], units)]
        if OPEN in (*rows, depth):
            return [(OPEN, units)]
        require(depth > 0 and product(rows) % depth == 0, f"shape {rows} does not divide into rows of {depth}")
        return [(product(rows) // depth, units)]


class BatchMatMulDescriptor(Descriptor):
    """Multiplies the last two axes, or for a channels-last layout the two before the last.

    The other axes broadcast. Adjoint is Arm NN's: the adjugate of a square matrix, not its transpose.
    """

    transpose_x: bool = False
    transpose_y: bool = False
    adjoint_x: bool = False
    adjoint_y: bool = False
    data_layout_x: DataLayout = DataLayout.NCHW
    data_layout_y: DataLayout = DataLayout.NCHW

    @property
    def input_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        channels_last = self.data_layout_x.channels_last
        require(channels_last == self.data_layout_y.channels_last, "both layouts must put channels at the same end")
        batch_x, rows, depth_x = _matrices(inputs[0], self.data_layout_x, self.transpose_x, self.adjoint_x)
        batch_y, depth_y, columns = _matrices(inputs[1], self.data_layout_y, self.transpose_y, self.adjoint_y)
        same_size(depth_x, depth_y, "the inner sizes")
        batch = broadcast((batch_x, batch_y))
        return [(*batch[:-1], rows, columns, batch[-1]) if channels_last else (*batch, rows, columns)]


def _matrices(shape: Shape, layout: DataLayout, transpose: bool, adjoint: bool) -> tuple[Shape, int, int]:
    require(len(shape) >= 2 + layout.channels_last, f"shape {shape} holds no {layout} matrices")
    require(not (transpose and adjoint), "an input cannot be both transposed and adjoint")
    *batch, rows, columns = (*shape[:-3], shape[-1], *shape[-3:-1]) if layout.channels_last else shape
    if adjoint:
        same_size(rows, columns, "the sides of an adjoint matrix")
    return (tuple(batch), columns, rows) if transpose else (tuple(batch), rows, columns)
