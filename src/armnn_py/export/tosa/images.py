"""Pooling, resizing, and the geometry that they share with convolutions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from armnn_py import layers
from armnn_py.errors import UnsupportedError
from armnn_py.export.tosa.values import (
    Operand,
    converted,
    from_real,
    from_steps,
    is_8_bit,
    is_integer,
    real,
    scale,
    zero_point,
)
from armnn_py.formats.flatbuffer.schema import Fields
from armnn_py.formats.tosa import operators as tosa
from armnn_py.formats.tosa.operators import Tensor
from armnn_py.formats.tosa.schema import BILINEAR, DTYPES, MAX_KERNEL, MAX_SCALE, MAX_STRIDE, NEAREST, Op
from armnn_py.graph import Layer, Quantization, TensorInfo
from armnn_py.layers.window import Window

_MAX_NUMERATOR, _MAX_SHRINKING = 2**11, 16


def require_image(layer: Layer[Any], windows: Sequence[Window] = ()) -> None:
    if layer.descriptor.data_layout is not layers.DataLayout.NHWC:
        raise UnsupportedError("in another layout than NHWC")
    for window in windows:
        if (
            max(window.size * window.dilation, window.before, abs(window.after)) > MAX_KERNEL
            or window.stride > MAX_STRIDE
        ):
            raise UnsupportedError(f"with a window, stride or padding over {MAX_KERNEL}")


def sliding(x: Tensor, windows: Sequence[Window], zero: Any) -> tuple[Tensor, Fields]:
    """The image and the attributes `pad` and `stride`. TOSA wants the last window to end where the padding does."""
    reaches = [(each.output - 1) * each.stride + each.extent - each.before for each in windows]
    if min(reaches) <= 0:  # the windows see only padding
        x = tosa.pad(x, [(0, 0), *((each.before, 0) for each in windows), (0, 0)], np.ravel(zero)[0])
        return sliding(x, [each._replace(before=0) for each in windows], zero)
    lengths = list(map(min, reaches, x.shape[1:3]))
    sides = zip(windows, reaches, lengths, strict=True)
    pads = [side for each, reach, length in sides for side in (each.before, reach - length)]
    x = tosa.box(x, (0, 0, 0, 0), (x.shape[0], *lengths, x.shape[3]))
    return x, {"pad": pads, "stride": [each.stride for each in windows]}


def _as_codes(image: Operand, output: TensorInfo) -> tuple[Operand, TensorInfo]:
    """Plain bytes, as ONNX's QOperator files pool and resize them, are quantised ones of scale 1."""
    if not (is_integer(image.info) and image.tensor.dtype == np.int8 and image.info.same_type(output)):
        return image, output
    source, output = (info.with_type(info.dtype, Quantization(1.0)) for info in (image.info, output))
    return image._replace(info=source), output


def pool(layer: Layer[layers.Pooling2dDescriptor], image: Operand) -> Tensor:
    descriptor, output = layer.descriptor, layer.output.info
    windows, is_maximum = descriptor.windows(image.info.dims), descriptor.pool_type is layers.PoolingAlgorithm.MAX
    require_image(layer, windows)
    image, output = _as_codes(image, output) if is_maximum else (image, output)
    if any(each.dilation > 1 and each.size > 1 for each in windows):
        raise UnsupportedError("with dilation")
    # An average is rounded at the input's scale, which must be fine enough for the output's.
    in_8_bits = is_8_bit(image.info, output) and (is_maximum or scale(image.info) <= scale(output))
    x, zero = (image.tensor, zero_point(image.info)) if in_8_bits else (real(image), 0)
    if not is_maximum and descriptor.padding_method is layers.PaddingMethod.IGNORE_VALUE:  # TOSA never counts its own
        x = tosa.pad(x, [(0, 0), *((each.before, each.after) for each in windows), (0, 0)], zero)
        windows = windows[0]._replace(before=0), windows[1]._replace(before=0)
    sizes = zip(windows, x.shape[1:3], strict=True)
    if any(each.before >= each.size or (each.output - 1) * each.stride - each.before >= size for each, size in sizes):
        raise UnsupportedError("with a window that holds only padding")
    x, attributes = sliding(x, windows, zero)
    attributes["kernel"] = [each.size for each in windows]
    if is_maximum:
        result = tosa.operator(Op.MAX_POOL2D, [x], output.dims, **attributes)
    else:
        zeros, sums = [tosa.constant([zero], x.dtype)] * 2, np.dtype(np.int32 if in_8_bits else np.float32)
        result = tosa.operator(Op.AVG_POOL2D, [x, *zeros], output.dims, acc_type=DTYPES[sums], **attributes)
    return converted(Operand(result, image.info), output) if in_8_bits else from_real(result, output)


