"""Writes an architecture as an ONNX file. Needs the `onnx` package."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from onnx import helper, numpy_helper

from armnn_py.graph import Array
from benchmarks.architectures import Tensor, random_weights

Dimensions: TypeAlias = tuple[int | str | None, ...]  # a name or None is open
Operand: TypeAlias = int | str | Array | np.generic


class OnnxGraph:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, name: str, shape: Dimensions, dtype: str = "float32") -> str:
        self._inputs.append(_declared(name, shape, dtype))
        return name

    def constant(self, value: Array | np.generic) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def node(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        return self.node_with_outputs(1, operator, *operands, **attributes)[0]

    def node_with_outputs(self, count: int, operator: str, *operands: Operand, **attributes: Any) -> list[str]:
        """The operator may begin with its domain. An array among the operands becomes a constant."""
        domain, _, operator = operator.rpartition(".")
        inputs = [self.constant(each) if isinstance(each, np.ndarray | np.generic) else each for each in operands]
        name = f"{operator}_{len(self._nodes)}"
        outputs = [name, *(f"{name}_{index}" for index in range(1, count))]
        self._nodes.append(helper.make_node(operator, inputs, outputs, name, domain=domain, **attributes))
        return outputs

    def weights(self, shape: tuple[int, ...], fan_in: int = 100) -> Array:
        return random_weights(self.random, shape, fan_in)

    def finish(self, outputs: dict[str, Dimensions]) -> bytes:
        declared = [_declared(name, shape, "float32") for name, shape in outputs.items()]
        graph = helper.make_graph(self._nodes, "benchmark", self._inputs, declared, self._constants)
        domains = sorted({node.domain for node in self._nodes})
        opsets = [helper.make_opsetid(domain, 1 if domain else 17) for domain in domains]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString())

    def image(self, height: int, width: int, channels: int, batch: int = 1) -> Tensor:
        return Tensor(self.input("input", (batch, channels, height, width)), channels)

    def convolve(
        self, x: Tensor, filters: int, size: int, stride: int = 1, activate: bool = True, groups: int = 1
    ) -> Tensor:
        depth = x.channels // groups
        parameters = self.weights((filters, depth, size, size), depth * size * size), self.weights((filters,))
        result = self.node("Conv", x.key, *parameters, group=groups, **_window(size, stride))
        return Tensor(self._activated(result, activate), filters)

    def depthwise(self, x: Tensor, size: int, stride: int = 1) -> Tensor:
        return self.convolve(x, x.channels, size, stride, groups=x.channels)

    def add(self, x: Tensor, y: Tensor, activate: bool = False) -> Tensor:
        return Tensor(self._activated(self.node("Add", x.key, y.key), activate), x.channels)

    def max_pool(self, x: Tensor, size: int, stride: int) -> Tensor:
        return Tensor(self.node("MaxPool", x.key, **_window(size, stride)), x.channels)

    def classify(self, x: Tensor, classes: int) -> bytes:
        features = self.node("Flatten", self.node("GlobalAveragePool", x.key))
        parameters = self.weights((classes, x.channels), x.channels), self.weights((classes,))
        return self.finish({self.node("Gemm", features, *parameters, transB=1): (None, classes)})

    def _activated(self, name: str, activate: bool) -> str:
        return self.node("Clip", name, np.float32(0), np.float32(6)) if activate else name


def _declared(name: str, shape: Dimensions, dtype: str) -> Any:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def _window(size: int, stride: int) -> dict[str, list[int]]:
    return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
