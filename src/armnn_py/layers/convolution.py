"""Convolutions. Each takes an image, weights and, if enabled, a bias."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape
from armnn_py.layers.shapes import product, require, require_rank, same_size
from armnn_py.layers.window import DataLayout, Padding, Window, slide


class ConvolutionBase(Descriptor):
    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    stride_x: int = 1
    stride_y: int = 1
    dilation_x: int = 1
    dilation_y: int = 1
    bias_enabled: bool = False
    data_layout: DataLayout = DataLayout.NCHW
    padding: Padding = Padding.EXPLICIT

    @property
    def input_count(self) -> int:
        return 3 if self.bias_enabled else 2

    def kernel_size(self, weights: Shape) -> Shape:
        return self.data_layout.unpack(weights, "the weights")[1]

    def windows(self, image: Shape, weights: Shape) -> tuple[Window, Window]:
        """The vertical and the horizontal geometry, with any SAME padding resolved."""
        require_rank(image, 4)
        (height, width), (rows, columns) = self.data_layout.unpack(image)[1], self.kernel_size(weights)
        return (
            slide(height, rows, self.stride_y, self.dilation_y, (self.pad_top, self.pad_bottom), self.padding),
            slide(width, columns, self.stride_x, self.dilation_x, (self.pad_left, self.pad_right), self.padding),
        )

    def output_channels(self, channels: int, weights: Shape) -> int:
        raise NotImplementedError

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        image, weights, *bias = inputs
        vertical, horizontal = self.windows(image, weights)
        batch, _, channels = self.data_layout.unpack(image)
        channels = self.output_channels(channels, weights)
        if bias:
            channels = same_size(channels, product(bias[0]), "the output channels and the bias length")
        return [self.data_layout.pack(batch, (vertical.output, horizontal.output), channels)]


def _grouped_channels(layout: DataLayout, groups: int, channels: int, weights: Shape) -> int:
    filters, _, depth = layout.unpack(weights, "the weights")
    require(groups > 0 and (filters == OPEN or filters % groups == 0), f"{filters} filters do not make {groups} groups")
    same_size(channels, product((depth, groups)), "the channels of the input and of the weights")
    return filters


class Convolution2dDescriptor(ConvolutionBase):
    """Weights are [O, H, W, I / groups] for NHWC and [O, I / groups, H, W] for NCHW."""

    groups: int = 1

    def output_channels(self, channels: int, weights: Shape) -> int:
        return _grouped_channels(self.data_layout, self.groups, channels, weights)


class DepthwiseConvolution2dDescriptor(ConvolutionBase):
    """Weights are [1, H, W, I * M] in both layouts; output channel `i * M + m` reads input channel `i`."""

    def kernel_size(self, weights: Shape) -> Shape:
        require(len(weights) == 4 and weights[0] == 1, f"the weights must be [1, H, W, channels], not {weights}")
        return weights[1:3]

    def output_channels(self, channels: int, weights: Shape) -> int:
        fits = OPEN in (channels, weights[3]) or (channels > 0 and weights[3] % channels == 0)
        require(fits, f"{weights[3]} filters are no multiple of {channels} input channels")
        return weights[3]


class TransposeConvolution2dDescriptor(ConvolutionBase):
    """Input `p` adds to output `p * stride + tap * dilation - before`. Weights are as for Convolution2d.

    `output_shape`, if given, sets the height and width; outputs that no input reaches hold the bias.
    `output_padding` adds rows and columns at the end instead. SAME padding crops to the given size,
    or to `input * stride`.
    """

    groups: int = 1
    output_shape: Shape = ()
    output_padding: tuple[int, int] = (0, 0)

    def output_channels(self, channels: int, weights: Shape) -> int:
        return _grouped_channels(self.data_layout, self.groups, channels, weights)

    def windows(self, image: Shape, weights: Shape) -> tuple[Window, Window]:
        """`before` and `after` are what is cropped from the full result; `after` may be negative."""
        require_rank(image, 4)
        (height, width), (rows, columns) = self.data_layout.unpack(image)[1], self.kernel_size(weights)
        sizes = self.data_layout.unpack(self.output_shape, "output_shape")[1] if self.output_shape else (OPEN, OPEN)
        require(all(size >= OPEN for size in sizes), f"output_shape {self.output_shape} has a negative size")
        vertical = Window(rows, self.stride_y, self.dilation_y, self.pad_top, self.pad_bottom, sizes[0])
        horizontal = Window(columns, self.stride_x, self.dilation_x, self.pad_left, self.pad_right, sizes[1])
        extra_rows, extra_columns = self.output_padding
        return self._spread(height, vertical, extra_rows), self._spread(width, horizontal, extra_columns)

    def _spread(self, length: int, window: Window, extra: int) -> Window:
        require(window.stride > 0 and window.dilation > 0, "strides and dilations must be positive")
        require(min(window.before, window.after, extra) >= 0, "padding must not be negative")
        if OPEN in (length, window.size):
            return window
        full, before, output = (length - 1) * window.stride + window.extent, window.before, window.output
        if self.padding is not Padding.EXPLICIT:
            output = length * window.stride if output == OPEN else output
            total = max(full + extra - output, 0)
            before = total // 2 if self.padding is Padding.SAME_UPPER else total - total // 2
        elif output == OPEN:
            output = full + extra - before - window.after
        require(output > 0, "the padding leaves no output")
        return window._replace(before=before, after=full - before - output, output=output)


class Convolution3dDescriptor(Descriptor):
    """Weights are [D, H, W, I / groups, O] in both layouts."""

    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    pad_front: int = 0
    pad_back: int = 0
    stride_x: int = 1
    stride_y: int = 1
    stride_z: int = 1
    dilation_x: int = 1
    dilation_y: int = 1
    dilation_z: int = 1
    bias_enabled: bool = False
    data_layout: DataLayout = DataLayout.NDHWC
    padding: Padding = Padding.EXPLICIT
    groups: int = 1

    @property
    def input_count(self) -> int:
        return 3 if self.bias_enabled else 2

    def is_depthwise(self, weights: Shape) -> bool:
        """Whether there are several channels, and each has one filter of its own."""
        return weights[3] == 1 and weights[4] == self.groups > 1

    def windows(self, volume: Shape, weights: Shape) -> tuple[Window, Window, Window]:
        """The geometry along the depth, the height and the width, with any SAME padding resolved."""
        require_rank(volume, 5)
        require_rank(weights, 5, "the weights")
        depth, height, width = self.data_layout.unpack(volume)[1]
        return (
            slide(depth, weights[0], self.stride_z, self.dilation_z, (self.pad_front, self.pad_back), self.padding),
            slide(height, weights[1], self.stride_y, self.dilation_y, (self.pad_top, self.pad_bottom), self.padding),
            slide(width, weights[2], self.stride_x, self.dilation_x, (self.pad_left, self.pad_right), self.padding),
        )

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        volume, weights, *bias = inputs
        spatial = tuple(window.output for window in self.windows(volume, weights))
        batch, _, channels = self.data_layout.unpack(volume)
        filters = _grouped_channels(DataLayout.NDHWC, self.groups, channels, (weights[4], *weights[:4]))
        if bias:
            filters = same_size(filters, product(bias[0]), "the output channels and the bias length")
        return [self.data_layout.pack(batch, spatial, filters)]
