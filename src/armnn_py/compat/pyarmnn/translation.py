"""Turns an INetwork into an armnn_py Network."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

import numpy as np

import armnn_py as ann
from armnn_py.compat.pyarmnn.layers import IConnectableLayer, IOutputSlot
from armnn_py.compat.pyarmnn.network import INetwork
from armnn_py.compat.pyarmnn.tensor_info import native_info
from armnn_py.compat.pyarmnn.tensors import shaped_memory


def native_network(source: INetwork) -> ann.Network:
    network = source.parsed.copy()
    feeds = {layer: _sources(layer) for layer in source.layers}
    try:
        order = TopologicalSorter({layer: [slot.owner for slot in slots] for layer, slots in feeds.items()})
        layers = list(order.static_order())
    except CycleError as error:
        raise ann.LayerValidationError(f"{error.args[1][0]} depends on its own output") from None
    tensors: dict[IOutputSlot, ann.OutputSlot] = {}
    for layer in layers:
        if layer not in feeds:
            raise ann.LayerValidationError(f"{layer} belongs to another network")
        outputs = _add(network, layer, [tensors[slot] for slot in feeds[layer]])
        tensors.update(zip(layer.outputs, outputs, strict=True))
    for bound in (network.inputs, network.outputs):
        if len({layer.descriptor.binding_id for layer in bound}) < len(bound):
            raise ann.InvalidArgumentError(f"two {bound[0].type} layers have the same id")
    return network


def _sources(layer: IConnectableLayer) -> list[IOutputSlot]:
    for index, slot in enumerate(layer.inputs):
        if slot.source is None:
            raise ann.LayerValidationError(f"Input slot {index} of {layer} is not connected to an output slot")
    return [slot.source for slot in layer.inputs if slot.source]


def _add(network: ann.Network, layer: IConnectableLayer, inputs: list[ann.OutputSlot]) -> Sequence[ann.OutputSlot]:
    descriptor = layer.descriptor
    declared = [native_info(slot.GetTensorInfo()) if slot.IsTensorInfoSet() else None for slot in layer.outputs]
    if isinstance(descriptor, ann.ConstantDescriptor):
        return [_constant(network, layer, "input", declared[0])]
    for role, tensor in layer.constants.items():
        if role == "projection_bias" and tensor is None:
            inputs.append(network.add_constant(np.zeros(inputs[-1].shape[0], inputs[-2].info.dtype)))
        else:
            inputs.append(_constant(network, layer, role, None))
    if isinstance(descriptor, ann.DepthwiseConvolution2dDescriptor) and _is_old_depthwise(layer, inputs, declared[0]):
        multiplier, channels, height, width = inputs[1].shape
        moved = network.add(ann.TransposeDescriptor((2, 3, 1, 0)), inputs[1])
        inputs[1] = network.add(ann.ReshapeDescriptor((1, height, width, channels * multiplier)), moved)
    if None in declared and not inputs:
        raise ann.LayerValidationError(f"{layer} has no TensorInfo on its output slot")
    usual = descriptor.output_types([slot.info for slot in inputs]) if None in declared else ()
    infos = [info or usual[index].with_shape(None) for index, info in enumerate(declared)]
    if isinstance(descriptor, ann.SoftmaxDescriptor) and infos[0].dtype == np.uint8:  # as Arm NN's optimizer does
        infos = [infos[0].with_type(np.uint8, ann.Quantization(1 / 256))]
    return network.add_layer(descriptor, inputs, infos, layer.GetName()).outputs


def _constant(
    network: ann.Network, layer: IConnectableLayer, role: str, declared: ann.TensorInfo | None
) -> ann.OutputSlot:
    tensor = layer.constants[role]
    if tensor is None:
        raise ann.LayerValidationError(f"{layer} has no data for {role!r}")
    value, info = shaped_memory(tensor), declared or native_info(tensor.GetInfo())
    if (info.size, info.dtype) != (value.size, value.dtype):
        raise ann.LayerValidationError(f"{layer} holds {value.dtype}{list(value.shape)}, but its output is {info}")
    name = layer.GetName() if role == "input" else ""
    return network.add_constant(value.reshape(info.dims), info.quantization, name, copy=False)


def _is_old_depthwise(
    layer: IConnectableLayer, inputs: Sequence[ann.OutputSlot], output: ann.TensorInfo | None
) -> bool:
    """Whether the weights are [M, C, H, W]. Where both layouts fit, only weights given with the layer are."""
    image, weights = inputs[0].info.shape, inputs[1].info.shape
    if not layer.constants or weights is None or len(weights) != 4:
        return False
    if image is None or weights[0] != 1:
        return True

    def fits(shape: tuple[int, ...]) -> bool:
        with suppress(ann.LayerValidationError):
            inferred = layer.descriptor.output_shapes([image, shape, *(slot.shape for slot in inputs[2:])])[0]
            return output is None or output.shape in (None, inferred)
        return False

    return fits((1, *weights[2:], weights[1])) or not fits(weights)
