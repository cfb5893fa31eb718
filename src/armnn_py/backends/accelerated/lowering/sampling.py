"""Reading an image at computed places."""

from __future__ import annotations

import math

from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import output_in_order
from armnn_py.backends.accelerated.plan.copying import compact
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.graph import Layer
from armnn_py.layers.sampling import GridSampleDescriptor, Interpolation, Outside

_CHANNELS_LAST = (0, 2, 3, 1)


def _refusal(layer: Layer[GridSampleDescriptor]) -> str | None:
    descriptor = layer.descriptor
    if layer.output.info.rank != 4 or not all(is_plain(slot.info, "float32") for slot in (*layer.inputs, layer.output)):
        return "there is a kernel only for float32 images"
    if descriptor.interpolation is not Interpolation.LINEAR or descriptor.outside is Outside.REFLECTION:
        return "there is a kernel only for linear interpolation without reflection"
    return None


@lowers(GridSampleDescriptor, refusal=_refusal)
def grid_sample(plan: Planner, layer: Layer[GridSampleDescriptor]) -> None:
    image, grid = layer.inputs
    (batch, channels, height, width), points = image.shape, math.prod(grid.shape[1:3])
    scales, shifts = zip(*map(layer.descriptor.doubled_scale_and_shift, (width, height)), strict=True)
    plan.step(
        "grid_sample_any",
        batch * points,
        batch * points * (40 + 32 * channels / plan.target.vector_bytes),
        image=compact(plan, plan.tensor(image).transposed(_CHANNELS_LAST)),
        grid=plan.dense(grid),
        output=output_in_order(plan, layer.output, _CHANNELS_LAST),
        points=points,
        channels=channels,
        lengths=(width, height),
        doubled_scales=scales,
        doubled_shifts=shifts,
        margin=float(layer.descriptor.outside is Outside.ZEROS),
    )
