"""Changing the length of an axis with any filter."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import normalize_axis, require, require_indices, require_rank, same_shape, with_size


class ResampleDescriptor(Descriptor):
    """Takes floats, and indices and weights [outputs, taps]. Each output along the axis is a weighted mean of inputs.

    An input whose weight is zero is not read.
    """

    axis: int = 0

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        data, indices, weights = inputs
        require_rank(indices, 2, "the indices")
        outputs, taps = same_shape(weights, indices, "the weights")
        require(taps != 0, "there are no taps")
        return [with_size(data, normalize_axis(self.axis, len(data)), outputs)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[1])
        require(all(info.dtype.kind == "f" for info in inputs[::2]), "the data and the weights must be floats")
        return inputs[:1]
