"""Writes an architecture, or a transformer encoder, as a float32 ONNX file. Needs the `onnx` package."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from armnn_py.graph import Array
from benchmarks.architectures import Tensor, random_weights


class OnnxGraph:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, *shape: int) -> str:
        self._inputs.append(helper.make_tensor_value_info("input", TensorProto.FLOAT, shape))
        return "input"

    def node(self, operator: str, *operands: int | str | Array | np.generic, **attributes: Any) -> str:
        """An array among the operands becomes a constant."""
        names = []
        for operand in operands:
            if isinstance(operand, np.ndarray | np.generic):
                self._constants.append(numpy_helper.from_array(np.asarray(operand), f"c{len(self._constants)}"))
            names.append(operand if isinstance(operand, str) else self._constants[-1].name)
        result = f"{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], result, **attributes))
        return result

    def weights(self, shape: tuple[int, ...], fan_in: int = 100) -> Array:
        return random_weights(self._random, shape, fan_in)

    def finish(self, output: str, rank: int) -> bytes:
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, [None] * rank)]
        graph = helper.make_graph(self._nodes, "benchmark", self._inputs, outputs, self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
        return bytes(model.SerializeToString())

    def image(self, height: int, width: int, channels: int, batch: int = 1) -> Tensor:
        return Tensor(self.input(batch, channels, height, width), channels)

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
        return self.finish(self.node("Gemm", features, *parameters, transB=1), 2)

    def _activated(self, name: str, activate: bool) -> str:
        return self.node("Clip", name, np.float32(0), np.float32(6)) if activate else name


def _window(size: int, stride: int) -> dict[str, list[int]]:
    return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}


def encoder(length: int = 128, width: int = 384, heads: int = 12, blocks: int = 6) -> bytes:
    """A BERT encoder of MiniLM-L6's size, without the embeddings."""
    graph = OnnxGraph()
    node = graph.node

    def dense(x: str, depth: int, units: int) -> str:
        return node("Add", node("MatMul", x, graph.weights((depth, units), depth)), graph.weights((units,)))

    def per_head(x: str, order: list[int]) -> str:
        split = node("Reshape", dense(x, width, width), np.array([1, length, heads, width // heads]))
        return node("Transpose", split, perm=order)

    def add_and_normalize(x: str, y: str) -> str:
        return node("LayerNormalization", node("Add", x, y), 1 + graph.weights((width,)), graph.weights((width,)))

    x = graph.input(1, length, width)
    for _ in range(blocks):
        scores = node("MatMul", per_head(x, [0, 2, 1, 3]), per_head(x, [0, 2, 3, 1]))
        attention = node("Softmax", node("Div", scores, np.float32(np.sqrt(width // heads))))
        mixed = node("Transpose", node("MatMul", attention, per_head(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = add_and_normalize(x, dense(node("Reshape", mixed, np.array([1, length, width])), width, width))
        wide = dense(x, width, 4 * width)
        gate = node("Add", node("Erf", node("Div", wide, np.float32(np.sqrt(2)))), np.float32(1))
        x = add_and_normalize(x, dense(node("Mul", node("Mul", wide, gate), np.float32(0.5)), 4 * width, width))
    return graph.finish(x, 3)
