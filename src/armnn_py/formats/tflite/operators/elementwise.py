"""Operators that work on each element alone."""

from __future__ import annotations

from functools import partial

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tflite.node import RELU, RELU6, RELU_N1_TO_1, TANH, Node, translates
from armnn_py.graph import Descriptor, OutputSlot
from armnn_py.layers.conversion import CastDescriptor, DequantizeDescriptor, QuantizeDescriptor
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    BinaryOperation,
    ComparisonDescriptor,
    ComparisonOperation,
    ElementwiseBinaryDescriptor,
    ElementwiseUnaryDescriptor,
    FloorDescriptor,
    LogicalBinaryDescriptor,
    LogicalBinaryOperation,
    PreluDescriptor,
    SelectDescriptor,
    UnaryOperation,
)
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.shapes import require

_ADD = ElementwiseBinaryDescriptor(BinaryOperation.ADD)

# Operators that are one fixed layer: (name, newest version, descriptor).
_FIXED: tuple[tuple[str, int, Descriptor], ...] = (
    ("RELU", 3, RELU),
    ("RELU6", 3, RELU6),
    ("RELU_N1_TO_1", 1, RELU_N1_TO_1),
    ("RELU_0_TO_1", 1, ActivationDescriptor(ActivationFunction.BOUNDED_RELU, a=1)),
    ("TANH", 3, TANH),
    ("LOGISTIC", 3, ActivationDescriptor(ActivationFunction.SIGMOID)),
    ("HARD_SWISH", 1, ActivationDescriptor(ActivationFunction.HARD_SWISH)),
    ("ELU", 1, ActivationDescriptor(ActivationFunction.ELU, a=1)),
    ("PRELU", 1, PreluDescriptor()),
    ("FLOOR", 1, FloorDescriptor()),
    ("ABS", 5, ElementwiseUnaryDescriptor(UnaryOperation.ABS)),
    ("CEIL", 1, ElementwiseUnaryDescriptor(UnaryOperation.CEIL)),
    ("COS", 2, ElementwiseUnaryDescriptor(UnaryOperation.COS)),
    ("EXP", 2, ElementwiseUnaryDescriptor(UnaryOperation.EXP)),
    ("LOG", 2, ElementwiseUnaryDescriptor(UnaryOperation.LOG)),
    ("LOGICAL_NOT", 1, ElementwiseUnaryDescriptor(UnaryOperation.LOGICAL_NOT)),
    ("NEG", 1, ElementwiseUnaryDescriptor(UnaryOperation.NEG)),
    ("ROUND", 1, ElementwiseUnaryDescriptor(UnaryOperation.ROUND)),
    ("RSQRT", 3, ElementwiseUnaryDescriptor(UnaryOperation.RSQRT)),
    ("SIGN", 2, ElementwiseUnaryDescriptor(UnaryOperation.SIGN)),
    ("SIN", 2, ElementwiseUnaryDescriptor(UnaryOperation.SIN)),
    ("SQRT", 2, ElementwiseUnaryDescriptor(UnaryOperation.SQRT)),
    ("ATAN2", 1, ElementwiseBinaryDescriptor(BinaryOperation.ATAN2)),
    ("BITWISE_XOR", 1, ElementwiseBinaryDescriptor(BinaryOperation.BITWISE_XOR)),
    ("FLOOR_DIV", 3, ElementwiseBinaryDescriptor(BinaryOperation.FLOOR_DIV)),
    ("FLOOR_MOD", 2, ElementwiseBinaryDescriptor(BinaryOperation.FLOOR_MOD)),
    ("POW", 1, ElementwiseBinaryDescriptor(BinaryOperation.POWER)),
    ("RIGHT_SHIFT", 1, ElementwiseBinaryDescriptor(BinaryOperation.SHIFT_RIGHT)),
    ("SQUARED_DIFFERENCE", 2, ElementwiseBinaryDescriptor(BinaryOperation.SQ_DIFF)),
    ("EQUAL", 5, ComparisonDescriptor(ComparisonOperation.EQUAL)),
    ("GREATER", 3, ComparisonDescriptor(ComparisonOperation.GREATER)),
    ("GREATER_EQUAL", 3, ComparisonDescriptor(ComparisonOperation.GREATER_OR_EQUAL)),
    ("LESS", 3, ComparisonDescriptor(ComparisonOperation.LESS)),
    ("LESS_EQUAL", 2, ComparisonDescriptor(ComparisonOperation.LESS_OR_EQUAL)),
    ("NOT_EQUAL", 4, ComparisonDescriptor(ComparisonOperation.NOT_EQUAL)),
    ("LOGICAL_AND", 1, LogicalBinaryDescriptor(LogicalBinaryOperation.LOGICAL_AND)),
    ("LOGICAL_OR", 1, LogicalBinaryDescriptor(LogicalBinaryOperation.LOGICAL_OR)),
)


