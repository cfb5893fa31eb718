"""Eight-bit arithmetic whose scales and zero points are tensors, as in dynamically quantised ONNX models."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.matmul import BatchMatMulDescriptor
from armnn_py.layers.shapes import broadcast, require, same_shape


class DynamicQuantizeDescriptor(Descriptor):
    """Takes float32 and gives plain uint8 codes, a float32 scalar scale and a uint8 scalar zero point.

    In float32, with the range widened to hold zero: `scale = (max - min) / 255`, or 1 if that is zero;
    `zero_point = round(-min / scale)`; `code = round(x / scale) + zero_point`, saturated. Halves round to even.
    """

    @property
    def output_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [inputs[0], (), ()]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require(inputs[0].dtype == "float32", f"the input must be float32, not {inputs[0].dtype}")
        return [TensorInfo(None, dtype) for dtype in ("uint8", "float32", "uint8")]


class MatMulIntegerDescriptor(Descriptor):
    """Takes a, b and a zero point for each, and gives `(a - a_zero) @ (b - b_zero)` as exact int32.

    a and b are int8 or uint8 of rank 2 or more. Each zero point has its tensor's type and broadcasts to it.
    """

    @property
    def input_count(self) -> int:
        return 4

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        for values, zero_point in zip(inputs[:2], inputs[2:], strict=True):
            same_shape(broadcast((values, zero_point)), values, "a tensor less its zero point")
        return BatchMatMulDescriptor().output_shapes(inputs[:2])

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        for values, zero_point in zip(inputs[:2], inputs[2:], strict=True):
            fits = values.dtype in ("int8", "uint8") and zero_point.dtype == values.dtype
            require(fits, f"a tensor and its zero point must both be int8 or uint8, not {values} and {zero_point}")
        return [TensorInfo(None, "int32")]
