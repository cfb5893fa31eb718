"""The Fourier transform, and the way back from complex numbers to real ones."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import require


class RealFft2dDescriptor(Descriptor):
    """`numpy.fft.rfft2` of the last two axes, which are first cropped or padded with zeros to this size."""

    height: int = 1
    width: int = 1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(inputs[0]) >= 2, f"shape {inputs[0]} has too few axes")
        require(self.height > 0 and self.width > 0, "the height and width must be positive")
        return [(*inputs[0][:-2], self.height, self.width // 2 + 1)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype == "float32", f"the input must be float32, not {inputs[0].dtype}")
        return [inputs[0].with_type("complex64")]


class ComplexPart(StrEnum):
    REAL = auto()
    IMAGINARY = auto()
    MAGNITUDE = auto()


class ComplexPartDescriptor(Descriptor):
    part: ComplexPart = ComplexPart.REAL

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype.kind == "c", f"the input must be complex, not {inputs[0].dtype}")
        return [inputs[0].with_type(f"f{inputs[0].dtype.itemsize // 2}")]
