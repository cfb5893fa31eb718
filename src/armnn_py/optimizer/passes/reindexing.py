"""How each kind of layer does the same work on transposed tensors."""

from __future__ import annotations

from typing import NamedTuple

from armnn_py.graph import AnyLayer, Descriptor, InputSlot
from armnn_py.graph.rewrite import is_ranked
from armnn_py.layers.blocks import (
    BatchToSpaceNdDescriptor,
    ChannelShuffleDescriptor,
    DepthToSpaceDescriptor,
    SpaceToBatchNdDescriptor,
    SpaceToDepthDescriptor,
)
from armnn_py.layers.convolution import (
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    ConvolutionBase,
    TransposeConvolution2dDescriptor,
)
from armnn_py.layers.elementwise import ElementwiseBase
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import ConcatDescriptor, PadDescriptor
from armnn_py.layers.normalization import (
    BatchNormalizationDescriptor,
    InstanceNormalizationDescriptor,
    L2NormalizationDescriptor,
    NormalizationDescriptor,
    SoftmaxBase,
)
from armnn_py.layers.pooling import Pooling2dDescriptor, Pooling3dDescriptor
from armnn_py.layers.reduction import ArgMinMaxDescriptor, CumSumDescriptor, ReductionBase
from armnn_py.layers.replication import TileDescriptor
from armnn_py.layers.resample import ResampleDescriptor
from armnn_py.layers.resize import ResizeDescriptor
from armnn_py.layers.shapes import can_reshape_to
from armnn_py.layers.slicing import BasicIndex, SliceDescriptor, SplitterDescriptor, StridedSliceDescriptor, is_position
from armnn_py.layers.window import DataLayout
from armnn_py.optimizer.passes.axes import Axes, permute
from armnn_py.optimizer.passes.matching import is_per_axis, source

WITH_LAYOUT = (
    BatchNormalizationDescriptor,
    BatchToSpaceNdDescriptor,
    Convolution3dDescriptor,
    ConvolutionBase,
    DepthToSpaceDescriptor,
    InstanceNormalizationDescriptor,
    L2NormalizationDescriptor,
    NormalizationDescriptor,
    Pooling2dDescriptor,
    Pooling3dDescriptor,
    ResizeDescriptor,
    SpaceToBatchNdDescriptor,
    SpaceToDepthDescriptor,
)
_ALONG_ONE_AXIS = (
    ArgMinMaxDescriptor,
    ChannelShuffleDescriptor,
    CumSumDescriptor,
    GatherDescriptor,
    ResampleDescriptor,
    SoftmaxBase,
)
_ANY_ORDER = (
    *_ALONG_ONE_AXIS,
    ConcatDescriptor,
    ElementwiseBase,
    PadDescriptor,
    ReductionBase,
    SliceDescriptor,
    SplitterDescriptor,
    StridedSliceDescriptor,
    TileDescriptor,
)
_CHANNELS_LAST = {DataLayout.NCHW: DataLayout.NHWC, DataLayout.NCDHW: DataLayout.NDHWC}


class Reindexed(NamedTuple):
    """A layer's new descriptor, and the permutation that its outputs come in."""

    descriptor: Descriptor
    output_axes: Axes


def channels_last_axes(layer: AnyLayer) -> Axes | None:
    """For a layer with a channels-first layout, the permutation to channels-last."""
    descriptor = layer.descriptor
    if not isinstance(descriptor, WITH_LAYOUT) or descriptor.data_layout.channels_last or not is_ranked(layer):
        return None
    rank = len(descriptor.data_layout)
    return (0, *range(2, rank), 1) if source(layer).info.rank == rank else None


def takes_any_order(layer: AnyLayer) -> bool:
    """Whether `reindex` can make the layer work with its axes in whatever order."""
    descriptor = layer.descriptor
    if not isinstance(descriptor, _ANY_ORDER) or not is_ranked(layer) or (rank := working_rank(layer)) < 2:
        return False
    if isinstance(descriptor, GatherDescriptor):
        return descriptor.batch_dims == 0 and layer.inputs[1].info.rank <= 1
    if isinstance(descriptor, ResampleDescriptor):
        return True
    if isinstance(descriptor, StridedSliceDescriptor):
        return None not in descriptor.indices(source(layer).shape)[0]
    # Operands of lower rank need leading 1s first.
    return all(
        slot.info.rank == rank or (can_reshape_to(slot.shape) and not is_per_axis(slot)) for slot in layer.inputs
    )


