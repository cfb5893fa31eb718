"""Finds the denormal constants that ARMv7's NEON would take for zeros."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.graph import AnyLayer, Array, OutputSlot

_SMALLEST_NORMAL = float(np.finfo(np.float32).tiny)
_SMALLEST_SAFE_SCALE = _SMALLEST_NORMAL * 2**25  # beside a step of this size, a denormal is lost in rounding
_FIRST_LOOK = 64  # values, which are enough to clear nearly all weights


def has_denormal_constant(layer: AnyLayer) -> bool:
    """Whether a parameter is a denormal, a constant input is made of denormals and zeros, or a scale is nearly one.

    A denormal among ordinary weights does not count: training leaves such, and they mean zero.
    """
    parameters = [value for value in vars(layer.descriptor).values() if type(value) is float]
    if any(0 < abs(value) < _SMALLEST_NORMAL for value in parameters) or any(map(_is_denormal, layer.inputs)):
        return True
    quantizations = [slot.info.quantization for slot in (*layer.inputs, *layer.outputs) if not slot.is_constant]
    return any(each.scale < _SMALLEST_SAFE_SCALE for each in quantizations if each)


def _is_denormal(slot: OutputSlot) -> bool:
    if not slot.is_constant or slot.info.dtype != np.float32:
        return False
    return derived(slot, "is denormal", lambda: _holds_only_denormals(slot.read()))


def _holds_only_denormals(values: Array) -> bool:
    return _largest_size(values.flat[:_FIRST_LOOK]) < _SMALLEST_NORMAL and 0 < _largest_size(values) < _SMALLEST_NORMAL


def _largest_size(values: Array) -> float:
    return float(max(values.max(initial=0), -values.min(initial=0)))
