"""Operators that reshape, slice, join, pad or resize."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.formats.waiting import NotKnownYet
from armnn_py.graph import OPEN, OutputSlot, Shape
from armnn_py.layers.blocks import (
    BatchToSpaceNdDescriptor,
    DepthToSpaceDescriptor,
    SpaceToBatchNdDescriptor,
    SpaceToDepthDescriptor,
)
from armnn_py.layers.movement import (
    ConcatDescriptor,
    PadDescriptor,
    PaddingMode,
    RankDescriptor,
    ReshapeDescriptor,
    ShapeDescriptor,
    StackDescriptor,
    TransposeDescriptor,
)
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod
from armnn_py.layers.shapes import can_reshape_to, normalize_axis, require, with_size
from armnn_py.layers.slicing import SliceDescriptor, SplitterDescriptor, StridedSliceDescriptor
from armnn_py.layers.window import DataLayout


def _reshape_to(shape: Sequence[int]) -> ReshapeDescriptor:
    """A Reshape to a shape that was derived from an input's, if its open dimensions allow that yet."""
    if not can_reshape_to(shape):
        raise NotKnownYet(sizes=True)
    return ReshapeDescriptor(tuple(shape))


def _pairs(values: Sequence[int]) -> tuple[tuple[int, int], ...]:
    require(len(values) % 2 == 0, f"{values} are not (before, after) pairs")
    return tuple(zip(values[::2], values[1::2], strict=True))


@translates("RESHAPE", 1, "Reshape", shape_operands=(1,))
def _reshape(node: Node) -> OutputSlot:
    operand = node.optional(1)
    if operand is not None and operand.info.rank == 1 and operand.info.dtype.kind == "i":
        return node.emit(ReshapeDescriptor(node.integers(1)), node[0])
    shape = node.options["new_shape"].tolist()
    return node.emit(ReshapeDescriptor(() if shape == [0] else shape), node[0])  # old files spell a scalar [0]


@translates("SQUEEZE", 2, "Squeeze")
def _squeeze(node: Node) -> OutputSlot:
    shape = node[0].shape
    axes = {normalize_axis(axis, len(shape)) for axis in node.options["squeeze_dims"].tolist()}
    axes = axes or {axis for axis, size in enumerate(node.static_shape(0)) if size == 1}
    if any(shape[axis] == OPEN for axis in axes):
        raise NotKnownYet(sizes=True)
    require(all(shape[axis] == 1 for axis in axes), f"axes {sorted(axes)} of shape {shape} are not all of size 1")
    return node.emit(_reshape_to([size for axis, size in enumerate(shape) if axis not in axes]), node[0])


@translates("EXPAND_DIMS", shape_operands=(1,))
def _expand_dims(node: Node) -> OutputSlot:
    shape = node[0].shape
    axis = normalize_axis(node.integer(1), len(shape) + 1)
    return node.emit(_reshape_to((*shape[:axis], 1, *shape[axis:])), node[0])


@translates("TRANSPOSE", 9, shape_operands=(1,))
def _transpose(node: Node) -> OutputSlot:
    axes = tuple(normalize_axis(axis, node[0].info.rank) for axis in node.integers(1))
    return node.emit(TransposeDescriptor(axes), node[0])


@translates("SHAPE", 1, "Shape")
def _shape(node: Node) -> OutputSlot:
    require(node.output.dtype in ("int32", "int64"), f"a shape cannot be {node.output.dtype}")
    return node.convert(ShapeDescriptor(), node[0])


@translates("RANK")
def _rank(node: Node) -> OutputSlot:
    return node.emit(RankDescriptor(), node[0])


@translates("PACK", 5, "Pack")
def _pack(node: Node) -> OutputSlot:
    return node.emit(StackDescriptor(normalize_axis(node.options["axis"], node[0].info.rank + 1)), *node.all_inputs())


@translates("CONCATENATION", 7, "Concatenation")
def _concatenate(node: Node) -> OutputSlot:
    inputs = node.all_inputs()
    if node[0].info.rank == 0:
        inputs = [node.step(ReshapeDescriptor((1,)), slot) for slot in inputs]
    return node.emit(ConcatDescriptor(normalize_axis(node.options["axis"], inputs[0].info.rank)), *inputs)


@translates("PADV2", 6, shape_operands=(1, 2), copies=(0,))
@translates("PAD", 6, shape_operands=(1, 2), copies=(0,))
def _pad(node: Node) -> OutputSlot:
    quantization = node.output.quantization
    value = node.scalar(2) if node.optional(2) else quantization.zero_point if quantization else 0
    return node.emit(PadDescriptor(_pairs(node.integers(1)), value), node[0])


@translates("MIRROR_PAD", 3, "MirrorPad", shape_operands=(1,))
def _mirror_pad(node: Node) -> OutputSlot:
    if (mode := {0: PaddingMode.REFLECT, 1: PaddingMode.SYMMETRIC}.get(node.options["mode"])) is None:
        raise UnsupportedError(f"mode {node.options['mode']}")
    return node.emit(PadDescriptor(_pairs(node.integers(1)), padding_mode=mode), node[0])


