"""Block-quantised constants, as floats."""

from __future__ import annotations

from armnn_py import layers
from armnn_py.formats.decompositions.building import instead
from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement, rule
from armnn_py.layers.block_quantized import BlockQuantizedBase, dequantized


@rule(BlockQuantizedBase)
def widen_blocks(network: Network, layer: Layer[BlockQuantizedBase]) -> Replacement:
    descriptor, first = layer.descriptor, layer.inputs[0]
    is_alone = isinstance(descriptor, layers.BlockDequantizeDescriptor)
    codes, scales, zero_points = (slot.value for slot in (layer.inputs if is_alone else layer.inputs[1:4]))
    if codes is None or scales is None or zero_points is None:
        return None
    values = dequantized(descriptor, codes, scales, zero_points).astype(layer.output.info.dtype, copy=False)
    matrix = network.add_constant(values, copy=False)
    if isinstance(descriptor, layers.BlockFullyConnectedDescriptor):
        product = layers.FullyConnectedDescriptor(descriptor.bias_enabled, transpose_weight_matrix=True, keep_dims=True)
        return instead(network, layer, product, first, matrix, *layer.inputs[4:])
    return matrix if is_alone else instead(network, layer, layers.GatherDescriptor(), matrix, first)


RULES = (widen_blocks,)
