"""What ONNX Runtime's optimiser fuses, taken apart again so that our own can choose."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, TypeAlias, Unpack

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot
from armnn_py.formats.onnx.operators.attention import join_heads, split_heads
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.integer import matmul_integer_to_float
from armnn_py.formats.onnx.operators.matmul import gemm, product
from armnn_py.formats.onnx.operators.normalization import layer_normalized, rms_normalization
from armnn_py.formats.onnx.registry import operator, same_rank, same_shape
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.elementwise import ActivationFunction
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.normalization import SoftmaxDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import quotient, require

FusedActivation: TypeAlias = Literal["", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip"]

_FUNCTIONS: Final = {
    "Relu": ActivationFunction.RELU,
    "Sigmoid": ActivationFunction.SIGMOID,
    "LeakyRelu": ActivationFunction.LEAKY_RELU,
    "HardSigmoid": ActivationFunction.HARD_SIGMOID,
}


def _activated(op: Builder, x: Slot, name: FusedActivation, parameters: Floats) -> Slot:
    a, b, *_ = *parameters, 0.0, 0.0
    if name == "Clip":
        return op.activation(ActivationFunction.BOUNDED_RELU, x, b, a)
    if name == "Tanh":
        return op.activation(ActivationFunction.TANH, x, 1, 1)
    return op.activation(_FUNCTIONS[name], x, a, b) if name else x


@operator("com.microsoft.FusedConv", outline=same_rank)
def fused_conv(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None = None,
    residual: Slot | None = None,
    *,
    activation: FusedActivation = "",
    activation_params: Floats = (),
    **attributes: Unpack[ConvAttributes],
) -> Slot:
    geometry, group = geometry_and_groups(op, weights, attributes)
    result = convolve(op, x, weights, bias, geometry, group)
    return _activated(op, op.plus(result, residual) if residual else result, activation, activation_params)


@operator("com.microsoft.FusedGemm")
def fused_gemm(
    op: Builder,
    a: Slot,
    b: Slot,
    c: Slot | None = None,
    *,
    activation: Literal["", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid"] = "",
    activation_alpha: float | None = None,
    activation_beta: float = 0.5,
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Slot:
    slope = (0.2 if activation == "HardSigmoid" else 0.01) if activation_alpha is None else activation_alpha
    parameters = {"LeakyRelu": (slope,), "HardSigmoid": (slope, activation_beta)}.get(activation, ())
    return _activated(
        op, gemm(op, a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB), activation, parameters
    )


@operator("com.microsoft.SkipLayerNormalization", outline=same_shape)
def skip_layer_normalization(
    op: Builder,
    x: Slot,
    skip: Slot,
    gamma: Slot,
    beta: Slot | None = None,
    bias: Slot | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Slot | None]:
    total = op.plus(op.plus(x, bias) if bias else x, skip)
    return [layer_normalized(op, total, gamma, beta, -1, epsilon), None, None, total]


@operator("com.microsoft.SkipSimplifiedLayerNormalization", outline=same_shape)
def skip_rms_normalization(
    op: Builder, x: Slot, skip: Slot, gamma: Slot, bias: Slot | None = None, *, epsilon: float = 1e-12
) -> list[Slot | None]:
    total = op.plus(op.plus(x, bias) if bias else x, skip)
    return [rms_normalization(op, total, gamma, epsilon=epsilon), None, None, total]


def _embedding_outline(op: Builder) -> Sequence[TensorInfo]:
    table = op.input(2) or op.first
    embedded = table.info.with_shape((OPEN, OPEN, table.info.shape[-1] if table.info.shape else OPEN))
    return [embedded, TensorInfo([OPEN], np.int32), embedded]


@operator("com.microsoft.EmbedLayerNormalization", outline=_embedding_outline)
def embed_layer_normalization(
    op: Builder,
    tokens: Slot,
    segments: Slot | None,
    token_table: Slot,
    position_table: Slot,
    segment_table: Slot | None,
    gamma: Slot,
    beta: Slot,
    mask: Slot | None = None,
    positions: Slot | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: Literal[0, 1] = 1,  # 0 says that nobody reads the count of tokens
) -> list[Slot]:
    require(op.rank(tokens) == 2, f"the tokens must be [batch, length], not {tokens.info}")
    batch, length = op.sizes(tokens)
    total = op.add(GatherDescriptor(), token_table, tokens)
    total = op.plus(total, op.add(GatherDescriptor(), position_table, positions or op.positions(length)))
    if segments and segment_table:
        total = op.plus(total, op.add(GatherDescriptor(), segment_table, segments))
    counts = op.reduce(ReduceOperation.SUM, mask, [1], keep_dims=False) if mask else op.filled([batch], 0, np.int32)
    return [layer_normalized(op, total, gamma, beta, -1, epsilon), counts, total]


def _attention_outline(op: Builder) -> Sequence[TensorInfo]:
    dtype, shape = (op.input(2) or op.first).info.dtype, op.first.info.shape or (OPEN, OPEN)
    return [TensorInfo((*shape[:2], OPEN), dtype)]


def _visible_keys(op: Builder, mask: Slot, batch: int, total: int) -> Slot:
    """The mask marks keys with ones, or lists where each sequence ends and then, perhaps, where each starts."""
    if op.rank(mask) in (2, 3):
        return op.less(0, op.reshape(mask, (batch, 1, -1, total)))
    if op.rank(mask) != 1 or op.size(mask, 0) == 3 * batch + 2:
        raise UnsupportedError(f"a mask of shape {list(mask.shape)}")
    require(op.size(mask, 0) in (batch, 2 * batch), f"the mask {mask.info} is not for a batch of {batch}")
    is_before = op.less(op.positions(total), op.cast(op.reshape(mask, (-1, batch, 1, 1, 1)), np.int64))
    if op.size(mask, 0) == batch:
        return op.pick(is_before, 0, 0)
    return op.where(op.pick(is_before, 0, 1), False, op.pick(is_before, 0, 0))


def _attend(
    op: Builder,
    parts: Sequence[Slot],
    heads: int,
    mask: Slot | None,
    bias: Slot | None,
    scale: float,
    penalty: float,
    is_causal: bool,
) -> Slot:
    """A barred key's score gets `penalty` added."""
    queries, keys, values = (split_heads(op, each, heads) for each in parts)
    (batch, _, length, size), total, dtype = op.sizes(queries), op.size(keys, 2), queries.info.dtype
    scores = op.scaled(product(op, queries, keys, transpose_b=True), scale or size**-0.5)
    if mask:
        is_seen = _visible_keys(op, mask, batch, total)
        scores = op.plus(scores, op.where(is_seen, op.constant(0, dtype), penalty))
    if bias:
        scores = op.plus(scores, bias)
    if is_causal:
        scores = op.where(op.less(op.positions(length, 1), op.positions(total)), np.finfo(dtype).min, scores)
    return join_heads(op, product(op, op.add(SoftmaxDescriptor(), scores), values))


