"""Layers that rescale values by statistics of their neighbours or of the training set."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import Descriptor, Shape
from armnn_py.layers.shapes import normalize_axis, product, require, same_size
from armnn_py.layers.window import DataLayout


class SoftmaxBase(Descriptor):
    beta: float = 1.0
    axis: int = -1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        normalize_axis(self.axis, len(inputs[0]))
        return inputs


class SoftmaxDescriptor(SoftmaxBase):
    """The softmax of `beta * x` along the axis."""


class LogSoftmaxDescriptor(SoftmaxBase):
    """The logarithm of the softmax of `beta * x` along the axis."""


class BatchNormalizationDescriptor(Descriptor):
    """Takes x, mean, variance, beta and gamma: `gamma * (x - mean) / sqrt(variance + eps) + beta`.

    x has rank 2 or more; the layout says whether its channels are axis 1 or the last.
    """

    eps: float = 1e-4
    data_layout: DataLayout = DataLayout.NCHW

    @property
    def input_count(self) -> int:
        return 5

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(inputs[0]) >= 2, f"shape {inputs[0]} has no channel axis")
        channels = inputs[0][-1 if self.data_layout.channels_last else 1]
        for statistic in inputs[1:]:
            same_size(channels, product(statistic), "the channels of the input and of its statistics")
        return inputs[:1]


class LayerNormalizationDescriptor(Descriptor):
    """Takes x, gamma and beta, and normalises over the last axis, which gives gamma and beta their length."""

    eps: float = 1e-5

    @property
    def input_count(self) -> int:
        return 3

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(inputs[0], "the input must not be a scalar")
        for parameter in inputs[1:]:
            same_size(inputs[0][-1], product(parameter), "the last axis and the length of gamma or beta")
        return inputs[:1]
