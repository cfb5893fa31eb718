"""What ONNX Runtime's optimiser fuses, taken apart again so that our own can choose."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, Literal, TypeAlias, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Floats, Slot
from armnn_py.formats.onnx.operators.convolution import ConvAttributes, convolve, geometry_and_groups
from armnn_py.formats.onnx.operators.matmul import gemm
from armnn_py.formats.onnx.operators.normalization import layer_normalized, rms_normalization
from armnn_py.formats.onnx.registry import operator, same_rank
from armnn_py.graph import OPEN, TensorInfo
from armnn_py.layers.elementwise import ActivationFunction, UnaryOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import require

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


def _skip_outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info, TensorInfo(None, np.float32), TensorInfo(None, np.float32), op.first.info]


def _statistics(op: Builder, x: Slot, epsilon: float, *, centres: bool) -> list[Slot | None]:
    """The mean that a normalisation takes from each row, and the factor that it then applies, if they are wanted."""
    if not (op.wants(1) or op.wants(2)):
        return [None, None]
    wide = op.cast(x, np.float32)
    mean = op.reduce(ReduceOperation.MEAN, wide, [-1]) if centres else op.filled((*op.sizes(x)[:-1], 1), 0, np.float32)
    centred = op.minus(wide, mean)
    variance = op.reduce(ReduceOperation.MEAN, op.times(centred, centred), [-1])
    return [mean, op.unary(UnaryOperation.RSQRT, op.plus(variance, epsilon))]


@operator("com.microsoft.SkipLayerNormalization", outline=_skip_outline)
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
    return [
        layer_normalized(op, total, gamma, beta, -1, epsilon),
        *_statistics(op, total, epsilon, centres=True),
        total,
    ]


@operator("com.microsoft.SkipSimplifiedLayerNormalization", outline=_skip_outline)
def skip_rms_normalization(
    op: Builder, x: Slot, skip: Slot, gamma: Slot, bias: Slot | None = None, *, epsilon: float = 1e-12
) -> list[Slot | None]:
    total = op.plus(op.plus(x, bias) if bias else x, skip)
    return [
        rms_normalization(op, total, gamma, epsilon=epsilon),
        *_statistics(op, total, epsilon, centres=False),
        total,
    ]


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