class _Sampling(NamedTuple):
    """Output `o` lies at input `(o * step + offset) / unit`, and the last one `border / unit` past the last input."""

    unit: int
    step: int
    offset: int
    border: int


def _sampling(descriptor: layers.ResizeDescriptor, length: int, target: int) -> _Sampling | None:
    """None if RESIZE cannot read the pixels that the layer does."""
    corner = int(descriptor.align_corners and target > 1 and length > 1)
    step, half = Fraction(length - corner, target - corner), Fraction(1, 2)
    if not Fraction(1, MAX_SCALE) <= step < _MAX_SHRINKING:
        return None
    centred, last = step / 2 - half, length - 1
    if descriptor.method is layers.ResizeMethod.BILINEAR:
        return _in_units(centred if descriptor.half_pixel_centers else Fraction(0), step, last, target)
    # Any start that picks the same pixels will do, and NPUs know the first best. The layer's own coordinates are
    # float32, so it may be that none does.
    for start in (centred, Fraction(0), -half):
        if sampling := _in_units(start, step, last, target):
            places = np.arange(target, dtype=np.int64) * sampling.step + sampling.offset
            nearest = (2 * places + sampling.unit) // (2 * sampling.unit)
            if np.array_equal(nearest.clip(0, last), descriptor.nearest_inputs(length, target)):
                return sampling
    return None


def _in_units(start: Fraction, step: Fraction, last_input: int, outputs: int) -> _Sampling | None:
    unit, border = math.lcm(step.denominator, start.denominator), start + (outputs - 1) * step - last_input
    return _Sampling(unit, *(int(each * unit) for each in (step, start, border))) if unit <= _MAX_NUMERATOR else None


def resize_samplings(layer: Layer[layers.ResizeDescriptor]) -> tuple[_Sampling, _Sampling] | None:
    rows, columns = (
        _sampling(layer.descriptor, layer.inputs[0].shape[axis], layer.output.shape[axis]) for axis in (1, 2)
    )
    return (rows, columns) if rows and columns else None


def resize(layer: Layer[layers.ResizeDescriptor], image: Operand) -> Tensor:
    require_image(layer)
    (image, output), samplings = _as_codes(image, layer.output.info), resize_samplings(layer)
    if samplings is None or is_integer(image.info):
        raise UnsupportedError(f"of {image.info.dtype}")
    rows, columns = samplings
    geometry = [
        (rows.unit, rows.step, columns.unit, columns.step),
        (rows.offset, columns.offset),
        (rows.border, columns.border),
    ]

    def resized(x: Tensor, mode: int, dtype: Any = None) -> Tensor:
        return tosa.operator(Op.RESIZE, [x, *map(tosa.shape_operand, geometry)], output.dims, dtype, mode=mode)

    is_nearest = layer.descriptor.method is layers.ResizeMethod.NEAREST_NEIGHBOR
    if not is_8_bit(image.info, output):
        return from_real(resized(real(image), NEAREST if is_nearest else BILINEAR), output)
    if is_nearest:
        return resized(converted(image, output), NEAREST)
    weight = rows.unit * columns.unit  # of all four pixels together
    sums = resized(image.tensor, BILINEAR, np.int32)
    if image.info.same_type(output):  # a weighted mean of codes is the code of the mean
        return tosa.rescale(sums, 1 / weight, np.int8)
    return from_steps(tosa.subtract(sums, zero_point(image.info) * weight), scale(image.info) / weight, output)
