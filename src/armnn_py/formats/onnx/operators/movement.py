"""Operators that reshape, cut, join and repeat."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Final, Literal, TypeAlias

import numpy as np

from armnn_py.errors import LayerValidationError, UnsupportedError
from armnn_py.formats.onnx.builder import Builder, Floats, Ints, Slot
from armnn_py.formats.onnx.registry import operator, same_rank, same_type
from armnn_py.formats.waiting import NotKnownYet
from armnn_py.graph import OPEN, Array, Shape, TensorInfo
from armnn_py.integers import ceil_div
from armnn_py.layers.blocks import DepthToSpaceDescriptor, SpaceToDepthDescriptor
from armnn_py.layers.counting import add_integers, is_settled
from armnn_py.layers.movement import PadDescriptor, PaddingMode, ShapeDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.replication import BroadcastToDescriptor, TileDescriptor
from armnn_py.layers.shape_values import Element, SizeOf, elements, is_known
from armnn_py.layers.shapes import broadcast, normalize_axis, product, quotient, require
from armnn_py.layers.slicing import SplitterDescriptor
from armnn_py.layers.window import DataLayout
from armnn_py.limits import limits
from armnn_py.sizes import larger, provably_equal

BlockOrder: TypeAlias = Literal["DCR", "CRD"]
PadMode: TypeAlias = Literal["constant", "reflect", "edge", "wrap"]

_BEYOND_ANY_AXIS: Final = 2**31 - 1


def stated_shape(slot: Slot | None) -> Shape | None:
    """What is known of a shape that arrives as a tensor."""
    found = elements(slot) if slot else None
    return None if found is None else tuple(max(each, OPEN) if is_known(each) else OPEN for each in found)


def _opened(op: Builder, axes: Sequence[Element] | None) -> Sequence[TensorInfo]:
    """The first input's type and shape, but for the axes that the operator changes."""
    shape = op.first.info.shape
    if shape is None or axes is None or not all(isinstance(axis, int) for axis in axes):
        return same_rank(op)
    kept = [OPEN if axis in axes or axis - len(shape) in axes else size for axis, size in enumerate(shape)]
    return [op.first.info.with_shape(kept)] * len(op.wanted)


@operator("Constant")
def constant(
    op: Builder,
    *,
    value: Array | None = None,
    sparse_value: Array | None = None,
    value_float: float | None = None,
    value_floats: Floats | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
) -> Slot:
    forms = (
        (value, None),
        (sparse_value, None),
        (value_float, "f4"),
        (value_floats, "f4"),
        (value_int, "i8"),
        (value_ints, "i8"),
    )
    given = [op.constant(data, dtype) for data, dtype in forms if data is not None]
    require(len(given) == 1, f"it needs one value, not {len(given)}")
    return given[0]


@operator("Shape", outline=lambda op: [TensorInfo([OPEN], np.int64)], keeps_quantization=True)
def shape_of(op: Builder, x: Slot, *, start: int = 0, end: int | None = None) -> Slot:
    sizes = op.shape(x)[start:end]
    if OPEN not in sizes:
        return add_integers(op.network, sizes, TensorInfo([len(sizes)], np.int64), op.name)
    return op.part(op.add(ShapeDescriptor(), x, output=TensorInfo(None, np.int64)), 0, start, end)


@operator("Size", outline=lambda op: [TensorInfo((), np.int64)], keeps_quantization=True)
def size_of(op: Builder, x: Slot) -> Slot:
    if x.info.is_static:
        return add_integers(op.network, [x.info.size], TensorInfo((), np.int64), op.name)
    return op.reduce(ReduceOperation.PROD, shape_of(op, x), [0], keep_dims=False)


# Reshaping


