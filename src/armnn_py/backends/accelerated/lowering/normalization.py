"""Softmax and the normalisations, which work along rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.elementwise.converting import unless_reals
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.reduction.lanes import lane_step, suits_lanes
from armnn_py.backends.accelerated.reduction.rows import ROW_BLOCK, as_rows, row_step, with_last
from armnn_py.graph import AnyLayer, Array, Layer, OutputSlot
from armnn_py.layers.normalization import (
    InstanceNormalizationDescriptor,
    L2NormalizationDescriptor,
    LayerNormalizationDescriptor,
    LogSoftmaxDescriptor,
    NormalizationAlgorithmChannel,
    NormalizationAlgorithmMethod,
    NormalizationDescriptor,
    RmsNormalizationDescriptor,
    SoftmaxBase,
)

_LARGEST_RADIUS = shared_constant("LARGEST_RADIUS")


def _along(planner: Planner, layer: AnyLayer, axes: Sequence[int], kernel: str, cycles: float, **values: Any) -> None:
    source, slot = layer.inputs[0], layer.output
    matrix = as_rows(planner, planner.tensor(source), axes)
    output = output_in_order(planner, slot, with_last(axes, slot.info.rank))
    row_step(planner, kernel, cycles, matrix, source.info, output, slot.info, **values)


def _softmax_refusal(layer: Layer[SoftmaxBase]) -> str | None:
    return unless_reals(layer) if 0 < layer.descriptor.beta < 1e30 else "its beta is not a positive, moderate number"


@lowers(SoftmaxBase, refusal=_softmax_refusal)
def softmax(planner: Planner, layer: Layer[SoftmaxBase]) -> None:
    descriptor, source = layer.descriptor, layer.inputs[0].info
    axis = descriptor.axis % source.rank
    precision = "q8" if source.quantization or layer.output.info.quantization else "f32"
    values = {"beta": descriptor.beta, "is_log": isinstance(descriptor, LogSoftmaxDescriptor)}
    if suits_lanes(source.dims, axis):
        lane_step(planner, f"softmax_lanes_{precision}", 12, layer, axis, **values)
    else:
        _along(planner, layer, [axis], f"softmax_{precision}", 8, **values)


def _padded_reals(constant: OutputSlot) -> Array:
    return derived(
        constant,
        ("row of reals", constant.info),
        lambda: np.append(constant.info.dequantize(constant.read()), np.zeros(ROW_BLOCK, np.float32)),
    )


def _parameters(layer: Layer[LayerNormalizationDescriptor]) -> dict[str, Any]:
    return {
        "gammas": _padded_reals(layer.inputs[1]),
        "betas": _padded_reals(layer.inputs[2]),
        "eps": layer.descriptor.eps,
    }


def _layer_normalization_refusal(layer: AnyLayer) -> str | None:
    if not all(slot.is_constant for slot in layer.inputs[1:]):
        return "its gamma or beta is not constant"
    return unless_reals(layer)


@lowers(LayerNormalizationDescriptor, refusal=_layer_normalization_refusal)
def layer_normalization(planner: Planner, layer: Layer[LayerNormalizationDescriptor]) -> None:
    _along(planner, layer, [layer.output.info.rank - 1], "standardize_any", 4, **_parameters(layer))


def standardize_sum(planner: Planner, layer: Layer[LayerNormalizationDescriptor], a: OutputSlot, b: OutputSlot) -> None:
    """Lowers a layer normalisation whose input is the sum of two tensors like it."""
    first, second = (as_rows(planner, planner.dense(slot), [slot.info.rank - 1]) for slot in (a, b))
    output = planner.output(layer.output, dense=True)
    row_step(planner, "standardize_any", 5, first, a.info, output, layer.output.info, second, **_parameters(layer))


@lowers(RmsNormalizationDescriptor, refusal=_layer_normalization_refusal)
def rms_normalization(planner: Planner, layer: Layer[RmsNormalizationDescriptor]) -> None:
    gammas = _padded_reals(layer.inputs[1]) if layer.descriptor.gamma_enabled else None
    _along(
        planner, layer, [layer.output.info.rank - 1], "rms_normalize_any", 3, gammas=gammas, eps=layer.descriptor.eps
    )


@lowers(InstanceNormalizationDescriptor, refusal=unless_reals)
def instance_normalization(planner: Planner, layer: Layer[InstanceNormalizationDescriptor]) -> None:
    descriptor, rank = layer.descriptor, layer.output.info.rank
    axes = range(1, rank - 1) if descriptor.data_layout.channels_last else range(2, rank)
    _along(planner, layer, axes, "standardize_any", 4, gamma=descriptor.gamma, beta=descriptor.beta, eps=descriptor.eps)


@lowers(L2NormalizationDescriptor, refusal=unless_reals)
def l2_normalization(planner: Planner, layer: Layer[L2NormalizationDescriptor]) -> None:
    layout = layer.descriptor.data_layout
    axis = layer.output.info.rank + (-1 if layout.channels_last else 1 - len(layout))
    _along(planner, layer, [axis] if axis >= 0 else [], "l2_normalize_any", 3, eps=layer.descriptor.eps)


def _local_response_refusal(layer: Layer[NormalizationDescriptor]) -> str | None:
    descriptor = layer.descriptor
    kind = descriptor.norm_channel_type, descriptor.norm_method_type
    if kind != (NormalizationAlgorithmChannel.ACROSS, NormalizationAlgorithmMethod.LOCAL_BRIGHTNESS):
        return "there is a kernel only for LOCAL_BRIGHTNESS across channels"
    if descriptor.norm_size // 2 > _LARGEST_RADIUS or float(descriptor.beta).is_integer():
        return "its window is very wide or its beta is a whole number"
    return unless_reals(layer)


@lowers(NormalizationDescriptor, refusal=_local_response_refusal)
def local_response_normalization(planner: Planner, layer: Layer[NormalizationDescriptor]) -> None:
    descriptor = layer.descriptor
    axis = layer.output.info.rank - 1 if descriptor.data_layout.channels_last else 1
    values = {"k": descriptor.k, "alpha": descriptor.alpha, "beta": descriptor.beta}
    _along(planner, layer, [axis], "local_response_any", 30, radius=descriptor.norm_size // 2, **values)
