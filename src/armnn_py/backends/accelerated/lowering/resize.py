"""Resizing images. Taking the nearest pixel is a copy."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from armnn_py.backends.accelerated.converting import format_of, unless_reals
from armnn_py.backends.accelerated.copying import compact
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.planner import Planner
from armnn_py.backends.accelerated.rearranging import (
    as_output_stores,
    bind_reshaped,
    image_output,
    taken,
    to_channels_last,
    unless_convertible,
)
from armnn_py.graph import Array, Layer
from armnn_py.layers.resize import ResizeDescriptor, ResizeMethod


def _refusal(layer: Layer[ResizeDescriptor]) -> str | None:
    return unless_reals(layer) if layer.descriptor.method is ResizeMethod.BILINEAR else unless_convertible(layer)


@lowers(ResizeDescriptor, refusal=_refusal)
def resize(plan: Planner, layer: Layer[ResizeDescriptor]) -> None:
    source = layer.inputs[0]
    if source.info == layer.output.info:
        plan.bind(layer.output, plan.tensor(source))
    elif layer.descriptor.method is ResizeMethod.BILINEAR:
        _bilinear(plan, layer)
    else:
        _nearest(plan, layer)


@lru_cache(maxsize=256)
def _repeats_evenly(descriptor: ResizeDescriptor, length: int, target: int) -> bool:
    return np.array_equal(descriptor.nearest_inputs(length, target), np.arange(length).repeat(target // length))


def _nearest(plan: Planner, layer: Layer[ResizeDescriptor]) -> None:
    descriptor, view, shape = layer.descriptor, as_output_stores(plan, layer), layer.output.shape
    axes = descriptor.data_layout.index("W"), descriptor.data_layout.index("H")
    for axis in axes:
        if not _repeats_evenly(descriptor, view.shape[axis], shape[axis]):
            view = taken(plan, view, axis, descriptor.nearest_inputs(view.shape[axis], shape[axis]))
    repeated = tuple(size for have, want in zip(view.shape, shape, strict=True) for size in (have, want // have))
    bind_reshaped(plan, layer.output, view.indexed((slice(None), None) * 4).broadcast_to(repeated))


@lru_cache(maxsize=256)
def _linear_inputs(descriptor: ResizeDescriptor, length: int, target: int) -> tuple[Array, Array]:
    pairs, weights = descriptor.linear_inputs(length, target)
    return pairs.astype(np.int32), weights


def _bilinear(plan: Planner, layer: Layer[ResizeDescriptor]) -> None:
    descriptor, source = layer.descriptor, layer.inputs[0]
    image = compact(plan, to_channels_last(plan.tensor(source), descriptor.data_layout))
    output = image_output(plan, layer.output, descriptor.data_layout)
    (batch, height, width, channels), (input_height, input_width) = output.shape, image.shape[1:3]
    row_pairs, row_weights = _linear_inputs(descriptor, input_height, height)
    column_pairs, column_weights = _linear_inputs(descriptor, input_width, width)
    plan.step(
        "bilinear_any",
        batch * height,
        output.size * 12 / plan.target.vector_bytes,
        scratch=4 * ((3 * width + input_width) * channels + 4 * 32),
        input=image,
        output=output,
        source=format_of(source.info),
        target=format_of(layer.output.info),
        input_height=input_height,
        input_width=input_width,
        height=height,
        width=width,
        channels=channels,
        output_stride=output.row_stride,
        row_pairs=row_pairs,
        column_pairs=column_pairs,
        row_weights=row_weights,
        column_weights=column_weights,
    )