def _reshaped(op: Builder, target: Sequence[Element]) -> list[int]:
    """The sizes of a Reshape's result, as far as they are known."""
    x, copies_zero = op.first, not op.attributes.get("allowzero")
    limits.check_rank(len(target))
    require(target.count(-1) <= 1, "more than one size is -1")
    require(all(each >= -1 for each in target if is_known(each)), "a size is negative")
    copied = [axis for axis, each in enumerate(target) if each == SizeOf(x, axis) or (each == 0 and copies_zero)]
    sizes = [each if is_known(each) and axis not in copied else OPEN for axis, each in enumerate(target)]
    if x.info.shape is None:
        return sizes
    require(max(copied, default=-1) < len(x.shape), f"a size of 0 has no axis of {x.info} to copy")
    if -1 in target:
        rest = product([size for axis, size in enumerate(x.shape) if axis not in copied])
        stated = product([size for axis, size in enumerate(sizes) if axis not in copied and target[axis] != -1])
        if rest != OPEN and stated > 0:
            sizes[target.index(-1)] = quotient(rest, stated, "the number of elements")
    return [x.shape[axis] if axis in copied else size for axis, size in enumerate(sizes)]


def _reshape_outline(op: Builder) -> Sequence[TensorInfo]:
    target = elements(shape) if (shape := op.input(1)) else None
    return same_type(op) if target is None else [op.first.info.with_shape(_reshaped(op, target))]


@operator("Reshape", since=5, outline=_reshape_outline, keeps_quantization=True)
def reshape(op: Builder, x: Slot, shape: Slot, *, allowzero: bool = False) -> Slot:
    target = elements(shape)
    if target is None:
        if shape.info.is_static:
            limits.check_rank(shape.info.size)
            raise LayerValidationError(f"{shape.info} cannot hold a shape")
        raise NotKnownYet(shape)
    is_own = [is_known(each) or each == SizeOf(x, axis) for axis, each in enumerate(target)]
    sizes = _reshaped(op, target)
    if all(is_own):
        if not allowzero and not is_settled(shape):
            # With zeros for the sizes that are copied, a postponed Reshape needs no shape arithmetic.
            op.inputs[1] = add_integers(
                op.network, [each if is_known(each) else 0 for each in target], shape.info, op.name
            )
        elif not is_settled(shape) and sizes.count(OPEN) > 1:
            raise NotKnownYet(shape, sizes=True)
        return op.reshape(x, sizes)
    # A single size that is taken from another tensor can only be what is left over.
    if sizes.count(OPEN) == 1 and 0 not in sizes and None not in target:
        return op.reshape(x, sizes)
    raise NotKnownYet(shape)


def _flatten_outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info.with_shape((OPEN, OPEN))]


@operator("Flatten", outline=_flatten_outline, keeps_quantization=True)
def flatten(op: Builder, x: Slot, *, axis: int = 1) -> Slot:
    shape = op.shape(x)
    require(-len(shape) <= axis <= len(shape), f"axis {axis} is out of range for rank {len(shape)}")
    return op.reshape(x, (product(shape[:axis]), product(shape[axis:])))


def _squeeze_outline(op: Builder) -> Sequence[TensorInfo]:
    shape, axes = op.first.info.shape, elements(slot) if (slot := op.input(1)) else op.attributes.get("axes")
    if shape is None or not axes:
        return same_type(op)
    if not all(isinstance(axis, int) for axis in axes):
        return [op.first.info.with_shape([OPEN] * (len(shape) - len(axes)))]
    kept = [size for axis, size in enumerate(shape) if axis not in axes and axis - len(shape) not in axes]
    return [op.first.info.with_shape(kept)]


@operator("Squeeze", outline=_squeeze_outline, keeps_quantization=True)
def squeeze(op: Builder, x: Slot, axes: Ints = ()) -> Slot:
    return op.squeeze(x, axes or [axis for axis, size in enumerate(op.sizes(x)) if size == 1])


@operator("Unsqueeze", keeps_quantization=True)
def unsqueeze(op: Builder, x: Slot, axes: Ints) -> Slot:
    return op.unsqueeze(x, axes)


def _transpose_outline(op: Builder) -> Sequence[TensorInfo]:
    return [op.first.info.with_shape([OPEN] * len(op.attributes.get("perm", ())) or None)]


@operator("Transpose", outline=_transpose_outline, keeps_quantization=True)
def transpose(op: Builder, x: Slot, *, perm: Ints = ()) -> Slot:
    reversed_axes = range(op.rank(x))[::-1]
    return op.transpose(x, perm or reversed_axes)


