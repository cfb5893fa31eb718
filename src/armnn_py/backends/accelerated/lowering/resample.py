"""Weighted means along an axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.storage import precision_of
from armnn_py.graph import Array, Layer
from armnn_py.integers import ceil_div, round_up
from armnn_py.layers.resample import ResampleDescriptor
from armnn_py.sizes import smaller

_BLOCK_FLOATS = 32  # of short lines side by side, or four vectors if that is more
_BAND_LINES = 16  # that are transposed together, into whole lines of the cache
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


def _axis(layer: Layer[ResampleDescriptor]) -> int:
    return layer.descriptor.axis % layer.output.info.rank


def _block(planner: Planner, layer: Layer[ResampleDescriptor]) -> int:
    """How many lines to transpose at a time, or 0 if vectors fit across the axes after the layer's."""
    shape, axis, lanes = layer.output.shape, _axis(layer), planner.target.vector_bytes // 4
    lines, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    if inner >= lanes or lines < _FEWEST_LINES:
        return 0
    return smaller(round_up(ceil_div(max(_BLOCK_FLOATS, 4 * lanes), inner), _BAND_LINES), lines)


def _axis_arguments(layer: Layer[ResampleDescriptor]) -> dict[str, Any]:
    source, indices, weights = layer.inputs
    return {
        "indices": derived(indices, "int32 table", lambda: np.asarray(indices.read(), np.int32, order="C")),
        "weights": derived(weights, "shares", lambda: _shares(weights.read())),
        "lengths": source.shape[_axis(layer)],
        "outputs": indices.shape[0],
        "taps": indices.shape[1],
    }


@lowers(ResampleDescriptor, refusal=_refusal)
def resample(planner: Planner, layer: Layer[ResampleDescriptor]) -> None:
    """An image's height and then its width are one step, so that the tensor between them stays in cache."""
    source, chain = planner.dense(layer.inputs[0]), [layer]
    after = planner.agenda.follower(layer.output, ResampleDescriptor)
    if after and _axis(after) == _axis(layer) + 1 and _block(planner, after):
        planner.agenda.absorb(after)
        chain.insert(0, after)
    last, axes = chain[0], [_axis_arguments(each) for each in chain]
    shape, axis, block = last.output.shape, _axis(last), _block(planner, last)
    lines, length, inner = math.prod(shape[:axis]), axes[0]["lengths"], math.prod(shape[axis + 1 :])
    terms = sum(each.output.info.size * each.inputs[1].shape[1] for each in chain)
    tables: dict[str, Any] = {name: [each[name] for each in axes] for name in axes[0]}
    band = smaller(_BAND_LINES, block)
    planner.step(
        f"resample_{precision_of(layer.output.info)}",
        ceil_div(lines, block) if block else lines * shape[axis],
        (terms + 2 * source.size) * 4 / planner.target.vector_bytes,
        scratch=(block * (length + shape[axis]) + band * length * (len(chain) - 1)) * inner * source.dtype.itemsize,
        input=source,
        output=planner.output(last.output, dense=True),
        lines=lines,
        inner=inner,
        block=block,
        band=band,
        **tables,
    )