def _thirds(op: Builder, x: Slot, widths: Ints) -> list[Slot]:
    widths = widths or (quotient(op.size(x, -1), 3, "the width"),) * 3
    require(len(widths) == 3 and sum(widths) == op.size(x, -1), f"{list(widths)} are not three parts of {x.info}")
    return [op.part(x, -1, sum(widths[:part]), sum(widths[: part + 1])) for part in range(3)]


@operator("com.microsoft.Attention", outline=_attention_outline)
def packed_attention(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot | None = None,
    mask: Slot | None = None,
    past: Slot | None = None,
    attention_bias: Slot | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    qkv_hidden_sizes: Ints = (),
    scale: float = 0.0,
    unidirectional: bool = False,
) -> Slot:
    if past:
        raise UnsupportedError("a cache of past keys")
    parts = _thirds(op, product(op, x, weights, bias), qkv_hidden_sizes)
    return _attend(op, parts, num_heads, mask, attention_bias, scale, mask_filter_value, unidirectional)


@operator("com.microsoft.QAttention", outline=_attention_outline)
def quantized_attention(
    op: Builder,
    x: Slot,
    weights: Slot,
    bias: Slot,
    x_scale: Slot,
    w_scale: Slot,
    mask: Slot | None = None,
    x_zero: Slot | None = None,
    w_zero: Slot | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> Slot:
    parts = _thirds(op, matmul_integer_to_float(op, x, weights, x_scale, w_scale, x_zero, w_zero, bias), ())
    return _attend(op, parts, num_heads, mask, None, scale, mask_filter_value, unidirectional)


@operator("com.microsoft.MultiHeadAttention", outline=_attention_outline)
def multi_head_attention(
    op: Builder,
    query: Slot,
    key: Slot | None = None,
    value: Slot | None = None,
    bias: Slot | None = None,
    mask: Slot | None = None,
    attention_bias: Slot | None = None,
    *,
    num_heads: int,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    unidirectional: bool = False,
) -> Slot:
    if key is None or value is None:
        raise UnsupportedError("packed keys and values")
    parts = [query, key, value]
    if bias:
        width = op.size(query, -1)
        offsets = _thirds(op, bias, (width, width, op.size(bias, 0) - 2 * width))
        parts = [op.plus(x, offset) if op.rank(x) == 3 else x for x, offset in zip(parts, offsets, strict=True)]
    return _attend(op, parts, num_heads, mask, attention_bias, scale, mask_filter_value, unidirectional)
