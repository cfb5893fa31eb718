"""Weighted means along an axis."""

from __future__ import annotations

import math

import numpy as np

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.graph import Array, Layer
from armnn_py.integers import ceil_div
from armnn_py.layers.resample import ResampleDescriptor
from armnn_py.sizes import smaller

_BLOCK_VECTORS = 8  # of short lines side by side
_FEWEST_LINES = 4  # that repay being transposed


def _refusal(layer: Layer[ResampleDescriptor]) -> str | None:
    source, indices, weights = layer.inputs
    if precision_of(source.info) is None or not source.info.same_type(layer.output.info):
        return f"there is no kernel from {source.info.dtype} to {layer.output.info.dtype}"
    if not (indices.is_constant and weights.is_constant):
        return "its indices or weights are not constant"
    places = indices.read()
    if not 0 <= places.min() <= places.max() < smaller(source.shape[layer.descriptor.axis], 2**31):
        return "an index is negative or out of range"
    return None


def _shares(weights: Array) -> Array:
    return np.asarray(weights / weights.sum(1, np.float64, keepdims=True), np.float32, order="C")


@lowers(ResampleDescriptor, refusal=_refusal)
def resample(plan: Planner, layer: Layer[ResampleDescriptor]) -> None:
    source, indices, weights = layer.inputs
    axis, (outputs, taps) = layer.descriptor.axis % source.info.rank, indices.shape
    lines, length, inner = math.prod(source.shape[:axis]), source.shape[axis], math.prod(source.shape[axis + 1 :])
    lanes = plan.target.vector_bytes // 4
    block = smaller(ceil_div(_BLOCK_VECTORS * lanes, inner), lines) if inner < lanes and lines >= _FEWEST_LINES else 0
    plan.step(
        f"resample_{precision_of(source.info)}",
        ceil_div(lines, block) if block else lines * outputs,
        (layer.output.info.size * taps + source.info.size * 2) / lanes,
        scratch=block * (length + outputs) * inner * source.info.dtype.itemsize,
        input=plan.dense(source),
        output=plan.output(layer.output, dense=True),
        indices=derived(indices, "int32 table", lambda: np.asarray(indices.read(), np.int32, order="C")),
        weights=derived(weights, "shares", lambda: _shares(weights.read())),
        lines=lines,
        length=length,
        outputs=outputs,
        inner=inner,
        taps=taps,
        block=block,
    )
