"""Linear models and support vector machines, as matrix products."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot
from armnn_py.formats.onnx.operators.scores import (
    PostTransform,
    affine,
    as_rows,
    best_label,
    both_classes,
    classifier_outline,
    regressor_outline,
    rows_of,
    transformed,
)
from armnn_py.formats.onnx.registry import operator
from armnn_py.graph import Array
from armnn_py.layers.coupling import PairwiseCouplingDescriptor
from armnn_py.layers.elementwise import ActivationFunction, BinaryOperation, UnaryOperation
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import require
from armnn_py.limits import limits

Kernel: TypeAlias = Literal["LINEAR", "POLY", "RBF", "SIGMOID"]

_LARGEST_FLOAT32_EXPONENT = 64  # terms of this size cancel to within about 1e-5


@operator("ai.onnx.ml.LinearRegressor", outline=regressor_outline)
def linear_regressor(
    op: Builder,
    x: Slot,
    *,
    coefficients: Array,
    intercepts: Array | None = None,
    targets: int = 1,
    post_transform: PostTransform = "NONE",
) -> Slot:
    scores = affine(op, rows_of(op, x), as_rows(coefficients, targets, "coefficients"), intercepts)
    return transformed(op, op.cast(scores, np.float32), post_transform)


@operator("ai.onnx.ml.LinearClassifier", outline=classifier_outline)
def linear_classifier(
    op: Builder,
    x: Slot,
    *,
    classlabels_ints: Ints,
    coefficients: Array,
    intercepts: Array | None = None,
    multi_class: int = 0,  # how it was trained, which the transform already says
    post_transform: PostTransform = "NONE",
) -> list[Slot]:
    count = coefficients.size // max(op.size(x, -1), 1) if intercepts is None else intercepts.size
    scores = votes = linear_regressor(op, x, coefficients=coefficients, intercepts=intercepts, targets=count)
    if (count, len(classlabels_ints)) == (1, 2):
        votes = both_classes(op, scores, is_probability=False)
        scores = both_classes(op, scores, is_probability=post_transform in ("NONE", "PROBIT"))
    return [best_label(op, votes, classlabels_ints), transformed(op, scores, post_transform)]


def _decisions(
    op: Builder, x: Slot, vectors: Array, weights: Array, rho: Array, kernel: Kernel, parameters: Floats
) -> Slot:
    """Sums of each row's similarities to the support vectors, by weights [outputs, vectors]."""
    require(len(parameters) == 3, "kernel_params must hold gamma, coef0 and the degree")
    gamma, offset, degree = parameters
    terms, vectors = rows_of(op, x), as_rows(vectors, weights.shape[1], "values of vectors").astype(np.float64)
    if kernel == "LINEAR":
        weights = weights @ vectors
    elif kernel == "RBF":
        terms = _radial(op, terms, vectors, gamma)
    elif kernel == "POLY":
        terms = op.binary(BinaryOperation.POWER, affine(op, terms, gamma * vectors, np.array(offset)), degree)
    else:
        terms = op.activation(ActivationFunction.TANH, affine(op, terms, gamma * vectors, np.array(offset)), 1, 1)
    return op.cast(affine(op, terms, weights, rho), np.float32)


def _radial(op: Builder, rows: Slot, vectors: Array, gamma: float) -> Slot:
    """Squared distances come from a matrix product. Its terms cancel, so they are made small, or else float64."""
    centre = vectors.mean(0).astype(np.float32)
    squares = gamma * np.square(vectors - centre).sum(1)
    wide = rows if squares.max() <= _LARGEST_FLOAT32_EXPONENT else op.cast(rows, np.float64)
    centred = op.minus(wide, centre)
    own = op.times(op.reduce(ReduceOperation.SUM, op.times(centred, centred), [1]), gamma)
    exponents = op.minus(affine(op, centred, 2 * gamma * (vectors - centre), -squares), own)
    return op.cast(op.unary(UnaryOperation.EXP, exponents), rows.info.dtype)


@operator("ai.onnx.ml.SVMRegressor", outline=regressor_outline)
def svm_regressor(
    op: Builder,
    x: Slot,
    *,
    coefficients: Array,
    rho: Array,
    kernel_params: Floats = (0.0, 0.0, 0.0),
    kernel_type: Kernel = "LINEAR",
    n_supports: int = 0,
    one_class: bool = False,
    post_transform: PostTransform = "NONE",
    support_vectors: Array | None = None,
) -> Slot:
    if n_supports and support_vectors is not None:
        require(coefficients.size == n_supports, f"{n_supports} vectors need a coefficient each")
        score = _decisions(op, x, support_vectors, coefficients.reshape(1, -1), rho, kernel_type, kernel_params)
    else:
        score = linear_regressor(op, x, coefficients=coefficients, intercepts=rho)
    if one_class:
        score = op.where(op.less(0, score), op.constant(1, np.float32), -1)
    return transformed(op, score, post_transform)


def _pair_weights(coefficients: Array, counts: Ints) -> Array:
    """[pairs, vectors]. A class's vectors have a row of coefficients against each other class, and weigh in no more."""
    first, second = np.triu_indices(len(counts), 1)
    owners = np.repeat(np.arange(len(counts)), counts)
    of_first = np.where(owners == first[:, None], coefficients[second - 1], 0)
    return np.where(owners == second[:, None], coefficients[first], of_first)


def _votes(op: Builder, scores: Slot, classes: int) -> Slot:
    """A pair's vote goes to its first class if its score is positive, and otherwise to its second."""
    first, second = (np.arange(classes)[:, None] == each for each in np.triu_indices(classes, 1))
    return affine(op, op.cast(op.less(0, scores), np.float32), first.astype(np.float32) - second, second.sum(1))


@operator("ai.onnx.ml.SVMClassifier", outline=classifier_outline)
def svm_classifier(
    op: Builder,
    x: Slot,
    *,
    classlabels_ints: Ints,
    coefficients: Array,
    rho: Array,
    kernel_params: Floats = (0.0, 0.0, 0.0),
    kernel_type: Kernel = "LINEAR",
    post_transform: PostTransform = "NONE",
    prob_a: Array | None = None,
    prob_b: Array | None = None,
    support_vectors: Array | None = None,
    vectors_per_class: Ints = (),
) -> list[Slot]:
    classes, total = len(classlabels_ints), sum(vectors_per_class)
    if not total or support_vectors is None:
        scores = linear_regressor(op, x, coefficients=coefficients, intercepts=rho[:1], targets=classes)
        return [best_label(op, scores, classlabels_ints), transformed(op, scores, post_transform)]
    require(len(vectors_per_class) == classes and min(vectors_per_class) >= 0, "each class needs a count of vectors")
    require(coefficients.size == (classes - 1) * total, f"{total} vectors need {classes - 1} coefficient(s) each")
    limits.check_tensor((classes * (classes - 1) // 2, max(total, classes)), 8, "the weights of the pairs of classes")
    weights = _pair_weights(as_rows(coefficients, classes - 1, "coefficients"), vectors_per_class)
    scores = _decisions(op, x, support_vectors, weights, rho, kernel_type, kernel_params)
    label = best_label(op, _votes(op, scores, classes), classlabels_ints)
    if prob_a is not None and prob_b is not None and prob_a.size:
        chances = op.activation(ActivationFunction.SIGMOID, op.minus(op.times(scores, -prob_a), prob_b))
        scores = op.add(PairwiseCouplingDescriptor(classes), chances)
    elif classes == 2:
        scores = both_classes(op, scores, is_probability=False)
    return [label, transformed(op, scores, post_transform)]
