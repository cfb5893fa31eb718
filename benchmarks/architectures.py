"""Well-known networks with seeded random weights, written once for any file format."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from armnn_py.graph import Array


class Tensor(NamedTuple):
    key: int | str  # what the file format calls it
    channels: int


class Graph(Protocol):
    """Convolutions pad so as to keep the size, but for their stride. The activation is ReLU6."""

    def image(self, height: int, width: int, channels: int, batch: int = 1) -> Tensor: ...
    def convolve(self, x: Tensor, filters: int, size: int, stride: int = 1, activate: bool = True) -> Tensor: ...
    def depthwise(self, x: Tensor, size: int, stride: int = 1) -> Tensor: ...
    def add(self, x: Tensor, y: Tensor, activate: bool = False) -> Tensor: ...
    def max_pool(self, x: Tensor, size: int, stride: int) -> Tensor: ...
    def classify(self, x: Tensor, classes: int) -> bytes:
        """Ends with a global average and a dense layer, and returns the file."""


def random_weights(random: np.random.Generator, shape: tuple[int, ...], fan_in: int) -> Array:
    """Scaled so that activations neither die out nor saturate, either of which could flatter a timing."""
    return random.standard_normal(shape, np.float32) * np.float32(1.2 / np.sqrt(fan_in))


def mobilenet_v2(graph: Graph, size: int = 224, batch: int = 1) -> bytes:
    x = graph.convolve(graph.image(size, size, 3, batch), 32, 3, 2)
    x = graph.convolve(graph.depthwise(x, 3), 16, 1, activate=False)
    for channels, blocks, stride in ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)):
        for block in range(blocks):
            wide = graph.depthwise(graph.convolve(x, 6 * x.channels, 1), 3, 1 if block else stride)
            narrow = graph.convolve(wide, channels, 1, activate=False)
            x = graph.add(x, narrow) if block else narrow
    return graph.classify(graph.convolve(x, 1280, 1), 1000)


def resnet18(graph: Graph) -> bytes:
    x = graph.max_pool(graph.convolve(graph.image(224, 224, 3), 64, 7, 2), 3, 2)
    for channels in (64, 64, 128, 128, 256, 256, 512, 512):
        x = _residual_block(graph, x, channels)
    return graph.classify(x, 1000)


def resnet8(graph: Graph) -> bytes:
    x = graph.convolve(graph.image(32, 32, 3), 16, 3)
    for channels in (16, 32, 64):
        x = _residual_block(graph, x, channels)
    return graph.classify(x, 10)


def keyword_spotter(graph: Graph) -> bytes:
    """A depthwise-separable CNN over 49 frames of 10 coefficients."""
    x = graph.convolve(graph.image(49, 10, 1), 64, 5, 2)
    for _ in range(4):
        x = graph.convolve(graph.depthwise(x, 3), 64, 1)
    return graph.classify(x, 12)


def _residual_block(graph: Graph, x: Tensor, channels: int) -> Tensor:
    stride = 1 if channels == x.channels else 2
    y = graph.convolve(graph.convolve(x, channels, 3, stride), channels, 3, activate=False)
    return graph.add(x if stride == 1 else graph.convolve(x, channels, 1, 2, activate=False), y, activate=True)
