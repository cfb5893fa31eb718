"""Maximum, Minimum and ReLUs as a single bounded ReLU, or as nothing."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.graph import AnyLayer, Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, is_ranked
from armnn_py.layers.elementwise import (
    ActivationDescriptor,
    ActivationFunction,
    ArithmeticBase,
    BinaryOperation,
    clamp_bounds,
)
from armnn_py.optimizer.passes.matching import (
    either_order,
    is_float,
    is_per_axis,
    keeps_type,
    rebuild,
    rule,
    scalar,
    source,
)


def _as_clamp(layer: AnyLayer) -> tuple[OutputSlot, float, float] | None:
    """The tensor that the layer clamps, and the bounds, if it does nothing else."""
    descriptor = layer.descriptor
    if bounds := clamp_bounds(descriptor):
        return (source(layer), *bounds) if _is_real_and_like_output(source(layer), layer) else None
    if not isinstance(descriptor, ArithmeticBase):
        return None
    if descriptor.operation not in (BinaryOperation.MAXIMUM, BinaryOperation.MINIMUM):
        return None
    for x, operand in either_order(layer.inputs):
        bound = scalar(operand)
        if bound is not None and not math.isnan(bound) and _is_real_and_like_output(x, layer):
            return (x, bound, math.inf) if descriptor.operation is BinaryOperation.MAXIMUM else (x, -math.inf, bound)
    return None


def _is_real_and_like_output(x: OutputSlot, layer: AnyLayer) -> bool:
    """A descriptor's bounds are float32, which is too coarse for plain integers and for float64."""
    is_real = x.info.dtype.itemsize <= 4 if is_float(x) else x.info.dtype.itemsize <= 2 and x.info.quantization
    return bool(is_real) and not is_per_axis(x) and x.info == layer.output.info


def _clamp(low: float, high: float) -> ActivationDescriptor:
    if (low, high) == (0, math.inf):
        return ActivationDescriptor(ActivationFunction.RELU)
    return ActivationDescriptor(ActivationFunction.BOUNDED_RELU, high, low)


@rule(ArithmeticBase)
def min_max_as_relu(network: Network, layer: Layer[ArithmeticBase]) -> Replacement:
    found = _as_clamp(layer)
    return rebuild(network, layer, _clamp(*found[1:]), found[0]) if found else None


@rule(ActivationDescriptor)
def merge_clamps(network: Network, layer: Layer[ActivationDescriptor]) -> Replacement:
    between = source(layer)
    outer = len(between.consumers) == 1 and _as_clamp(layer)
    inner = outer and is_ranked(between.layer) and _as_clamp(between.layer)
    if not outer or not inner:
        return None
    low, high = max(inner[1], outer[1]), min(inner[2], outer[2])
    return rebuild(network, layer, _clamp(low, high), inner[0]) if low <= high else None


@rule(ActivationDescriptor)
def remove_idle_clamp(network: Network, layer: Layer[ActivationDescriptor]) -> Replacement:
    """Removes a clamp at whose bounds a quantised tensor saturates anyway."""
    x, bounds = source(layer), clamp_bounds(layer.descriptor)
    if bounds is None or not keeps_type(layer) or is_per_axis(x):
        return None
    if x.info.quantization is None:
        return x if bounds == (-math.inf, math.inf) else None
    limits = np.iinfo(x.info.dtype)
    return x if x.info.quantize(bounds).tolist() == [limits.min, limits.max] else None


RULES = (min_max_as_relu, merge_clamps, remove_idle_clamp)
