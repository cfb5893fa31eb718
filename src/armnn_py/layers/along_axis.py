"""Layers with one index per element. A negative index counts from the end; one out of range is an error."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.indexing import ScatterNdFunction
from armnn_py.layers.shapes import normalize_axis, require, require_indices, require_same_dtype, same_shape


class _AlongAxis(Descriptor):
    """Index `i` stands for the element of the data at its own position, but at `i` along the axis."""

    axis: int = 0

    def _check(self, data: Shape, indices: Shape) -> None:
        axis = normalize_axis(self.axis, len(data))
        fits = len(indices) == len(data) and all(
            other == axis or data[other] == OPEN or size <= data[other] for other, size in enumerate(indices)
        )
        require(fits, f"indices of shape {indices} do not fit in shape {data}")

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[1])
        require_same_dtype(inputs[::2])
        require(inputs[0].quantization is None, "the data must not be quantised")
        return inputs[:1]


class GatherElementsDescriptor(_AlongAxis):
    """Takes data and indices, and gives the element for each index."""

    @property
    def input_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        self._check(*inputs)
        return inputs[1:]


class ScatterElementsDescriptor(_AlongAxis):
    """Takes data, indices and an update for each index."""

    function: ScatterNdFunction = ScatterNdFunction.UPDATE

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        self._check(inputs[0], same_shape(inputs[2], inputs[1], "the updates"))
        return inputs[:1]
