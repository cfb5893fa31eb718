"""Random numbers. A `seed` is refused: it asks for one generator's own sequence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.registry import operator
from armnn_py.formats.onnx.tensors import element_type
from armnn_py.graph import TensorInfo
from armnn_py.layers.noise import NoiseDescriptor
from armnn_py.layers.shapes import require


def _outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info.with_type(element_type(code)) if (code := op.attributes.get("dtype")) else op.first.info]


def _noise(op: Builder, like: TensorInfo, scale: float, shift: float, *, uniform: bool) -> Slot:
    require(like.dtype.kind == "f", f"the type must be a float, not {like.dtype}")
    wide = TensorInfo(None, np.promote_types(like.dtype, np.float32))
    values = op.scaled(op.add(NoiseDescriptor(like.dims, uniform), output=wide), scale)
    return op.cast(op.plus(values, shift) if shift else values, like.dtype)


def _uniform(op: Builder, like: TensorInfo, low: float, high: float) -> Slot:
    values = _noise(op, like, high - low, low, uniform=True)
    # Rounding must not reach `high`: models multiply by a length and take the floor for an index.
    return op.minimum(values, np.nextafter(*np.array([high, low], like.dtype))) if low < high else values


def _like(op: Builder, x: Slot) -> TensorInfo:
    return _outline(op)[0].with_shape(op.sizes(x))


@operator("RandomNormal")
def random_normal(op: Builder, *, shape: Ints, dtype: int = 1, mean: float = 0.0, scale: float = 1.0) -> Slot:
    return _noise(op, TensorInfo(shape, element_type(dtype)), scale, mean, uniform=False)


@operator("RandomNormalLike", outline=_outline)
def random_normal_like(op: Builder, x: Slot, *, dtype: int = 0, mean: float = 0.0, scale: float = 1.0) -> Slot:
    return _noise(op, _like(op, x), scale, mean, uniform=False)


@operator("RandomUniform")
def random_uniform(op: Builder, *, shape: Ints, dtype: int = 1, low: float = 0.0, high: float = 1.0) -> Slot:
    return _uniform(op, TensorInfo(shape, element_type(dtype)), low, high)


@operator("RandomUniformLike", outline=_outline)
def random_uniform_like(op: Builder, x: Slot, *, dtype: int = 0, low: float = 0.0, high: float = 1.0) -> Slot:
    return _uniform(op, _like(op, x), low, high)