def _fixed(descriptor: Descriptor, node: Node) -> OutputSlot:
    return node.emit(descriptor, *node.all_inputs())


for _name, _version, _descriptor in _FIXED:
    translates(_name, _version)(partial(_fixed, _descriptor))
translates("ADD", 6, "Add")(partial(_fixed, _ADD))
translates("SUB", 5, "Sub")(partial(_fixed, ElementwiseBinaryDescriptor(BinaryOperation.SUB)))
translates("MUL", 8, "Mul")(partial(_fixed, ElementwiseBinaryDescriptor(BinaryOperation.MUL)))
translates("DIV", 2, "Div")(partial(_fixed, ElementwiseBinaryDescriptor(BinaryOperation.DIV)))
translates("MAXIMUM", 4, copies=(0, 1))(partial(_fixed, ElementwiseBinaryDescriptor(BinaryOperation.MAXIMUM)))
translates("MINIMUM", 4, copies=(0, 1))(partial(_fixed, ElementwiseBinaryDescriptor(BinaryOperation.MINIMUM)))
translates("SELECT_V2", 2, copies=(1, 2))(partial(_fixed, SelectDescriptor()))


@translates("SQUARE")
def _square(node: Node) -> OutputSlot:
    if node[0].info.dtype.kind == "f" or node[0].info.quantization:
        return node.emit(ActivationDescriptor(ActivationFunction.SQUARE), node[0])
    return node.emit(ElementwiseBinaryDescriptor(BinaryOperation.MUL), node[0], node[0])


@translates("LEAKY_RELU", 2, "LeakyRelu")
def _leaky_relu(node: Node) -> OutputSlot:
    return node.emit(ActivationDescriptor(ActivationFunction.LEAKY_RELU, a=node.options["alpha"]), node[0])


@translates("GELU", 3, "Gelu")
def _gelu(node: Node) -> OutputSlot:
    function = ActivationFunction.GELU_TANH if node.options["approximate"] else ActivationFunction.GELU
    return node.emit(ActivationDescriptor(function), node[0])


@translates("ADD_N")
def _add_many(node: Node) -> OutputSlot:
    require(len(node.inputs) >= 2, "it needs two or more inputs")
    total, *middle, last = node.all_inputs()
    for term in middle:
        total = node.step(_ADD, total, term)
    return node.emit(_ADD, total, last)


@translates("SELECT", 4, copies=(1, 2))
def _select(node: Node) -> OutputSlot:
    """Unlike in SELECT_V2, a vector of conditions chooses along the first axis."""
    condition, rank = node[0], node[1].info.rank
    if condition.info.rank == 1 and rank > 1:
        condition = node.step(ReshapeDescriptor((-1,) + (1,) * (rank - 1)), condition)
    return node.emit(SelectDescriptor(), condition, node[1], node[2])


@translates("QUANTIZE", 6)
def _quantize(node: Node) -> OutputSlot:
    if node.output.quantization is None:
        raise UnsupportedError(f"to {node.output.dtype} without a scale")
    return node.convert(QuantizeDescriptor(), node[0])


@translates("DEQUANTIZE", 10)
def _dequantize(node: Node) -> OutputSlot:
    if node[0].info.dtype == "float32":  # a bfloat16 constant, widened as it was read
        return node[0]
    return node.convert(DequantizeDescriptor(), node[0])


@translates("CAST", 10, "Cast")
def _cast(node: Node) -> OutputSlot:
    """Floats truncate and saturate, and integers wrap. The layer saturates only at 32 bits and more."""
    x, target, cast = node[0], node.output.dtype, CastDescriptor(saturate=False)
    if x.info.dtype.kind == "f" and target.kind in "iu" and target.itemsize <= 2:
        if x.info.dtype == "float16":  # which cannot hold the bounds
            x = node.step(cast, x, info=x.info.with_type("float32"))
        bounds = np.iinfo(target)
        x = node.step(ActivationDescriptor(ActivationFunction.BOUNDED_RELU, bounds.max, bounds.min), x)
    return node.convert(cast, x)


@translates("DENSIFY")
def _densify(node: Node) -> OutputSlot:
    """A sparse constant is made dense as it is read."""
    return node[0]
