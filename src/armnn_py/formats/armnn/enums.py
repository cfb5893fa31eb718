"""The schema's enums, in the order of their stored values."""

from __future__ import annotations

from enum import StrEnum

from armnn_py import layers
from armnn_py.formats.armnn.schema import Choice


def _choice(enum: type[StrEnum], names: str, newer: str = "") -> Choice:
    return Choice(tuple(enum[name] for name in names.split()), tuple(enum[name] for name in newer.split()))


ACTIVATION = _choice(
    layers.ActivationFunction,
    "SIGMOID TANH LINEAR RELU BOUNDED_RELU SOFT_RELU LEAKY_RELU ABS SQRT SQUARE ELU HARD_SWISH",
    newer="GELU",
)
ARG_MIN_MAX = _choice(layers.ArgMinMaxFunction, "MIN MAX")
BINARY = _choice(layers.BinaryOperation, "ADD DIV MAXIMUM MINIMUM MUL SUB SQ_DIFF POWER")
COMPARISON = _choice(layers.ComparisonOperation, "EQUAL GREATER GREATER_OR_EQUAL LESS LESS_OR_EQUAL NOT_EQUAL")
LOGICAL = _choice(layers.LogicalBinaryOperation, "LOGICAL_AND LOGICAL_OR")
NORMALIZATION_CHANNEL = _choice(layers.NormalizationAlgorithmChannel, "ACROSS WITHIN")
NORMALIZATION_METHOD = _choice(layers.NormalizationAlgorithmMethod, "LOCAL_BRIGHTNESS LOCAL_CONTRAST")
PADDING_METHOD = _choice(layers.PaddingMethod, "IGNORE_VALUE EXCLUDE")
PADDING_MODE = _choice(layers.PaddingMode, "CONSTANT", newer="REFLECT SYMMETRIC")
POOLING = _choice(layers.PoolingAlgorithm, "MAX AVERAGE L2")
REDUCE = _choice(layers.ReduceOperation, "SUM MAX MEAN MIN PROD")
RESIZE = _choice(layers.ResizeMethod, "NEAREST_NEIGHBOR BILINEAR")
ROUNDING = _choice(layers.OutputShapeRounding, "FLOOR CEILING")
SCATTER = _choice(layers.ScatterNdFunction, "UPDATE ADD SUB MAX MIN")
UNARY = _choice(layers.UnaryOperation, "ABS RSQRT SQRT EXP NEG", newer="LOGICAL_NOT LOG SIN CEIL")

# Data layouts, named for the one that an absent field means.
NHWC = _choice(layers.DataLayout, "NHWC NCHW", newer="NDHWC NCDHW")
NCHW, NDHWC = NHWC(1), NHWC(2)