def _swap_channel_factors(op: Builder, x: Slot, outer: int, inner: int) -> Slot:
    batch, channels, *image = op.sizes(x)
    return op.reshape(op.move_axis(op.reshape(x, (batch, outer, inner, *image)), 1, 2), (batch, channels, *image))


def _blocks_outline(op: Builder) -> Sequence[TensorInfo]:
    if op.first.info.shape is None:
        return [op.first.info.with_shape([OPEN] * 4)]
    kind = DepthToSpaceDescriptor if op.operator == "DepthToSpace" else SpaceToDepthDescriptor
    return [
        op.first.info.with_shape(kind(op.attributes["blocksize"], DataLayout.NCHW).output_shapes([op.first.shape])[0])
    ]


@operator("DepthToSpace", outline=_blocks_outline, keeps_quantization=True)
def depth_to_space(op: Builder, x: Slot, *, blocksize: int, mode: BlockOrder = "DCR") -> Slot:
    require(blocksize > 0, "the block size must be positive")
    if mode == "CRD":
        x = _swap_channel_factors(op, x, quotient(op.size(x, 1), blocksize**2, "the channels"), blocksize**2)
    return op.add(DepthToSpaceDescriptor(blocksize, DataLayout.NCHW), x)


@operator("SpaceToDepth", outline=_blocks_outline, keeps_quantization=True)
def space_to_depth(op: Builder, x: Slot, *, blocksize: int, mode: BlockOrder = "DCR") -> Slot:
    result = op.add(SpaceToDepthDescriptor(blocksize, DataLayout.NCHW), x)
    return _swap_channel_factors(op, result, blocksize**2, op.size(x, 1)) if mode == "CRD" else result


# Cutting and joining


@operator("Concat", since=4, keeps_quantization=True)
def concat(op: Builder, first: Slot, *others: Slot, axis: int) -> Slot:
    parts = [first, *others]
    if any(part.info.quantization != first.info.quantization for part in others):
        parts = [op.labelled(part, None) for part in parts]
    # Exporters join empty tensors of any shape to others.
    return op.concat([part for part in parts if part.info.shape != (0,)] or parts[:1], axis)


@operator("Split", since=2, outline=lambda op: _opened(op, [op.attributes.get("axis", 0)]), keeps_quantization=True)
def split(op: Builder, x: Slot, split: Ints = (), *, axis: int = 0, num_outputs: int | None = None) -> list[Slot]:
    count, length = len(op.wanted), op.size(x, axis)
    require(count > 0 and num_outputs in (None, count), f"num_outputs is {num_outputs} but there are {count}")
    if not split:
        each = ceil_div(length, count)
        split = (each,) * (count - 1) + (length - each * (count - 1),)
    fits = len(split) == count and all(size >= 0 for size in split) and sum(split) == length
    require(fits, f"{count} parts of sizes {list(split)} do not make up {length}")
    return op.add_many(SplitterDescriptor.along(axis, split, op.rank(x)), x)


def _slice_outline(op: Builder) -> Sequence[TensorInfo]:
    if axes := op.input(3):
        return _opened(op, elements(axes))
    starts = elements(slot) if (slot := op.input(1)) else None
    return _opened(op, None if starts is None else range(len(starts)))


@operator("Slice", outline=_slice_outline, keeps_quantization=True)
def slice_(op: Builder, x: Slot, starts: Ints, ends: Ints, axes: Ints = (), steps: Ints = ()) -> Slot:
    axes, steps = tuple(op.axis(x, axis) for axis in axes or range(len(starts))), steps or (1,) * len(starts)
    require(len(starts) == len(ends) == len(set(axes)) == len(axes) == len(steps), "each axis needs one start and end")
    require(all(steps), "a step is zero")
    cuts = {}
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if step < 0 and start < -1:
            start = max(start, -op.size(x, axis))  # ONNX clamps to the first element, where Python gives none
        if end < _BEYOND_ANY_AXIS or (start, step) != (0, 1):
            cuts[axis] = slice(start, end, step)
    return op.slice(x, cuts)


