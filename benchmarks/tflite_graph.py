"""Writes an architecture as a TFLite file, in float32 or in int8 with a scale per channel."""

from __future__ import annotations

from typing import Any

import numpy as np

from armnn_py import Quantization, TensorInfo
from armnn_py.formats.tflite.schema import SAME
from benchmarks.architectures import Tensor, random_weights
from scripts.tflite_builder import ModelBuilder

_NO_ACTIVATION, _RELU6 = 0, 3
_RECTIFIED, _SIGNED = Quantization(6 / 255, -128), Quantization(16 / 255)


class TfliteGraph:
    def __init__(self, dtype: str) -> None:
        self._dtype, self._builder, self._random = dtype, ModelBuilder(), np.random.default_rng(0)
        self._ranges: dict[int | str, Quantization] = {}
        self._shapes: dict[int | str, tuple[int, ...]] = {}

    def image(self, height: int, width: int, channels: int, batch: int = 1) -> Tensor:
        tensor = self._tensor((batch, height, width, channels), Quantization(1 / 128))
        self._builder.graph["inputs"].append(tensor.key)
        return tensor

    def convolve(self, x: Tensor, filters: int, size: int, stride: int = 1, activate: bool = True) -> Tensor:
        operands = [x.key, *self._parameters(x, (filters, size, size, x.channels), 0)]
        return self._windowed("CONV_2D", operands, filters, stride, activate)

    def depthwise(self, x: Tensor, size: int, stride: int = 1) -> Tensor:
        operands = [x.key, *self._parameters(x, (1, size, size, x.channels), 3)]
        return self._windowed("DEPTHWISE_CONV_2D", operands, x.channels, stride, True, depth_multiplier=1)

    def add(self, x: Tensor, y: Tensor, activate: bool = False) -> Tensor:
        return self._activated("ADD", [x.key, y.key], self._shapes[x.key], activate)

    def max_pool(self, x: Tensor, size: int, stride: int) -> Tensor:
        return self._windowed("MAX_POOL_2D", [x.key], x.channels, stride, True, filter_w=size, filter_h=size)

    def classify(self, x: Tensor, classes: int) -> bytes:
        batch = self._shapes[x.key][0]
        mean = self._tensor((batch, x.channels), self._ranges[x.key])
        self._builder.operator("MEAN", [int(x.key), self._builder.constant([1, 2])], [int(mean.key)])
        operands = [mean.key, *self._parameters(mean, (classes, x.channels), 0)]
        return self.finish(self._activated("FULLY_CONNECTED", operands, (batch, classes), False))

    def finish(self, output: Tensor) -> bytes:
        return self._builder.finish(int(output.key))

    def _tensor(self, shape: tuple[int, ...], quantization: Quantization) -> Tensor:
        key = self._builder.tensor(shape, self._dtype, quantization if self._dtype == "int8" else None)
        self._ranges[key], self._shapes[key] = quantization, shape
        return Tensor(key, shape[-1])

    def _windowed(self, name: str, operands: Any, channels: int, stride: int, activate: bool, **options: int) -> Tensor:
        batch, height, width, _ = self._shapes[operands[0]]
        shape = (batch, -(-height // stride), -(-width // stride), channels)
        return self._activated(
            name, operands, shape, activate, padding=SAME, stride_h=stride, stride_w=stride, **options
        )

    def _activated(self, name: str, operands: Any, shape: tuple[int, ...], activate: bool, **options: Any) -> Tensor:
        result = self._tensor(shape, _RECTIFIED if activate else _SIGNED)
        activation = _RELU6 if activate else _NO_ACTIVATION
        self._builder.operator(name, operands, [int(result.key)], activation=activation, **options)
        return result

    def _parameters(self, x: Tensor, shape: tuple[int, ...], axis: int) -> list[int]:
        weights = random_weights(self._random, shape, int(np.prod(shape)) // shape[axis])
        bias = random_weights(self._random, (shape[axis],), 100)
        if self._dtype != "int8":
            return [self._builder.constant(weights), self._builder.constant(bias)]
        others = tuple(each for each in range(len(shape)) if each != axis) if len(shape) == 4 else None
        scales = Quantization(np.abs(weights).max(others) / 127, 0, axis)
        bias_scales = Quantization(scales.scales * self._ranges[x.key].scales, 0, 0)
        return [
            self._builder.constant(TensorInfo(shape, "int8", scales).quantize(weights), scales),
            self._builder.constant(TensorInfo(bias.shape, "int32", bias_scales).quantize(bias), bias_scales),
        ]
