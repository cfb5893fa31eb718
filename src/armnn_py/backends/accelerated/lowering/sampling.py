"""Reading an image at computed places."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Layer
from armnn_py.layers.sampling import GridSampleDescriptor, Interpolation, Outside, RoiAlignDescriptor

_CHANNELS_LAST = (0, 2, 3, 1)
_MOST_SAMPLES = 32  # along each axis of a bin


def _refusal(layer: Layer[GridSampleDescriptor]) -> str | None:
    descriptor = layer.descriptor
    if layer.output.info.rank != 4 or not all(is_plain(slot.info, "float32") for slot in (*layer.inputs, layer.output)):
        return "there is a kernel only for float32 images"
    if descriptor.interpolation is not Interpolation.LINEAR or descriptor.outside is Outside.REFLECTION:
        return "there is a kernel only for linear interpolation without reflection"
    return None


@lowers(GridSampleDescriptor, refusal=_refusal)
def grid_sample(planner: Planner, layer: Layer[GridSampleDescriptor]) -> None:
    image, grid = layer.inputs
    (batch, channels, height, width), points = image.shape, math.prod(grid.shape[1:3])
    scales, shifts = zip(*map(layer.descriptor.doubled_scale_and_shift, (width, height)), strict=True)
    planner.step(
        "grid_sample_any",
        batch * points,
        batch * points * (40 + 32 * channels / planner.target.vector_bytes),
        image=compact(planner, planner.tensor(image).transposed(_CHANNELS_LAST)),
        grid=planner.dense(grid),
        output=output_in_order(planner, layer.output, _CHANNELS_LAST),
        points=points,
        channels=channels,
        lengths=(width, height),
        doubled_scales=scales,
        doubled_shifts=shifts,
        margin=float(layer.descriptor.outside is Outside.ZEROS),
    )


def _box_refusal(layer: Layer[RoiAlignDescriptor]) -> str | None:
    image, boxes, batch_indices = layer.inputs
    has_floats = all(is_plain(slot.info, "float32") for slot in (image, boxes, layer.output))
    if not has_floats or not is_plain(batch_indices.info, "int32", "int64"):
        return "there is a kernel only for float32 images and boxes"
    if layer.descriptor.takes_maximum or layer.descriptor.sampling_ratio > _MOST_SAMPLES:
        return f"there is a kernel only for averages, with a sampling ratio of up to {_MOST_SAMPLES}"
    return None


@lowers(RoiAlignDescriptor, refusal=_box_refusal)
def roi_align(planner: Planner, layer: Layer[RoiAlignDescriptor]) -> None:
    descriptor, (image, boxes, batch_indices) = layer.descriptor, layer.inputs
    (batch, channels, height, width), samples = image.shape, max(descriptor.sampling_ratio, 0)
    bins = boxes.shape[0] * descriptor.output_height * descriptor.output_width
    planner.step(
        "roi_align_any",
        bins,
        bins * (samples or 2) ** 2 * (40 + 32 * channels / planner.target.vector_bytes),
        complaint=f"{layer}: a batch index is out of range, or a box has a corner that is not finite or is huge",
        image=compact(planner, planner.tensor(image).transposed(_CHANNELS_LAST)),
        boxes=planner.dense(boxes),
        batch_indices=planner.dense(batch_indices),
        output=output_in_order(planner, layer.output, _CHANNELS_LAST),
        batch=batch,
        channels=channels,
        index_bytes=batch_indices.info.dtype.itemsize,
        samples=samples,
        lengths=(width, height),
        bins=(descriptor.output_width, descriptor.output_height),
        scale=descriptor.spatial_scale,
        half_pixel=descriptor.half_pixel,
    )
