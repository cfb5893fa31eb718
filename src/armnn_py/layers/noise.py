"""Random numbers, which speech synthesisers draw as they run."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape
from armnn_py.layers.shapes import require


class NoiseDescriptor(Descriptor):
    """New values on every call, in the declared float type: standard normal ones, or `uniform` ones in [0, 1).

    It has no input, so it is never folded into a constant. Two such layers are never the same.
    """

    shape: Shape = ()
    uniform: bool = False

    @property
    def input_count(self) -> int:
        return 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(all(size >= 0 for size in self.shape), f"the shape {self.shape} is negative")
        return [self.shape]
