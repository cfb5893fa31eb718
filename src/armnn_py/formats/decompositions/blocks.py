"""Layers that move blocks of pixels to another axis, as a transpose between reshapes."""

from __future__ import annotations

from typing import Any

from armnn_py import layers
from armnn_py.formats.decompositions.building import add, as_output, reshape, transpose
from armnn_py.formats.decompositions.movement import relabelled
from armnn_py.graph import AnyLayer, Layer, Network
from armnn_py.graph.rewrite import Replacement, rule


def _is_plain_image(layer: AnyLayer) -> bool:
    descriptor: Any = layer.descriptor
    is_planar = len(getattr(descriptor, "block_shape", (1, 1))) == 2
    return is_planar and descriptor.data_layout is layers.DataLayout.NHWC and layer.output.info.rank == 4


@rule(layers.SpaceToDepthDescriptor)
def space_to_depth_as_transpose(network: Network, layer: Layer[layers.SpaceToDepthDescriptor]) -> Replacement:
    if not _is_plain_image(layer):
        return None
    (batch, height, width, depth), block = layer.output.shape, layer.descriptor.block_size
    blocks = reshape(network, layer.inputs[0], (batch * height, block, width, depth // block))
    return as_output(network, transpose(network, blocks, (0, 2, 1, 3)), layer)


@rule(layers.DepthToSpaceDescriptor)
def depth_to_space_as_transpose(network: Network, layer: Layer[layers.DepthToSpaceDescriptor]) -> Replacement:
    if not _is_plain_image(layer):
        return None
    (batch, height, width, depth), block = layer.inputs[0].shape, layer.descriptor.block_size
    blocks = reshape(network, layer.inputs[0], (batch * height, width, block, depth // block))
    return relabelled(network, transpose(network, blocks, (0, 2, 1, 3)), layer)


@rule(layers.SpaceToBatchNdDescriptor)
def space_to_batch_as_transpose(network: Network, layer: Layer[layers.SpaceToBatchNdDescriptor]) -> Replacement:
    if not _is_plain_image(layer):
        return None
    x, (rows, columns), (_, height, width, depth) = layer.inputs[0], layer.descriptor.block_shape, layer.output.shape
    zero = x.info.quantization.zero_point if x.info.quantization else 0
    padded = add(network, layers.PadDescriptor(((0, 0), *layer.descriptor.pad_list, (0, 0)), zero), x)
    blocks = reshape(network, padded, (x.shape[0] * height, rows, width, columns, depth))
    return as_output(network, transpose(network, blocks, (1, 3, 0, 2, 4)), layer)


@rule(layers.BatchToSpaceNdDescriptor)
def batch_to_space_as_transpose(network: Network, layer: Layer[layers.BatchToSpaceNdDescriptor]) -> Replacement:
    if not _is_plain_image(layer):
        return None
    (count, height, width, depth), (rows, columns) = layer.inputs[0].shape, layer.descriptor.block_shape
    batch, ((top, _), (left, _)) = count // (rows * columns), layer.descriptor.crops
    blocks = reshape(network, layer.inputs[0], (rows, columns, batch * height, width, depth))
    image = reshape(
        network, transpose(network, blocks, (2, 0, 3, 1, 4)), (batch, height * rows, width * columns, depth)
    )
    return as_output(network, add(network, layers.SliceDescriptor((0, top, left, 0), layer.output.shape), image), layer)


RULES = (
    space_to_depth_as_transpose,
    depth_to_space_as_transpose,
    space_to_batch_as_transpose,
    batch_to_space_as_transpose,
)
