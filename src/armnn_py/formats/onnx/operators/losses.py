"""Losses, which a model holds to score the labels that it is given, as a language model does for its perplexity."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Slot
from armnn_py.formats.onnx.registry import operator
from armnn_py.layers.along_axis import GatherElementsDescriptor
from armnn_py.layers.elementwise import UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.normalization import LogSoftmaxDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import same_shape

Reduction: TypeAlias = Literal["none", "sum", "mean"]


@operator("NegativeLogLikelihoodLoss")
def negative_log_likelihood(
    op: Builder,
    log_probabilities: Slot,
    labels: Slot,
    weights: Slot | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> Slot:
    shape, dtype = op.shape(log_probabilities), log_probabilities.info.dtype
    same_shape(op.shape(labels), shape[:1] + shape[2:], "the labels")
    wide, labels = np.promote_types(dtype, np.float32), op.cast(labels, np.int64)
    is_ignored = op.less(labels, labels) if ignore_index is None else op.equal(labels, ignore_index)
    labels = op.where(is_ignored, 0, labels)
    picked = op.squeeze(op.add(GatherElementsDescriptor(1), log_probabilities, op.unsqueeze(labels, [1])), [1])
    shares = op.add(GatherDescriptor(), op.cast(weights, wide), labels) if weights else op.constant(1, wide)
    losses = op.where(is_ignored, 0, op.times(op.unary(UnaryOperation.NEG, op.cast(picked, wide)), shares))
    axes = range(0 if reduction == "none" else op.rank(labels))
    total = op.reduce(ReduceOperation.SUM, losses, axes, keep_dims=False)
    if reduction == "mean":
        total = op.over(total, op.reduce(ReduceOperation.SUM, op.where(is_ignored, 0, shares), axes, keep_dims=False))
    return op.cast(total, dtype)


@operator("SoftmaxCrossEntropyLoss")
def softmax_cross_entropy(
    op: Builder,
    scores: Slot,
    labels: Slot,
    weights: Slot | None = None,
    *,
    ignore_index: int | None = None,
    reduction: Reduction = "mean",
) -> list[Slot]:
    logarithms = op.add(LogSoftmaxDescriptor(axis=1), scores)
    loss = negative_log_likelihood(op, logarithms, labels, weights, ignore_index=ignore_index, reduction=reduction)
    return [loss, logarithms]
