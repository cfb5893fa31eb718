"""Layers that work on each element alone. Those with several inputs broadcast as NumPy does."""

from __future__ import annotations

import math
from collections.abc import Sequence
from enum import StrEnum, auto
from typing import TYPE_CHECKING, ClassVar

from armnn_py.graph import Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import broadcast, require_same_dtype
from armnn_py.sizes import provably_equal


class ActivationFunction(StrEnum):
    SIGMOID = auto()
    TANH = auto()  # a * tanh(b * x)
    LINEAR = auto()  # a * x + b
    RELU = auto()
    BOUNDED_RELU = auto()  # min(a, max(b, x))
    SOFT_RELU = auto()
    LEAKY_RELU = auto()  # a * x below zero
    ABS = auto()
    SQRT = auto()
    SQUARE = auto()
    ELU = auto()  # a * (exp(x) - 1) below zero
    HARD_SWISH = auto()
    GELU = auto()
    # Beyond Arm NN:
    GELU_TANH = auto()
    HARD_SIGMOID = auto()  # min(1, max(0, a * x + b))
    SWISH = auto()  # x * sigmoid(x)
    SOFT_SIGN = auto()  # x / (1 + abs(x))
    THRESHOLDED_RELU = auto()  # x above a, and otherwise 0


class UnaryOperation(StrEnum):
    ABS = auto()
    EXP = auto()
    SQRT = auto()
    RSQRT = auto()
    NEG = auto()
    LOGICAL_NOT = auto()
    LOG = auto()
    SIN = auto()
    CEIL = auto()
    # Beyond Arm NN:
    FLOOR = auto()
    ROUND = auto()  # halves to even
    SIGN = auto()
    RECIPROCAL = auto()
    ERF = auto()
    LOG1P = auto()
    EXPM1 = auto()
    COS = auto()
    TAN = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    SINH = auto()
    COSH = auto()
    ASINH = auto()
    ACOSH = auto()
    ATANH = auto()
    BITWISE_NOT = auto()


class BinaryOperation(StrEnum):
    ADD = auto()
    DIV = auto()  # integers truncate
    MAXIMUM = auto()
    MINIMUM = auto()
    MUL = auto()
    SUB = auto()
    SQ_DIFF = auto()
    POWER = auto()
    FLOOR_DIV = auto()
    # Beyond Arm NN:
    FLOOR_MOD = auto()  # the sign of the divisor
    TRUNCATE_MOD = auto()  # the sign of the dividend
    ATAN2 = auto()
    BITWISE_AND = auto()
    BITWISE_OR = auto()
    BITWISE_XOR = auto()
    SHIFT_LEFT = auto()
    SHIFT_RIGHT = auto()


class ComparisonOperation(StrEnum):
    EQUAL = auto()
    GREATER = auto()
    GREATER_OR_EQUAL = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    NOT_EQUAL = auto()


class LogicalBinaryOperation(StrEnum):
    LOGICAL_AND = auto()
    LOGICAL_OR = auto()


class ElementwiseBase(Descriptor):
    """Output element `i` depends only on element `i` of each broadcast input."""

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        return [inputs[0] if all(provably_equal(each, inputs[0]) for each in inputs[1:]) else broadcast(inputs)]


class ActivationDescriptor(ElementwiseBase):
    function: ActivationFunction = ActivationFunction.SIGMOID
    a: float = 0.0
    b: float = 0.0


class ElementwiseUnaryDescriptor(ElementwiseBase):
    operation: UnaryOperation = UnaryOperation.ABS


class FloorDescriptor(ElementwiseBase):
    operation: ClassVar[UnaryOperation] = UnaryOperation.FLOOR


class _TwoInputs(ElementwiseBase):
    @property
    def input_count(self) -> int:
        return 2

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        if not all(info.quantization for info in inputs):
            require_same_dtype(inputs)
        return inputs[:1]


class ArithmeticBase(_TwoInputs):
    """ElementwiseBinary, and the six older layers that each fix its `operation`."""

    if TYPE_CHECKING:

        @property
        def operation(self) -> BinaryOperation: ...


class ElementwiseBinaryDescriptor(ArithmeticBase):
    operation: BinaryOperation = BinaryOperation.ADD


class AdditionDescriptor(ArithmeticBase):
    operation = BinaryOperation.ADD


class SubtractionDescriptor(ArithmeticBase):
    operation = BinaryOperation.SUB


class MultiplicationDescriptor(ArithmeticBase):
    operation = BinaryOperation.MUL


class DivisionDescriptor(ArithmeticBase):
    operation = BinaryOperation.DIV


class MaximumDescriptor(ArithmeticBase):
    operation = BinaryOperation.MAXIMUM


class MinimumDescriptor(ArithmeticBase):
    operation = BinaryOperation.MINIMUM


class PreluDescriptor(_TwoInputs):
    """Takes x and alpha, and gives `alpha * x` below zero."""


class ComparisonDescriptor(_TwoInputs):
    operation: ComparisonOperation = ComparisonOperation.EQUAL

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [super().output_types(inputs)[0].with_type(bool)]


class LogicalBinaryDescriptor(_TwoInputs):
    operation: LogicalBinaryOperation = LogicalBinaryOperation.LOGICAL_AND


class SelectDescriptor(ElementwiseBase):
    """Takes a boolean condition, the values where it holds, and the values where it does not."""

    @property
    def input_count(self) -> int:
        return 3

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_same_dtype(inputs[1:])
        return inputs[1:2]


def clamp_bounds(descriptor: Descriptor) -> tuple[float, float] | None:
    """The lower and upper bound of a ReLU, plain or bounded."""
    if isinstance(descriptor, ActivationDescriptor):
        if descriptor.function is ActivationFunction.RELU:
            return 0.0, math.inf
        if descriptor.function is ActivationFunction.BOUNDED_RELU and descriptor.b <= descriptor.a:
            return descriptor.b, descriptor.a
    return None