@operator("Pad", since=2, outline=lambda op: _opened(op, _padded_axes(op)), keeps_quantization=True)
def pad_by_attributes(op: Builder, x: Slot, *, pads: Ints, mode: PadMode = "constant", value: float = 0.0) -> Slot:
    return pad(op, x, pads, np.asarray(value), mode=mode)


def _padded_axes(op: Builder) -> Sequence[Element] | None:
    if axes := op.input(3):
        return elements(axes)
    pads = elements(slot) if (slot := op.input(1)) else None
    return pads and [axis for axis in range(len(pads) // 2) if pads[axis :: len(pads) // 2] != [0, 0]]


@operator("Pad", since=11, outline=lambda op: _opened(op, _padded_axes(op)), keeps_quantization=True)
def pad(
    op: Builder,
    x: Slot,
    pads: Ints,
    constant_value: Array | None = None,
    axes: Ints = (),
    *,
    mode: PadMode = "constant",
) -> Slot:
    rank = op.rank(x)
    axes = tuple(normalize_axis(axis, rank) for axis in axes or range(rank))
    require(len(pads) == 2 * len(set(axes)) == 2 * len(axes), f"{len(axes)} axes need two pads each, not {list(pads)}")
    pairs = {axis: pads[position :: len(axes)] for position, axis in enumerate(axes)}
    value = 0 if constant_value is None or not constant_value.size else constant_value.item()
    grown = tuple(
        (larger(before, 0), larger(after, 0)) for before, after in (pairs.get(axis, (0, 0)) for axis in range(rank))
    )
    descriptor = PadDescriptor(grown, value, PaddingMode(mode))
    if x.info.dtype == np.float64 and descriptor.pad_value != value and not math.isnan(value):
        raise UnsupportedError("a constant that needs double precision")
    cuts = {axis: slice(max(-a, 0), min(b, 0) or None) for axis, (a, b) in pairs.items() if a < 0 or b < 0}
    if provably_equal(grown, ((0, 0),) * rank):
        return op.slice(x, cuts)
    return op.slice(op.add(descriptor, x), cuts) if mode == "constant" else op.add(descriptor, op.slice(x, cuts))


@operator("CenterCropPad", outline=same_rank)
def center_crop_pad(op: Builder, x: Slot, shape: Ints, *, axes: Ints = ()) -> Slot:
    axes = axes or tuple(range(op.rank(x)))
    require(len(shape) == len(axes) and all(size >= 0 for size in shape), f"{list(shape)} is no size for each axis")
    growth = [size - op.size(x, axis) for axis, size in zip(axes, shape, strict=True)]
    before = [int(total / 2) for total in growth]
    return pad(op, x, (*before, *(total - first for total, first in zip(growth, before, strict=True))), None, axes)


# Repeating


def _expand_outline(op: Builder) -> Sequence[TensorInfo]:
    own, stated = op.first.info.shape, stated_shape(op.input(1))
    return [op.first.info.with_shape(None if own is None or stated is None else broadcast((own, stated)))]


@operator("Expand", outline=_expand_outline, keeps_quantization=True)
def expand(op: Builder, x: Slot, shape: Ints) -> Slot:
    require(all(size >= 0 for size in shape), f"the shape {list(shape)} is negative")
    limits.check_tensor(shape, x.info.dtype.itemsize)
    target = broadcast((op.sizes(x), shape))
    return (
        op.reshape(x, target)
        if provably_equal(product(target), x.info.size)
        else op.add(BroadcastToDescriptor(target), x)
    )


def _tile_outline(op: Builder) -> Sequence[TensorInfo]:
    repeats = stated_shape(op.input(1))
    return _opened(op, repeats and [axis for axis, count in enumerate(repeats) if count != 1])


@operator("Tile", since=6, outline=_tile_outline, keeps_quantization=True)
def tile(op: Builder, x: Slot, repeats: Ints) -> Slot:
    return x if repeats == (1,) * op.rank(x) else op.add(TileDescriptor(repeats), x)
