"""A backend that runs float 1x1 convolutions as numpy matrix products, fused with a ReLU that follows.

pip install ./examples/pointwise_backend
model = armnn_py.load("mobilenet_v2.tflite", backends=("Pointwise", "CpuAcc", "CpuRef"))
"""

from collections.abc import Callable
from typing import Any

import numpy as np

import armnn_py as ann

Layer = ann.Layer[Any]
Workload = Callable[[list[np.ndarray]], list[np.ndarray]]
RELUS = (ann.ActivationFunction.RELU, ann.ActivationFunction.BOUNDED_RELU)


class Pointwise(ann.Backend):
    id = "Pointwise"

    def refusal(self, layer: Layer) -> str | None:
        if layer.type == "Constant" or is_pointwise(layer):
            return None
        if layer.type == "Activation" and fusable_relu(layer.inputs[0].layer) is layer:
            return None
        return "not a float 1x1 convolution, nor the ReLU after one"

    def create_workload(self, layer: Layer) -> Workload:
        """Runs a layer that `optimize_subgraph` left untouched: a convolution without a ReLU."""
        return product(layer, -np.inf, np.inf)

    def optimize_subgraph(self, view: ann.SubgraphView, options: ann.OptimizerOptions) -> ann.OptimizationViews:
        pairs = []
        for convolution in view.layers:
            if relu := fusable_relu(convolution):
                constants = [slot.layer for slot in convolution.inputs[1:]]
                part = ann.SubgraphView([*constants, convolution, relu])
                activation = relu.descriptor
                is_bounded = activation.function is ann.ActivationFunction.BOUNDED_RELU
                low, high = (activation.b, activation.a) if is_bounded else (0, np.inf)
                pairs.append(ann.SubstitutionPair(part, part.precompiled(product(convolution, low, high))))
        rest = view.without(*(pair.substitutable_subgraph for pair in pairs))
        return ann.OptimizationViews(substitutions=pairs, untouched=[rest])


def is_pointwise(layer: Layer) -> bool:
    if layer.type != "Convolution2d":
        return False
    descriptor, (image, weights, *bias) = layer.descriptor, layer.inputs
    return (
        all(slot.info.dtype == np.float32 for slot in (*layer.inputs, layer.output))
        and all(slot.value is not None for slot in (weights, *bias))
        and image.value is None
        and descriptor.data_layout is ann.DataLayout.NHWC
        and weights.shape[1:] == (1, 1, image.shape[3])
        and (descriptor.stride_x, descriptor.stride_y) == (1, 1)
        and layer.output.shape[:3] == image.shape[:3]
    )


def fusable_relu(layer: Layer) -> Layer | None:
    """The ReLU that alone reads this layer, if this is a pointwise convolution."""
    reader: Layer | None = layer.output.sole_consumer if is_pointwise(layer) else None
    if reader and reader.type == "Activation" and reader.descriptor.function in RELUS:
        return reader if reader.output.info == layer.output.info else None
    return None


def product(convolution: Layer, low: float, high: float) -> Workload:
    weights, *bias = (np.asarray(slot.value) for slot in convolution.inputs[1:])
    matrix = np.ascontiguousarray(weights[:, 0, 0, :].T)
    offset = bias[0].reshape(-1) if bias else np.float32(0)

    def run(inputs: list[np.ndarray]) -> list[np.ndarray]:
        result = inputs[0] @ matrix + offset
        return [np.clip(result, low, high, out=result)]

    return run
