"""Matrix products."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.values import precise
from armnn_py.graph import Array
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor

_LONGEST_CHAIN = 1536  # of float32 additions, whose roundings then stay below 1e-4


def accumulator_type(a: Array, b: Array, terms: int = 1) -> np.dtype[Any]:
    """The type in which so many products of these operands are summed."""
    dtype = np.promote_types(a.dtype, b.dtype)
    if dtype == np.float32 and terms > _LONGEST_CHAIN:
        return np.dtype(np.float64)
    return np.dtype(np.int64) if dtype.kind in "iu" and dtype.itemsize < 8 else dtype


def product(a: Array, b: Array) -> Array:
    """`a @ b`. Integers use the much faster float routines when those are exact."""
    dtype = working = accumulator_type(a, b)
    if (wide := accumulator_type(a, b, a.shape[-1])) != dtype:
        parts = (slice(first, first + _LONGEST_CHAIN) for first in range(0, a.shape[-1], _LONGEST_CHAIN))
        return np.asarray(sum(np.matmul(a[..., part], b[..., part, :]).astype(wide) for part in parts))
    if dtype.kind in "iu" and a.size and b.size:
        bounds = (max(int(each.max()), -int(each.min())) for each in (a, b))
        working = np.dtype(np.float64) if math.prod(bounds) * a.shape[-1] < 2**53 else dtype
    return np.asarray(np.matmul(a.astype(working, copy=False), b.astype(working, copy=False)), dtype)


def add_bias(node: Node[Any], sums: Array, bias: Array | None) -> Array:
    """Adds along the last axis. A plain integer bias of a quantised layer counts steps of input times weights."""
    if bias is None:
        return sums
    inputs, weights, bias = node.inputs[0].quantization, node.inputs[1].quantization, bias.reshape(-1)
    if inputs and weights and bias.dtype.kind in "iu":
        bias = bias * (inputs.scale * weights.scales.astype(np.float64))
    return np.asarray(sums + bias)


@implements(FullyConnectedDescriptor, reads=precise, takes_complex=True)
def fully_connected(node: Node[FullyConnectedDescriptor], x: Array, weights: Array, bias: Array | None = None) -> Array:
    weights = weights.T if node.descriptor.transpose_weight_matrix else weights
    depth, units = weights.shape
    leading = x.shape[:-1] if node.descriptor.keep_dims else (x.size // depth,)
    return add_bias(node, product(x.reshape(math.prod(leading), depth), weights), bias).reshape(*leading, units)


@implements(BatchMatMulDescriptor, reads=precise, takes_complex=True)
def batch_mat_mul(node: Node[BatchMatMulDescriptor], x: Array, y: Array) -> Array:
    descriptor = node.descriptor
    channels_last = descriptor.data_layout_x.channels_last
    result = product(
        _matrices(x, channels_last, descriptor.transpose_x, descriptor.adjoint_x),
        _matrices(y, channels_last, descriptor.transpose_y, descriptor.adjoint_y),
    )
    return np.moveaxis(result, -3, -1) if channels_last else result


def _matrices(x: Array, channels_last: bool, transpose: bool, adjoint: bool) -> Array:
    x = np.moveaxis(x, -1, -3) if channels_last else x
    return _adjugate(x) if adjoint else x.swapaxes(-1, -2) if transpose else x


def _adjugate(x: Array) -> Array:
    """The transposed cofactors. Singular matrices have them too, so this goes by the SVD, not the inverse."""
    is_finite = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    u, singular, vh = np.linalg.svd(np.where(is_finite, x, 0).astype(np.promote_types(x.dtype, np.float64)))
    others = np.where(np.eye(x.shape[-1], dtype=bool), 1, singular[..., np.newaxis, :]).prod(axis=-1)
    scaled = u * (others * np.linalg.det(u @ vh)[..., np.newaxis])[..., np.newaxis, :].conj()
    result = np.where(is_finite, (scaled @ vh).conj().swapaxes(-1, -2), np.nan)
    return np.rint(result).astype(np.int64) if x.dtype.kind in "iu" else result
