"""Products and look-ups whose block-quantised weights stay as small as they came."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.compact.product import add_compact_gather, add_compact_product, padded_bias
from armnn_py.backends.accelerated.compact.weights import fit_kernels, pack_blocks
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import AnyLayer, Layer
from armnn_py.layers.block_quantized import BlockFullyConnectedDescriptor, BlockGatherDescriptor


def _refusal(layer: AnyLayer, first_types: tuple[str, ...]) -> str | None:
    first, _, scales, zero_points, *_ = layer.inputs
    if not all(slot.is_constant for slot in layer.inputs[1:]):
        return "the weights or the bias are not constant"
    if zero_points.info.dtype != np.uint8:
        return f"its zero points are {zero_points.info.dtype}"
    if first.info.dtype not in first_types or {scales.info.dtype.char, layer.output.info.dtype.char} - set("ef"):
        return f"there is no kernel from {first.info.dtype} and {scales.info.dtype} to {layer.output.info.dtype}"
    if not derived(scales, "fit kernels", lambda: fit_kernels(scales.read())):
        return "a scale is not finite, or nearly not"
    return None


@lowers(BlockFullyConnectedDescriptor, refusal=lambda layer: _refusal(layer, ("float32", "float16")))
def block_fully_connected(planner: Planner, layer: Layer[BlockFullyConnectedDescriptor]) -> None:
    descriptor, slot = layer.descriptor, layer.inputs[-1]
    weights = pack_blocks(descriptor, *layer.inputs[1:4])
    bias = derived(slot, "padded", lambda: padded_bias(slot.read())) if descriptor.bias_enabled else None
    add_compact_product(planner, layer, weights, bias, rounds_input=descriptor.rounds_input or planner.fast_math)


@lowers(BlockGatherDescriptor, refusal=lambda layer: _refusal(layer, ("int32", "int64")))
def block_gather(planner: Planner, layer: Layer[BlockGatherDescriptor]) -> None:
    add_compact_gather(planner, layer, pack_blocks(layer.descriptor, *layer.inputs[1:]), layer.inputs[0])
