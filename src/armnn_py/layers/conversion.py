"""Layers that change a tensor's type. The declared output gives the new type and quantisation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import StrEnum, auto

from armnn_py.graph import Shape, TensorInfo
from armnn_py.layers.elementwise import ElementwiseBase
from armnn_py.layers.shapes import require


class Rounding(StrEnum):
    HALF_AWAY_FROM_ZERO = auto()  # Arm NN, TFLite
    HALF_TO_EVEN = auto()  # ONNX


class QuantizeDescriptor(ElementwiseBase):
    """Quantises floats, or requantises: `zero_point + round(real / scale)`, saturated."""

    rounding: Rounding = Rounding.HALF_AWAY_FROM_ZERO


class DequantizeDescriptor(ElementwiseBase):
    """Gives the real values of a quantised tensor, or widens float16."""

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [inputs[0].with_type("float32")]


class CastDescriptor(ElementwiseBase):
    """Converts stored values, ignoring quantisation on both sides.

    With `saturate`, as in Arm NN, 8- and 16-bit targets round and saturate. Without it the cast is
    C's, as in TFLite and ONNX: floats truncate and integers wrap.
    """

    saturate: bool = True


class ConvertFp32ToFp16Descriptor(ElementwiseBase):
    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype == "float32", f"the input must be float32, not {inputs[0].dtype}")
        return [inputs[0].with_type("float16")]


class ConvertFp16ToFp32Descriptor(ElementwiseBase):
    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype == "float16", f"the input must be float16, not {inputs[0].dtype}")
        return [inputs[0].with_type("float32")]


class FakeQuantizationDescriptor(ElementwiseBase):
    """Gives, as a float, the uint8 code of each value when 255 steps span `min` to `max`."""

    min: float = -6.0
    max: float = 6.0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(0 < self.max - self.min < math.inf, f"{self.min} to {self.max} is not a range")
        return inputs
