"""Resizing images. The descriptor works out which pixels each output reads, so no kernel rounds a coordinate."""

from __future__ import annotations

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.elements import coding, lanes, type_name
from armnn_py.gpu.lowering import elementwise, movement
from armnn_py.gpu.lowering.windows import layout_refusal
from armnn_py.gpu.memory import Constant
from armnn_py.gpu.planner import Planner
from armnn_py.integers import ceil_div


def refusal(layer: AnyLayer) -> str | None:
    copies = layer.descriptor.method is ann.ResizeMethod.NEAREST_NEIGHBOR
    return layout_refusal(layer) or (movement.refusal(layer) if copies else elementwise.refusal(layer))


def resize(planner: Planner, layer: AnyLayer) -> None:
    if layer.descriptor.method is ann.ResizeMethod.BILINEAR:
        _bilinear(planner, layer)
        return
    image = elementwise.converted(planner, planner.tensor(layer.inputs[0]), layer.output.info)
    # The axis that shrinks more goes first, so that the image in between is no larger than both ends.
    for axis in sorted((2, 1), key=lambda axis: layer.output.shape[axis] / layer.inputs[0].shape[axis]):
        positions = layer.descriptor.nearest_inputs(image.info.dims[axis], layer.output.shape[axis])
        image = movement.taken(planner, image, axis, positions)
    planner.alias(layer.output, image)


def _bilinear(planner: Planner, layer: AnyLayer) -> None:
    image, output = planner.tensor(layer.inputs[0]), planner.output(layer.output)
    (batch, height, width, channels), (_, output_height, output_width, _) = image.info.dims, output.info.dims
    vector = lanes(image.info, output.info)
    planner.launch(
        "bilinear",
        {"INPUT": type_name(image.info), "OUTPUT": type_name(output.info), "LANES": vector},
        items=batch * output_height * output_width * ceil_div(channels, vector),
        input=image,
        row_table=_table(planner, layer.descriptor, height, output_height),
        column_table=_table(planner, layer.descriptor, width, output_width),
        output=output,
        height=height,
        width=width,
        output_height=output_height,
        output_width=output_width,
        channels=channels,
        input_coding=coding(image.info),
        output_coding=coding(output.info),
    )


def _table(planner: Planner, descriptor: ann.ResizeDescriptor, length: int, target: int) -> Constant:
    """A `Between` for each output."""
    pairs, weights = descriptor.linear_inputs(length, target)
    return planner.device.upload(np.column_stack([pairs.astype(np.int32), weights.astype(np.float32).view(np.int32)]))
