"""What a target would fail on, or get wrong, although the schema has a place for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.formats.armnn.schema import Target
from armnn_py.formats.armnn.tensors import tensor_refusal
from armnn_py.graph import AnyLayer, InputDescriptor, Layer, TensorInfo

# By the type of a layer's first input.
_ANY_TYPE = {"Output", "Rank", "StandIn", "Merge", "Switch", "Comparison"}
_ARITHMETIC = {"Addition", "Subtraction", "Multiplication", "Division", "Maximum", "Minimum"}
_TAKERS_IN_20_08 = {"bool": _ANY_TYPE, "int32": _ANY_TYPE | _ARITHMETIC | {"Reshape", "Gather", "ArgMinMax"}}
_RANKS_IN_20_08 = {
    "BatchToSpaceNd": (4,),
    "SpaceToBatchNd": (4,),
    "Normalization": (4,),
    "L2Normalization": range(1, 5),
    "Pad": range(1, 5),
}


def refusals(layer: AnyLayer, target: Target) -> Iterator[str]:
    descriptor = layer.descriptor
    yield from filter(None, (tensor_refusal(slot.info, target) for slot in layer.outputs))
    if isinstance(descriptor, InputDescriptor) and descriptor.is_state:
        yield "state that is kept between calls"
    if getattr(descriptor, "function", None) is layers.ActivationFunction.SOFT_RELU:
        yield "Activation with function=SOFT_RELU"  # Arm NN would read it as Sigmoid
    if target is Target.V20_08 and layer.inputs and layer.inputs[0].info.is_static:
        yield from _refusals_of_20_08(layer, layer.inputs[0].info)


def _refusals_of_20_08(layer: AnyLayer, first: TensorInfo) -> Iterator[str]:
    descriptor = layer.descriptor
    takers = _TAKERS_IN_20_08.get(first.dtype.name)
    if takers is not None and layer.type not in takers:
        yield f"{layer.type} of {first.dtype}"
    if isinstance(descriptor, layers.DequantizeDescriptor) and first.dtype == np.float16:
        yield "Dequantize of float16"
    if first.rank not in _RANKS_IN_20_08.get(layer.type, (first.rank,)):
        yield f"{layer.type} of rank {first.rank}"
    if isinstance(descriptor, layers.DetectionPostProcessDescriptor):
        if first.dims[-1] != 4 or layer.inputs[1].info.shape != (*first.dims[:2], descriptor.num_classes + 1):
            yield "DetectionPostProcess with key points, or without a background score"
    elif len(getattr(descriptor, "block_shape", (1, 1))) != 2:
        yield f"{layer.type} with a block that is not two-dimensional"
    for slot in layer.inputs:
        axis = slot.info.quantization and slot.info.quantization.axis
        filter_axis = 3 if isinstance(descriptor, layers.DepthwiseConvolution2dDescriptor) and slot.info.rank > 1 else 0
        if axis is not None and not (
            "Convolution2d" in layer.type and slot is not layer.inputs[0] and axis == filter_axis
        ):
            yield f"{layer.type} of a tensor with per-axis scales"


def splits_in_20_08(info: TensorInfo) -> bool:
    return info.dtype.name not in _TAKERS_IN_20_08 and info.shape != ()


def listed_outputs(outputs: Iterable[Layer[Any]]) -> list[Layer[Any]]:
    """Output layers by binding id, but first those that Arm NN 20.08 can read only in first place."""
    return sorted(outputs, key=lambda layer: (splits_in_20_08(layer.inputs[0].info), layer.descriptor.binding_id))


def output_refusals(listed: Sequence[AnyLayer], target: Target) -> Iterator[tuple[str, str]]:
    """Each reason, with the name of its output."""
    for layer in listed[1:] if target is Target.V20_08 else ():
        if not splits_in_20_08(layer.inputs[0].info):
            yield "more than one output that is int32, boolean or a scalar", layer.name
