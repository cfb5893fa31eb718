"""What the models of `ai.onnx.ml` share: rows of features in, and scores and labels out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.matmul import product
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.elementwise import ActivationFunction, UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction
from armnn_py.layers.shapes import require

PostTransform: TypeAlias = Literal["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]

_COUNTS_AS_ZERO = 1e-7
_WINITZKI = 0.147


def regressor_outline(op: Builder) -> Sequence[TensorInfo]:
    return [TensorInfo((OPEN, OPEN), np.float32)]


def classifier_outline(op: Builder) -> Sequence[TensorInfo]:
    return [TensorInfo((OPEN,), np.int64), *regressor_outline(op)]


def rows_of(op: Builder, x: Slot) -> Slot:
    """[rows, features], as float64 if they came so and otherwise as float32. A list is one row."""
    require(op.rank(x) in (1, 2), f"the input must be a row or a table of features, not {x.info}")
    rows = op.unsqueeze(x, [0]) if op.rank(x) == 1 else x
    return rows if rows.info.dtype == np.float64 else op.cast(rows, np.float32)


def as_rows(values: Array, count: int, what: str) -> Array:
    require(count > 0 and values.size and values.size % count == 0, f"{values.size} {what} do not make {count} rows")
    return values.reshape(count, -1)


def affine(op: Builder, rows: Slot, weights: Array, offsets: Array | None = None) -> Slot:
    """Weights are [outputs, features]."""
    dtype = rows.info.dtype
    require(offsets is None or offsets.size in (1, len(weights)), f"{len(weights)} outputs need an offset each")
    bias = None if offsets is None else op.constant(np.resize(offsets, len(weights)), dtype)
    return product(op, rows, op.constant(weights, dtype), bias, transpose_b=True)


def both_classes(op: Builder, score: Slot, *, is_probability: bool) -> Slot:
    """A model of two classes may score only the second."""
    return op.concat([op.minus(1, score) if is_probability else op.unary(UnaryOperation.NEG, score), score], 1)


def best_label(op: Builder, scores: Slot, labels: Ints) -> Slot:
    require(scores.shape[1] == len(labels), f"there are {len(labels)} class labels for {scores.shape[1]} scores")
    best = op.add(ArgMinMaxDescriptor(ArgMinMaxFunction.MAX, 1), scores, output=TensorInfo(None, np.int64))
    is_own_label = labels == tuple(range(len(labels)))
    return best if is_own_label else op.add(GatherDescriptor(), op.constant(labels, np.int64), best)


def transformed(op: Builder, scores: Slot, transform: PostTransform) -> Slot:
    if transform == "LOGISTIC":
        return op.activation(ActivationFunction.SIGMOID, scores)
    if transform == "PROBIT":
        return op.cast(_probit(op, op.cast(scores, np.float64)), scores.info.dtype)
    if transform == "SOFTMAX_ZERO":
        scores = op.where(op.less(op.unary(UnaryOperation.ABS, scores), _COUNTS_AS_ZERO), -math.inf, scores)
    return scores if transform == "NONE" else op.add(SoftmaxDescriptor(axis=1), scores)


def _probit(op: Builder, p: Slot) -> Slot:
    """By Winitzki's approximation of the inverse error function, which ONNX's own reference uses."""
    logarithm = op.unary(UnaryOperation.LOG, op.times(op.times(p, 4), op.minus(1, p)))
    middle = op.plus(op.times(logarithm, 0.5), 2 / (math.pi * _WINITZKI))
    root = op.unary(UnaryOperation.SQRT, op.minus(op.times(middle, middle), op.over(logarithm, _WINITZKI)))
    size = op.unary(UnaryOperation.SQRT, op.times(op.minus(root, middle), 2))
    return op.times(op.unary(UnaryOperation.SIGN, op.minus(p, 0.5)), size)
