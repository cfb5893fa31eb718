"""TFLite's tensors as TensorInfos and arrays."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.errors import InvalidArgumentError, ParseError, UnsupportedError
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tflite.schema import BLOCKWISE, TYPES
from armnn_py.graph import Array, Quantization, Shape, TensorInfo
from armnn_py.limits import limits

# Constants of these types are widened as they are read.
_WIDENED = {"int4": "int8", "uint4": "uint8", "int2": "int8", "bfloat16": "float32"}
_PACKED_BITS = {"int4": 4, "uint4": 4, "int2": 2}
_NOT_IN_NUMPY = ("string", "resource", "variant", "float8_e4m3fn", "float8_e5m2")
_DTYPES = {code: np.dtype(_WIDENED.get(name, name)) for code, name in enumerate(TYPES) if name not in _NOT_IN_NUMPY}


def type_name(tensor: Fields) -> str:
    return TYPES[tensor["type"]] if 0 <= tensor["type"] < len(TYPES) else f"type {tensor['type']}"


def numpy_type(tensor: Fields) -> type[np.generic]:
    """The type of the tensor's elements as we hold them; `object_` if numpy has none."""
    return _DTYPES[tensor["type"]].type if tensor["type"] in _DTYPES else np.object_


def is_blockwise(tensor: Fields) -> bool:
    return tensor["quantization"] is not None and tensor["quantization"]["details"][0] == BLOCKWISE


def declared_shape(tensor: Fields) -> Shape:
    """The shape with its open dimensions; `tensor["shape"]` has default sizes in their place."""
    signature = tensor["shape_signature"]
    return tuple((signature if signature.size == tensor["shape"].size else tensor["shape"]).tolist())


def tensor_info(tensor: Fields, shape: Sequence[int] | None, *, is_constant: bool = False) -> TensorInfo:
    dtype = _DTYPES.get(tensor["type"])
    if dtype is None or (not is_constant and TYPES[tensor["type"]] in _WIDENED):
        raise UnsupportedError(f"{type_name(tensor)} tensors")
    if shape is not None:
        limits.check_tensor(shape, dtype.itemsize, f"tensor {tensor['name']!r}")
    try:
        return TensorInfo(shape, dtype, _quantization(tensor) if dtype.kind in "iu" else None)
    except InvalidArgumentError as error:
        raise ParseError(f"tensor {tensor['name']!r}: {' '.join(str(error).split())}") from None


def _quantization(tensor: Fields) -> Quantization | None:
    if (table := tensor["quantization"]) is None:
        return None
    if table["details"][0]:
        raise UnsupportedError(
            "block-wise quantisation of a computed tensor" if is_blockwise(tensor) else "custom quantisation"
        )
    scales, zero_points = table["scale"], table["zero_point"]
    if scales.size == 0 or (scales.size == 1 and scales[0] == 0):
        return None
    if scales.size > 1 and not scales.all():  # converters give a dead channel the scale 0
        scales = np.where(scales == 0, np.finfo(np.float32).tiny, scales)
    # Old converters gave a bias the axis of its weights.
    axis = 0 if tensor["shape"].size == 1 else table["axis"]
    return Quantization(scales, zero_points if zero_points.size else 0, axis)


def constant_value(tensor: Fields, info: TensorInfo, stored: Array) -> Array:
    """The array that a buffer's bytes stand for: a view of them, unless they are packed or sparse."""
    if not info.is_static:
        raise ParseError(f"the constant {tensor['name']!r} has the open shape {info.shape}")
    sparsity = tensor["sparsity"]
    positions = None if sparsity is None else _sparse_positions(sparsity, info.dims, stored.size * 4)
    count, name = info.size if positions is None else positions.size, type_name(tensor)
    bits = _PACKED_BITS.get(name, 16 if name == "bfloat16" else 8 * info.dtype.itemsize)
    if stored.size < (size := (count * bits + 7) // 8):
        raise ParseError(f"the constant {tensor['name']!r} needs {size:,} bytes, but its buffer has {stored.size:,}")
    stored = stored[:size]
    if name in _PACKED_BITS:  # the lowest bits come first
        at_top = stored[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
        values = at_top.view(info.dtype).reshape(-1)[:count] >> (8 - bits)
    elif name == "bfloat16":
        values = (stored.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = stored != 0 if name == "bool" else stored.view(info.dtype)
    if positions is not None:
        dense = np.zeros(info.size, info.dtype)
        dense[positions] = values
        values = dense
    return np.asarray(values if values.flags.aligned else values.copy()).reshape(info.dims)


def _sparse_positions(sparsity: Fields, shape: Shape, most: int) -> Array:
    """Where each stored value of a block-sparse tensor lies in the dense one.

    The values are the leaves of a tree with one level, dense or compressed, for each axis of the grid
    of blocks and then for each axis of a block.
    """
    levels, rank = sparsity["dimensions"], len(shape)
    order, blocked_axes = sparsity["traversal_order"].tolist(), sparsity["block_map"].tolist()
    _require_sparse(sorted(order) == list(range(len(levels))) and len(levels) == rank + len(blocked_axes))
    sizes, strides = list(shape), [math.prod(shape[axis + 1 :]) for axis in range(rank)]
    _require_sparse(len(blocked_axes) <= rank)
    for block, axis in enumerate(blocked_axes):
        size = levels[order.index(rank + block)]["dense_size"]
        _require_sparse(0 <= axis < rank and size > 0 and sizes[axis] % size == 0)
        sizes.append(size)
        strides.append(strides[axis])
        sizes[axis] //= size
        strides[axis] *= size
    positions = np.zeros(1, np.int64)
    for level, axis in zip(levels, order, strict=True):
        if not level["is_sparse"]:
            _require_sparse(level["dense_size"] == sizes[axis] and positions.size * sizes[axis] <= max(most, 1 << 22))
            positions = (positions[:, None] + np.arange(sizes[axis]) * strides[axis]).reshape(-1)
            continue
        _require_sparse(level["segments"][1] and level["indices"][1])
        segments, indices = (level[key][1]["values"].astype(np.int64) for key in ("segments", "indices"))
        counts = np.diff(segments)
        _require_sparse(segments.size == positions.size + 1 and segments[0] == 0 and segments[-1] == indices.size)
        _require_sparse((counts >= 0).all() and ((indices >= 0) & (indices < sizes[axis])).all())
        positions = np.repeat(positions, counts.astype(np.intp)) + indices * strides[axis]
    return positions


def _require_sparse(condition: object) -> None:
    if not condition:
        raise ParseError("the index of a sparse tensor is damaged")
