"""Layers that move blocks of pixels or channels from one axis to another."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import moved_type, normalize_axis, product, quotient, require, require_rank
from armnn_py.layers.window import DataLayout


class _Rearrangement(Descriptor):
    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [moved_type(inputs[0])]


class _DepthBlocks(_Rearrangement):
    """The deep axis is ordered (block row, block column, channel) in both layouts: ONNX's DCR."""

    block_size: int = 1
    data_layout: DataLayout = DataLayout.NHWC

    def _unpack(self, shape: Shape) -> tuple[int, Shape, int]:
        require_rank(shape, 4)
        require(self.block_size > 0, "the block size must be positive")
        return self.data_layout.unpack(shape)


class SpaceToDepthDescriptor(_DepthBlocks):
    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        batch, spatial, channels = self._unpack(inputs[0])
        spatial = tuple(quotient(size, self.block_size, "the height and width") for size in spatial)
        return [self.data_layout.pack(batch, spatial, product((channels, self.block_size**2)))]


class DepthToSpaceDescriptor(_DepthBlocks):
    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        batch, spatial, channels = self._unpack(inputs[0])
        spatial = tuple(product((size, self.block_size)) for size in spatial)
        return [self.data_layout.pack(batch, spatial, quotient(channels, self.block_size**2, "the channels"))]


def _split_axes(
    shape: Shape, block: Shape, pairs: Sequence[tuple[int, int]], layout: DataLayout
) -> tuple[int, Shape, Shape, Shape]:
    """The batch, the axes before the blocked ones, those, and the axes after them."""
    require(block and min(block) > 0, f"the block shape {block} must be positive")
    require(len(pairs) == len(block), f"the block shape {block} needs one (before, after) pair per axis")
    require(all(each >= 0 for pair in pairs for each in pair), "padding and crops must not be negative")
    first = 1 if layout.channels_last else 2
    stop = first + len(block)
    require(len(shape) >= stop, f"shape {shape} has too few axes for the block shape {block}")
    return shape[0], shape[1:first], shape[first:stop], shape[stop:]


class SpaceToBatchNdDescriptor(_Rearrangement):
    """Pads the first spatial axes with real zero, and orders the batch axis (place in the block, batch)."""

    block_shape: tuple[int, ...] = (1, 1)
    pad_list: tuple[tuple[int, int], ...] = ((0, 0), (0, 0))
    data_layout: DataLayout = DataLayout.NCHW

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        batch, before, spatial, after = _split_axes(inputs[0], self.block_shape, self.pad_list, self.data_layout)
        sizes = [
            OPEN if size == OPEN else quotient(size + sum(pads), block, "the padded sizes")
            for size, block, pads in zip(spatial, self.block_shape, self.pad_list, strict=True)
        ]
        return [(product((batch, *self.block_shape)), *before, *sizes, *after)]


class BatchToSpaceNdDescriptor(_Rearrangement):
    """Undoes SpaceToBatchNd, and then crops."""

    block_shape: tuple[int, ...] = (1, 1)
    crops: tuple[tuple[int, int], ...] = ((0, 0), (0, 0))
    data_layout: DataLayout = DataLayout.NCHW

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        batch, before, spatial, after = _split_axes(inputs[0], self.block_shape, self.crops, self.data_layout)
        sizes = []
        for size, block, crops in zip(spatial, self.block_shape, self.crops, strict=True):
            require(size == OPEN or size * block >= sum(crops), f"the crops {crops} exceed a size of {size * block}")
            sizes.append(OPEN if size == OPEN else size * block - sum(crops))
        return [(quotient(batch, product(self.block_shape), "the batch"), *before, *sizes, *after)]


class ChannelShuffleDescriptor(_Rearrangement):
    """Views the axis as (num_groups, rest) and swaps the two."""

    num_groups: int = 0
    axis: int = 0

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(self.num_groups > 0, "the number of groups must be positive")
        quotient(inputs[0][normalize_axis(self.axis, len(inputs[0]))], self.num_groups, "the channels")
        return inputs