@translates("SLICE", 8, shape_operands=(1, 2))
def _slice(node: Node) -> OutputSlot:
    return node.emit(SliceDescriptor(node.integers(1), node.integers(2)), node[0])


@translates("STRIDED_SLICE", 8, "StridedSlice", shape_operands=(1, 2, 3))
def _strided_slice(node: Node) -> OutputSlot:
    begin = node.integers(1)
    end, stride = node.integers(2, len(begin)), node.integers(3, len(begin))
    if node.options["offset"]:
        end = tuple(start + length for start, length in zip(begin, end, strict=True))
    masks = {name: mask for name, mask in node.options.items() if name.endswith("_mask")}
    return node.emit(StridedSliceDescriptor(begin, end, stride, **masks), node[0])


def _axis_and_length(source: OutputSlot, axis: int) -> tuple[int, int]:
    axis = normalize_axis(axis, source.info.rank)
    if source.shape[axis] == OPEN:
        raise NotKnownYet(sizes=True)
    return axis, source.shape[axis]


@translates("SPLIT", 5, "Split", shape_operands=(0,), copies=(1,))
def _split(node: Node) -> Sequence[OutputSlot]:
    (axis, length), count = _axis_and_length(node[1], node.integer(0)), len(node.outputs)
    require(length % count == 0, f"an axis of {length} does not split into {count} equal parts")
    return node.emit_all(SplitterDescriptor.along(axis, [length // count] * count, node[1].info.rank), node[1])


@translates("SPLIT_V", 3, "SplitV", shape_operands=(1, 2), copies=(0,))
def _split_unevenly(node: Node) -> Sequence[OutputSlot]:
    (axis, length), sizes = _axis_and_length(node[0], node.integer(2)), node.integers(1, len(node.outputs))
    if -1 in sizes:
        sizes = with_size(sizes, sizes.index(-1), length - sum(sizes) - 1)
    require(
        sum(sizes) == length and all(size >= 0 for size in sizes), f"an axis of {length} does not split into {sizes}"
    )
    return node.emit_all(SplitterDescriptor.along(axis, sizes, node[0].info.rank), node[0])


@translates("UNPACK", 6, "Unpack")
def _unpack(node: Node) -> Sequence[OutputSlot]:
    (axis, length), shape = _axis_and_length(node[0], node.options["axis"]), node[0].shape
    require(length == len(node.outputs), f"an axis of {length} does not give {len(node.outputs)} outputs")
    reshape = _reshape_to(shape[:axis] + shape[axis + 1 :])
    parts = node.emit_all(SplitterDescriptor.along(axis, [1] * length, len(shape)), node[0])
    return [node.step(reshape, part) for part in parts]


@translates("SPACE_TO_DEPTH", 2, "SpaceToDepth", copies=(0,))
def _space_to_depth(node: Node) -> OutputSlot:
    return node.emit(SpaceToDepthDescriptor(node.options["block_size"], DataLayout.NHWC), node[0])


@translates("DEPTH_TO_SPACE", 2, "DepthToSpace", copies=(0,))
def _depth_to_space(node: Node) -> OutputSlot:
    return node.emit(DepthToSpaceDescriptor(node.options["block_size"], DataLayout.NHWC), node[0])


@translates("SPACE_TO_BATCH_ND", 4, shape_operands=(1, 2))
def _space_to_batch(node: Node) -> OutputSlot:
    return node.emit(SpaceToBatchNdDescriptor(node.integers(1), _pairs(node.integers(2)), DataLayout.NHWC), node[0])


@translates("BATCH_TO_SPACE_ND", 4, shape_operands=(1, 2))
def _batch_to_space(node: Node) -> OutputSlot:
    return node.emit(BatchToSpaceNdDescriptor(node.integers(1), _pairs(node.integers(2)), DataLayout.NHWC), node[0])


def _resize(method: ResizeMethod, node: Node) -> OutputSlot:
    size: Shape = node.integers(1, 2)
    align_corners, half_pixel_centers = node.options["align_corners"], node.options["half_pixel_centers"]
    if align_corners and half_pixel_centers:
        raise UnsupportedError("align_corners with half_pixel_centers")
    descriptor = ResizeDescriptor(size[1], size[0], method, DataLayout.NHWC, align_corners, half_pixel_centers)
    return node.emit(descriptor, node[0])


translates("RESIZE_BILINEAR", 4, "ResizeBilinear", (1,), copies=(0,))(partial(_resize, ResizeMethod.BILINEAR))
translates("RESIZE_NEAREST_NEIGHBOR", 4, "ResizeNearestNeighbor", (1,), copies=(0,))(
    partial(_resize, ResizeMethod.NEAREST_NEIGHBOR)
)
