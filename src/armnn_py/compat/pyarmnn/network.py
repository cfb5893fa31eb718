"""INetwork, with an `Add<Kind>Layer` method for each row of a table."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from inspect import Parameter, Signature
from typing import Any

import numpy as np

import armnn_py as ann
from armnn_py.compat.pyarmnn.descriptors import native_descriptor
from armnn_py.compat.pyarmnn.layers import IConnectableLayer
from armnn_py.compat.pyarmnn.tensors import ConstTensor

# The parameters before `name`. The first is the descriptor, unless it is `params`; the others are constants.
_PARAMETERS = {
    **dict.fromkeys(["Addition", "Subtraction", "Multiplication", "Division", "Maximum", "Minimum", "Prelu"], ""),
    **dict.fromkeys(["Floor", "Quantize", "Dequantize", "Cast", "Rank", "Shape", "GatherNd", "Merge", "Switch"], ""),
    **dict.fromkeys(["ArgMinMax", "InstanceNormalization", "L2Normalization"], "desc"),
    **dict.fromkeys(["Gather", "Stack", "StandIn"], "descriptor"),
    **{
        kind: f"{kind[0].lower()}{kind[1:]}Descriptor"
        for kinds in (
            "Activation BatchToSpaceNd ChannelShuffle Comparison Concat Convolution3d DepthToSpace ElementwiseUnary",
            "Fill LogicalBinary LogSoftmax Mean Normalization Pad Permute Pooling2d Pooling3d Reduce Reshape Resize",
            "Slice Softmax SpaceToBatchNd SpaceToDepth Splitter StridedSlice Transpose",
        )
        for kind in kinds.split()
    },
    "BatchNormalization": "desc mean variance beta gamma",
    "Convolution2d": "convolution2dDescriptor weights biases",
    "DepthwiseConvolution2d": "convolution2dDescriptor weights biases",
    "DetectionPostProcess": "descriptor anchors",
    "FullyConnected": "fullyConnectedDescriptor weights biases",
    "Lstm": "descriptor params",
    "QuantizedLstm": "params",
    "TransposeConvolution2d": "descriptor weights biases",
}
# Later releases give these their weights through input slots: `(descriptor, name=None)`.
_WEIGHTS_AS_INPUTS = ("Convolution2d", "DepthwiseConvolution2d", "FullyConnected")


class INetwork:
    """The layers that a program adds, and any network that a parser read."""

    def __init__(self) -> None:
        self.parsed = ann.Network()
        self.layers: list[IConnectableLayer] = []

    def AddInputLayer(self, id: int, name: str | None = None) -> IConnectableLayer:
        return self._add(ann.InputDescriptor(id), name, {})

    def AddOutputLayer(self, id: int, name: str | None = None) -> IConnectableLayer:
        return self._add(ann.OutputDescriptor(id), name, {})

    def AddConstantLayer(self, input: ConstTensor, name: str | None = None) -> IConnectableLayer:
        return self._add(ann.ConstantDescriptor(np.empty(0)), name, {"input": input})

    def _add(
        self, descriptor: ann.Descriptor, name: str | None, constants: Mapping[str, ConstTensor | None]
    ) -> IConnectableLayer:
        counts = max((descriptor.input_count or 0) - len(constants), 0), descriptor.output_count
        copies = {role: tensor and _snapshot(tensor) for role, tensor in constants.items()}
        self.layers.append(IConnectableLayer(descriptor, name, counts, copies))
        return self.layers[-1]


def _snapshot(tensor: ConstTensor) -> ConstTensor | None:
    """Arm NN copies a layer's constants, so the program may reuse its arrays."""
    tensor = ConstTensor(tensor)
    memory = tensor.get_memory_area()
    return None if memory is None else ConstTensor(tensor.GetInfo(), memory.copy())


def _adder(kind: str, names: list[str]) -> Callable[..., IConnectableLayer]:
    optional = {"name", "biases", *(["weights"] if kind in _WEIGHTS_AS_INPUTS else [])}
    parameters = [
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None if name in optional else Parameter.empty)
        for name in ("self", *names, "name")
    ]
    signature = Signature(parameters)

    def add(self: INetwork, *args: Any, **kwargs: Any) -> IConnectableLayer:
        if "biases" in names and args and isinstance(args[-1], str):
            args, kwargs = args[:-1], {**kwargs, "name": args[-1]}
        arguments = signature.bind(self, *args, **kwargs).arguments
        constants = {name: arguments.get(name) for name in names}
        has_descriptor = bool(names) and names[0] != "params"
        given = constants.pop(names[0]) if has_descriptor else None
        expected = {f"{kind}Descriptor", f"{kind.removeprefix('Log')}Descriptor"}
        if has_descriptor and type(given).__name__ not in expected:
            raise TypeError(f"Add{kind}Layer takes a {kind}Descriptor, not {given!r}")
        descriptor = native_descriptor(kind, given)
        return self._add(descriptor, arguments.get("name"), _used_constants(descriptor, constants))

    add.__name__, add.__qualname__ = f"Add{kind}Layer", f"INetwork.Add{kind}Layer"
    add.__signature__ = signature  # type: ignore[attr-defined]
    return add


def _used_constants(descriptor: Any, given: dict[str, Any]) -> dict[str, Any]:
    if "params" in given:
        return {name: given["params"].tensor(name) for name in descriptor.parameter_names()}
    if descriptor.layer_type in _WEIGHTS_AS_INPUTS and given["weights"] is None:
        return {}
    return {name: tensor for name, tensor in given.items() if name != "biases" or descriptor.bias_enabled}


for _kind, _names in _PARAMETERS.items():
    setattr(INetwork, f"Add{_kind}Layer", _adder(_kind, _names.split()))
