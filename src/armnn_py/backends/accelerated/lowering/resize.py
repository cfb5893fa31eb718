"""Resizing images. Taking the nearest pixel is a copy."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import format_of, unless_reals
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.gathering import taken
from armnn_py.backends.accelerated.movement.rearranging import (
    as_output_stores,
    bind_reshaped,
    image_output,
    to_channels_last,
)
from armnn_py.backends.accelerated.movement.refusals import unless_convertible
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.reduction.lanes import LANE_GROUP
from armnn_py.graph import AnyLayer, Layer
from armnn_py.integers import round_up
from armnn_py.layers.reduction import ArgMinMaxDescriptor, ArgMinMaxFunction
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod
from armnn_py.sizes import is_one, larger, provably_equal

_LONGEST_AXIS = 2**31


def _refusal(layer: Layer[ResizeDescriptor]) -> str | None:
    if any(size > _LONGEST_AXIS for size in layer.descriptor.data_layout.unpack(layer.inputs[0].shape)[1]):
        return "its positions do not fit 32 bits"
    return unless_reals(layer) if layer.descriptor.method is ResizeMethod.BILINEAR else unless_convertible(layer)


@lowers(ResizeDescriptor, refusal=_refusal)
def resize(planner: Planner, layer: Layer[ResizeDescriptor]) -> None:
    source = layer.inputs[0]
    if source.info.same_type(layer.output.info) and provably_equal(source.shape, layer.output.shape):
        planner.bind(layer.output, planner.tensor(source))
    elif all(map(is_one, layer.descriptor.data_layout.unpack(source.shape)[1])):
        planner.bind(layer.output, as_output_stores(planner, layer).broadcast_to(layer.output.shape))
    elif layer.descriptor.method is ResizeMethod.BILINEAR:
        _bilinear(planner, layer)
    else:
        _nearest(planner, layer)


def _positions(planner: Planner, descriptor: ResizeDescriptor, length: int, target: int) -> tuple[View, View | None]:
    """What the outputs along an axis read: the nearest inputs, or pairs and their weights."""
    blends = descriptor.method is ResizeMethod.BILINEAR
    inputs = planner.temporary((target, 2) if blends else (target,), np.int32)
    weights = planner.temporary((target,), np.float32) if blends else None
    planner.step(
        "resize_positions_any",
        target,
        8 * target,
        inputs=inputs,
        weights=weights,
        length=length,
        target=target,
        aligns_corners=descriptor.align_corners,
        has_half_pixel_centers=descriptor.half_pixel_centers,
    )
    return inputs, weights


def _nearest(planner: Planner, layer: Layer[ResizeDescriptor]) -> None:
    descriptor, view, shape = layer.descriptor, as_output_stores(planner, layer), layer.output.shape
    axes = descriptor.data_layout.index("W"), descriptor.data_layout.index("H")
    for axis in axes:
        if not descriptor.repeats_evenly(view.shape[axis], shape[axis]):
            view = taken(planner, view, axis, _positions(planner, descriptor, view.shape[axis], shape[axis])[0])
    repeated = tuple(size for have, want in zip(view.shape, shape, strict=True) for size in (have, want // have))
    bind_reshaped(planner, layer.output, view.indexed((slice(None), None) * 4).broadcast_to(repeated))


def _labelling_after(planner: Planner, layer: Layer[ResizeDescriptor]) -> AnyLayer | None:
    """The ArgMax over channels with which a segmentation ends, if the kernel can do it too."""
    labelling, info = planner.agenda.follower(layer.output, ArgMinMaxDescriptor), layer.output.info
    if labelling is None or labelling.descriptor.function is not ArgMinMaxFunction.MAX:
        return None
    over_channels = labelling.descriptor.axis % 4 == layer.descriptor.data_layout.index("C")
    return labelling if over_channels and info.same_type(layer.inputs[0].info) and info.dtype != "float16" else None


def _bilinear(planner: Planner, layer: Layer[ResizeDescriptor]) -> None:
    descriptor, source, info = layer.descriptor, layer.inputs[0], layer.output.info
    image = compact(planner, to_channels_last(planner.tensor(source), descriptor.data_layout))
    batch, input_height, input_width, channels = image.shape
    height, width = descriptor.target_height, descriptor.target_width
    # Blending whole steps keeps the usual weights' results exact.
    in_steps = {"scale": 1.0} if source.info.same_type(info) else {}
    if labelling := _labelling_after(planner, layer):
        planner.agenda.absorb(labelling)
        output, target = planner.output(labelling.output, dense=True), format_of(labelling.output.info)
        kernel, cycles, output_stride = "bilinear_arg_max_any", 4, output.dtype.itemsize
    else:
        output, target = image_output(planner, layer.output, descriptor.data_layout), format_of(info) | in_steps
        is_native = source.info.dtype == info.dtype == np.float16 and planner.target.has("bilinear_f16")
        kernel, cycles, output_stride = "bilinear_f16" if is_native else "bilinear_any", 6, output.row_stride or 0
    row_pairs, row_weights = _positions(planner, descriptor, input_height, height)
    column_pairs, column_weights = _positions(planner, descriptor, input_width, width)
    room = round_up(larger(width, input_width), LANE_GROUP) * channels + LANE_GROUP
    planner.step(
        kernel,
        batch * height,
        info.size * 4 / planner.target.vector_bytes * cycles,
        scratch=4 * 4 * room,
        input=image,
        output=output,
        source=format_of(source.info) | in_steps,
        target=target,
        input_height=input_height,
        input_width=input_width,
        height=height,
        width=width,
        channels=channels,
        output_stride=output_stride,
        room=room,
        row_pairs=row_pairs,
        column_pairs=column_pairs,
        row_weights=row_weights,
        column_weights=column_weights,
    )
