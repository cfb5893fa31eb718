"""Transformers with seeded random weights, as ONNX files, and the calls that a program makes on them."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from armnn_py.graph import Array
from benchmarks.job import Inputs, Job, State
from benchmarks.onnx_graph import OnnxGraph

_ENCODER_WIDTH = 384
_SENTENCE_LENGTHS = (9, 31, 14, 58, 6, 22, 43, 17)
_PROMPT_LENGTH, _TOKENS = 32, 16
_BLOCK_SIZE = 32  # of 4-bit weights that share a scale


def encoder(length: int | str = 128, width: int = _ENCODER_WIDTH, heads: int = 12, blocks: int = 6) -> bytes:
    """A BERT encoder of MiniLM-L6's size, without the embeddings. A length that is a name is open."""
    graph = OnnxGraph()
    node = graph.node

    def dense(x: str, depth: int, units: int) -> str:
        return node("Add", node("MatMul", x, graph.weights((depth, units), depth)), graph.weights((units,)))

    def per_head(x: str, order: list[int]) -> str:
        split = node("Reshape", dense(x, width, width), np.array([1, -1, heads, width // heads]))
        return node("Transpose", split, perm=order)

    def add_and_normalize(x: str, y: str) -> str:
        return node("LayerNormalization", node("Add", x, y), 1 + graph.weights((width,)), graph.weights((width,)))

    x = graph.input("input", (1, length, width))
    for _ in range(blocks):
        scores = node("MatMul", per_head(x, [0, 2, 1, 3]), per_head(x, [0, 2, 3, 1]))
        attention = node("Softmax", node("Div", scores, np.float32(np.sqrt(width // heads))))
        mixed = node("Transpose", node("MatMul", attention, per_head(x, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = add_and_normalize(x, dense(node("Reshape", mixed, np.array([1, -1, width])), width, width))
        wide = dense(x, width, 4 * width)
        gate = node("Add", node("Erf", node("Div", wide, np.float32(np.sqrt(2)))), np.float32(1))
        x = add_and_normalize(x, dense(node("Mul", node("Mul", wide, gate), np.float32(0.5)), 4 * width, width))
    return graph.finish({x: (1, length, width)})


def sentences_job(path: Path) -> Job:
    """The encoder on sentences whose length changes with each call."""
    path.write_bytes(encoder("length"))
    return Job(path, [[_embeddings(length, _ENCODER_WIDTH)] for length in _SENTENCE_LENGTHS])


class Decoder:
    """A Llama of SmolLM2-135M's size in 4 bits, as ONNX Runtime's model builder exports it, without the embeddings."""

    heads, shared_heads, depth, hidden = 9, 3, 64, 1536
    width = heads * depth

    def __init__(self, blocks: int = 30, vocabulary: int = 49152) -> None:
        self._blocks, self._vocabulary = blocks, vocabulary

    def prompt_job(self, path: Path) -> Job:
        return Job(path, [self._call(0, _PROMPT_LENGTH)], self._write(path))

    def token_job(self, path: Path) -> Job:
        tokens = [self._call(_PROMPT_LENGTH + index, 1) for index in range(_TOKENS)]
        return Job(path, [self._call(0, _PROMPT_LENGTH), *tokens], self._write(path), untimed_calls=1)

    def _call(self, seen: int, new: int) -> Inputs:
        total = seen + new
        return [_embeddings(new, self.width, seed=seen), np.array([total - 1], np.int32), np.array(total, np.int32)]

    def _write(self, path: Path) -> tuple[State, ...]:
        graph, states = OnnxGraph(), []
        x = graph.input("embeddings", (1, "new", self.width))
        counts = graph.input("last_position", (1,), "int32"), graph.input("total_length", (), "int32")
        angles = np.outer(np.arange(_PROMPT_LENGTH + _TOKENS), 1e5 ** -np.linspace(0, 1, self.depth // 2, False))
        rotation = graph.constant(np.cos(angles, dtype=np.float32)), graph.constant(np.sin(angles, dtype=np.float32))
        empty = np.zeros((1, self.shared_heads, 0, self.depth), np.float32)
        for block in range(self._blocks):
            shape = (1, self.shared_heads, "past", self.depth)
            past = [graph.input(f"past.{block}.{kind}", shape) for kind in ("key", "value")]
            attended, *present = self._attention(graph, self._normalized(graph, x), *past, *counts, *rotation)
            x = graph.node("Add", x, _dense(graph, attended, self.width, self.width))
            x = graph.node("Add", x, self._gated_mlp(graph, self._normalized(graph, x)))
            states += [State(old, new, empty) for old, new in zip(past, present, strict=True)]
        logits = _dense(graph, self._normalized(graph, x), self.width, self._vocabulary)
        caches = {each.output: (1, self.shared_heads, "total", self.depth) for each in states}
        path.write_bytes(graph.finish({logits: (1, "new", self._vocabulary)} | caches))
        return tuple(states)

    def _normalized(self, graph: OnnxGraph, x: str) -> str:
        return graph.node("SimplifiedLayerNormalization", x, 1 + graph.weights((self.width,)), axis=-1, epsilon=1e-5)

    def _attention(self, graph: OnnxGraph, x: str, *operands: str) -> list[str]:
        packed = _dense(graph, x, self.width, (self.heads + 2 * self.shared_heads) * self.depth)
        form = {"num_heads": self.heads, "kv_num_heads": self.shared_heads, "do_rotary": 1}
        return graph.node_with_outputs(3, "com.microsoft.GroupQueryAttention", packed, "", "", *operands, **form)

    def _gated_mlp(self, graph: OnnxGraph, x: str) -> str:
        gate, up = _dense(graph, x, self.width, self.hidden), _dense(graph, x, self.width, self.hidden)
        gated = graph.node("Mul", graph.node("Mul", gate, graph.node("Sigmoid", gate)), up)
        return _dense(graph, gated, self.hidden, self.width)


def _dense(graph: OnnxGraph, x: str, depth: int, units: int) -> str:
    """Its codes are 1 to 15, so that the weights, which are the codes less 8, have a mean of zero."""
    low, high = graph.random.integers(1, 16, (2, units, depth // _BLOCK_SIZE, _BLOCK_SIZE // 2), np.uint8)
    scales = graph.random.uniform(0.1, 0.2, units * depth // _BLOCK_SIZE) / np.sqrt(depth)
    form = {"K": depth, "N": units, "bits": 4, "block_size": _BLOCK_SIZE, "accuracy_level": 4}
    return graph.node("com.microsoft.MatMulNBits", x, low | high << 4, scales.astype(np.float32), **form)


def _embeddings(length: int, width: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).standard_normal((1, length, width), np.float32)
