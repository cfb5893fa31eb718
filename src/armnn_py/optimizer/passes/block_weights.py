"""Products and look-ups read block-quantised constants as they are, before folding could widen them."""

from __future__ import annotations

from typing import Any

from armnn_py.graph import Layer, Network, OutputSlot
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.block_quantized import (
    BlockDequantizeDescriptor,
    BlockFullyConnectedDescriptor,
    BlockGatherDescriptor,
)
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.matmul import FullyConnectedDescriptor
from armnn_py.layers.movement import PermutationBase, ReshapeDescriptor
from armnn_py.optimizer.passes.matching import is_float, producer, rebuild, source


def _blocks(slot: OutputSlot, *, transposed: bool) -> Layer[Any] | None:
    """The layer that widens constant blocks into this matrix, or into its transpose."""
    while True:
        if transpose := producer(slot, PermutationBase):
            transposed ^= transpose.descriptor.axes == (1, 0)
        elif not (producer(slot, CastDescriptor) and slot.info.dtype == "float32"):
            break
        slot = source(slot.layer)
    layer = producer(slot, BlockDequantizeDescriptor)
    if layer is None or transposed or not all(each.is_constant for each in layer.inputs):
        return None
    return layer if layer.inputs[2].info.dtype == "uint8" else None


@rule(FullyConnectedDescriptor, any_rank=True)
def multiply_by_blocks(network: Network, layer: Layer[FullyConnectedDescriptor]) -> Replacement:
    x, weights, *bias = layer.inputs
    blocks = _blocks(weights, transposed=not layer.descriptor.transpose_weight_matrix)
    if blocks is None or not all(map(is_float, (x, *bias, layer.output))):
        return None
    if not layer.descriptor.keep_dims:
        x = network.add(ReshapeDescriptor((-1, blocks.descriptor.depth)), x)
    descriptor = BlockFullyConnectedDescriptor(**blocks.descriptor.fields(), bias_enabled=bool(bias))
    return rebuild(network, layer, descriptor, x, *blocks.inputs, *bias)


@rule(GatherDescriptor, any_rank=True)
def gather_from_blocks(network: Network, layer: Layer[GatherDescriptor]) -> Replacement:
    table, indices = layer.inputs
    blocks = _blocks(table, transposed=False)
    if blocks is None or layer.descriptor.axis not in (0, -2) or layer.descriptor.batch_dims:
        return None
    return rebuild(network, layer, BlockGatherDescriptor(**blocks.descriptor.fields()), indices, *blocks.inputs)


RULES = (multiply_by_blocks, gather_from_blocks)
