"""Layers that move elements without computing."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer, Array, Shape
from armnn_py.gpu.elements import arithmetic_refusal, lanes, storage_refusal, word_name, zero_point
from armnn_py.gpu.lowering.elementwise import converted
from armnn_py.gpu.memory import Tensor
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.strides import Strided, walk
from armnn_py.integers import ceil_div


def copy_refusal(layer: AnyLayer) -> str | None:
    """For layers that copy stored values, whatever their quantisation."""
    source, target = layer.inputs[0].info, layer.output.info
    return storage_refusal(source) if source.dtype == target.dtype else f"it cannot copy {source} to {target}"


def refusal(layer: AnyLayer) -> str | None:
    """For layers that requantise their inputs to their outputs."""
    infos = [slot.info for slot in (*layer.inputs, *layer.outputs)]
    is_plain = all(info.dtype == infos[0].dtype and info.quantization is None for info in infos)
    return storage_refusal(infos[0]) if is_plain else arithmetic_refusal(*infos)


def reshape(planner: Planner, layer: AnyLayer) -> None:
    planner.alias(layer.output, planner.tensor(layer.inputs[0]))


def transpose(planner: Planner, layer: AnyLayer) -> None:
    planner.alias(layer.output, transposed(planner, planner.tensor(layer.inputs[0]), layer.descriptor.axes))


def take_parts(planner: Planner, layer: AnyLayer) -> None:
    for slot, part in zip(layer.outputs, _parts(planner, layer), strict=True):
        planner.alias(slot, part)


def split(planner: Planner, layer: AnyLayer) -> None:
    for slot, part in zip(layer.outputs, _parts(planner, layer), strict=True):
        planner.alias(slot, converted(planner, part, slot.info))


def _parts(planner: Planner, layer: AnyLayer) -> list[Tensor]:
    tensor = planner.tensor(layer.inputs[0])
    whole = Strided.dense(tensor.info.dims)
    return [gathered(planner, tensor, whole.indexed(index)) for index in layer.descriptor.indices(whole.shape)]


def concat(planner: Planner, layer: AnyLayer) -> None:
    shapes = [slot.shape for slot in layer.inputs]
    output = planner.output(layer.output)
    if layer.descriptor.view_origins:  # which may leave gaps
        _fill(planner, output, np.array(zero_point(output.info)))
    # Backwards, so that the first input wins an overlap.
    for slot, origin in reversed(list(zip(layer.inputs, layer.descriptor.origins(shapes), strict=True))):
        _place(planner, planner.tensor(slot), output, origin, slot.shape)


def stack(planner: Planner, layer: AnyLayer) -> None:
    output = planner.output(layer.output)
    shape, axis = layer.output.shape, layer.descriptor.axis % output.info.rank
    for position, slot in enumerate(layer.inputs):
        origin = [position if each == axis else 0 for each in range(len(shape))]
        _place(planner, planner.tensor(slot), output, origin, (*shape[:axis], 1, *shape[axis + 1 :]))


def pad(planner: Planner, layer: AnyLayer) -> None:
    descriptor, tensor = layer.descriptor, planner.tensor(layer.inputs[0])
    if descriptor.padding_mode is ann.PaddingMode.CONSTANT:
        output, value = planner.output(layer.output), np.array(float(descriptor.pad_value))
        if output.info.dtype.kind != "f":
            limits = np.iinfo(output.info.dtype)
            value = np.clip(np.nan_to_num(value), limits.min, limits.max)
        _fill(planner, output, value)
        _place(planner, tensor, output, [before for before, _ in descriptor.pad_list], tensor.info.dims)
        return
    tensor = converted(planner, tensor, layer.output.info)
    for axis, pads in reversed(list(enumerate(descriptor.pad_list))):
        positions = np.pad(np.arange(tensor.info.dims[axis]), pads, descriptor.padding_mode.value)
        tensor = taken(planner, tensor, axis, positions)
    planner.alias(layer.output, tensor)


def transposed(planner: Planner, tensor: Tensor, axes: Sequence[int]) -> Tensor:
    return gathered(planner, tensor, Strided.dense(tensor.info.dims).transposed(axes))


def gathered(planner: Planner, tensor: Tensor, view: Strided) -> Tensor:
    """A view's elements as a tensor. Nothing is copied if they already lie that way."""
    info = _reshaped(tensor.info, view.shape)
    if view.is_dense:
        return Tensor(tensor.memory, info)
    result = planner.temporary(info)
    _copy(planner, tensor, view, result, Strided.dense(view.shape))
    return result


def taken(planner: Planner, tensor: Tensor, axis: int, positions: Array) -> Tensor:
    """As `numpy.take`."""
    shape, width = tensor.info.dims, lanes(tensor.info)
    if np.array_equal(positions, np.arange(shape[axis])):
        return tensor
    result = planner.temporary(_reshaped(tensor.info, (*shape[:axis], len(positions), *shape[axis + 1 :])))
    inner = math.prod(shape[axis + 1 :])
    planner.launch(
        "take",
        {"WORD": word_name(tensor.info), "LANES": width},
        items=result.info.size // inner * ceil_div(inner, width),
        input=tensor,
        positions=planner.device.upload(positions.astype(np.int32)),
        output=result,
        length=shape[axis],
        count=len(positions),
        inner=inner,
    )
    return result


def _reshaped(info: ann.TensorInfo, shape: Shape) -> ann.TensorInfo:
    """Drops any scales along an axis: they would no longer fit, and a copy needs none."""
    has_axis = info.quantization is not None and info.quantization.axis is not None
    return ann.TensorInfo(shape, info.dtype, None if has_axis else info.quantization)


def _place(planner: Planner, part: Tensor, whole: Tensor, origin: Sequence[int], shape: Shape) -> None:
    box = Strided.dense(whole.info.dims).box(origin, shape)
    _copy(planner, converted(planner, part, whole.info), Strided.dense(shape), whole, box)


def _fill(planner: Planner, tensor: Tensor, stored: Array) -> None:
    value = Tensor(planner.device.upload(stored.astype(tensor.info.dtype)), tensor.info.with_shape(()))
    everywhere = Strided.dense(tensor.info.dims)
    _copy(planner, value, Strided.dense(()).broadcast_to(everywhere.shape), tensor, everywhere)


def _copy(planner: Planner, source: Tensor, source_view: Strided, target: Tensor, target_view: Strided) -> None:
    width = lanes(source.info)
    planner.launch(
        "copy",
        {"WORD": word_name(source.info), "LANES": width},
        **walk(source_view, target_view, width),
        input=source,
        output=target,
        input_start=source_view.start,
        output_start=target_view.start,
    )
