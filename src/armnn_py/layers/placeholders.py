"""Layers that load, save and show but, as in Arm NN, do not run."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import require, same_shape

_MAX_SLOTS = 1 << 16


class StandInDescriptor(Descriptor):
    """An operator that is not known. Its outputs are declared."""

    num_inputs: int = 0
    num_outputs: int = 0

    @property
    def input_count(self) -> int:
        return self.num_inputs

    @property
    def output_count(self) -> int:
        require(0 <= self.num_outputs <= _MAX_SLOTS, f"a StandIn layer cannot have {self.num_outputs} outputs")
        return self.num_outputs

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape | None]:
        return [None] * self.output_count

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type(inputs[0].dtype)] * self.output_count


class MergeDescriptor(Descriptor):
    """Takes two tensors of one shape, and stands for whichever is computed."""

    @property
    def input_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [same_shape(inputs[1], inputs[0], "the second input")]


class SwitchDescriptor(Descriptor):
    """Takes a tensor and a condition, and has an output like that tensor for each branch."""

    @property
    def input_count(self) -> int:
        return 2

    @property
    def output_count(self) -> int:
        return 2