def working_rank(layer: AnyLayer) -> int:
    return (layer.output if isinstance(layer.descriptor, ElementwiseBase) else source(layer)).info.rank


def transposed_operands(layer: AnyLayer) -> tuple[InputSlot, ...]:
    """The operands whose axes move with the layer's."""
    descriptor = layer.descriptor
    if isinstance(descriptor, ElementwiseBase | ConcatDescriptor):
        return layer.input_slots
    has_layout_in_weights = isinstance(descriptor, Convolution2dDescriptor | TransposeConvolution2dDescriptor)
    return layer.input_slots[: 2 if has_layout_in_weights else 1]


def reindex(layer: AnyLayer, axes: Axes) -> Reindexed:
    """What the layer becomes if its operands are transposed by `axes`."""
    descriptor, rank = layer.descriptor, len(axes)
    dropped: tuple[int, ...] = ()
    if isinstance(descriptor, TransposeConvolution2dDescriptor) and descriptor.output_shape:
        descriptor = descriptor.replace(output_shape=permute(descriptor.output_shape, axes))
    if isinstance(descriptor, WITH_LAYOUT):
        descriptor = descriptor.replace(data_layout=_CHANNELS_LAST[descriptor.data_layout])
    elif isinstance(descriptor, _ALONG_ONE_AXIS):
        axis = descriptor.axis % rank
        descriptor, dropped = descriptor.replace(axis=axes.index(axis)), (axis,)
    elif isinstance(descriptor, ReductionBase):
        dropped = descriptor.axes(rank)
        descriptor = descriptor.replace(axis=sorted(map(axes.index, dropped)))
    elif isinstance(descriptor, StridedSliceDescriptor):
        index = descriptor.indices(source(layer).shape)[0]
        dropped = tuple(axis for axis, item in enumerate(index) if is_position(item))
        descriptor = _strided_slice(permute(index, axes))
    else:
        descriptor = _with_permuted_fields(descriptor, axes)
    if layer.output.info.rank == rank:
        return Reindexed(descriptor, axes)
    kept = [axis for axis in range(rank) if axis not in dropped]
    return Reindexed(descriptor, tuple(kept.index(axis) for axis in axes if axis in kept))


def _with_permuted_fields(descriptor: Descriptor, axes: Axes) -> Descriptor:
    match descriptor:
        case ConcatDescriptor():
            origins = [permute(origin, axes) for origin in descriptor.view_origins]
            return descriptor.replace(axis=axes.index(descriptor.axis % len(axes)), view_origins=origins)
        case SplitterDescriptor():
            return SplitterDescriptor(
                tuple(permute(origin, axes) for origin in descriptor.view_origins),
                tuple(permute(sizes, axes) for sizes in descriptor.view_sizes),
            )
        case SliceDescriptor():
            return SliceDescriptor(permute(descriptor.begin, axes), permute(descriptor.size, axes))
        case PadDescriptor():
            return descriptor.replace(pad_list=permute(descriptor.pad_list, axes))
        case TileDescriptor():
            return TileDescriptor(permute(descriptor.multiples, axes))
    return descriptor


def _strided_slice(index: BasicIndex) -> StridedSliceDescriptor:
    items = [item if isinstance(item, slice) else slice(item, 0) for item in index]
    return StridedSliceDescriptor(
        begin=tuple(item.start or 0 for item in items),
        end=tuple(item.stop or 0 for item in items),
        stride=tuple(item.step or 1 for item in items),
        begin_mask=sum(1 << axis for axis, item in enumerate(items) if item.start is None),
        end_mask=sum(1 << axis for axis, item in enumerate(items) if item.stop is None),
        shrink_axis_mask=sum(1 << axis for axis, item in enumerate(index) if is_position(item)),
    )
