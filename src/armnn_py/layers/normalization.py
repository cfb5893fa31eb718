"""Layers that rescale values by statistics of their neighbours or of the training set."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum, auto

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


class RmsNormalizationDescriptor(Descriptor):
    """`x / sqrt(mean(x * x) + eps)` over the last axis; times gamma, of that length, if it is enabled."""

    eps: float = 1e-5
    gamma_enabled: bool = False

    @property
    def input_count(self) -> int:
        return 2 if self.gamma_enabled else 1

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(inputs[0], "the input must not be a scalar")
        for gamma in inputs[1:]:
            same_size(inputs[0][-1], product(gamma), "the last axis and the length of gamma")
        return inputs[:1]


class InstanceNormalizationDescriptor(Descriptor):
    """Normalises each channel of each image over its spatial axes. `gamma` and `beta` serve all channels."""

    gamma: float = 1.0
    beta: float = 0.0
    eps: float = 1e-12
    data_layout: DataLayout = DataLayout.NCHW

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(inputs[0]) >= 3, f"shape {inputs[0]} has no spatial axis")
        return inputs


class L2NormalizationDescriptor(Descriptor):
    """`x / sqrt(max(sum(x * x), eps))` over the channels. A rank below the layout's gets leading 1s first."""

    eps: float = 1e-12
    data_layout: DataLayout = DataLayout.NCHW

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        layout = self.data_layout
        require(layout.channels_last or len(inputs[0]) <= len(layout), f"shape {inputs[0]} is not {layout}")
        return inputs


class NormalizationAlgorithmChannel(StrEnum):
    ACROSS = auto()  # neighbouring channels
    WITHIN = auto()  # a square of pixels


class NormalizationAlgorithmMethod(StrEnum):
    LOCAL_BRIGHTNESS = auto()
    LOCAL_CONTRAST = auto()  # Arm NN defines no result for it


class NormalizationDescriptor(Descriptor):
    """`x * (k + alpha * sum(x * x)) ** -beta`, summed up to `norm_size // 2` away. `alpha` is not divided."""

    norm_channel_type: NormalizationAlgorithmChannel = NormalizationAlgorithmChannel.ACROSS
    norm_method_type: NormalizationAlgorithmMethod = NormalizationAlgorithmMethod.LOCAL_BRIGHTNESS
    norm_size: int = 0
    alpha: float = 0.0
    beta: float = 0.0
    k: float = 0.0
    data_layout: DataLayout = DataLayout.NCHW

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(len(inputs[0]) >= 2, f"shape {inputs[0]} has no channel axis")
        require(self.norm_size >= 0, "norm_size must not be negative")
        return inputs
