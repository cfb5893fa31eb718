"""Convolutions: dense, grouped, transposed and depthwise."""

from __future__ import annotations

import armnn_py as ann
from armnn_py.gpu.aliases import AnyLayer
from armnn_py.gpu.elements import lanes, zero_point
from armnn_py.gpu.lowering import filters
from armnn_py.gpu.lowering.movement import gathered
from armnn_py.gpu.lowering.product import Product, multiply, panels_of
from armnn_py.gpu.lowering.windows import layout_refusal, reach_refusal, window_arguments
from armnn_py.gpu.planner import Planner
from armnn_py.gpu.strides import Strided
from armnn_py.integers import ceil_div

_DEPTHWISE_TOTALS = 32  # registers
_DEPTHWISE_PIXELS = 4


def _windows(layer: AnyLayer) -> tuple[ann.Window, ann.Window]:
    windows: tuple[ann.Window, ann.Window] = layer.descriptor.windows(layer.inputs[0].shape, layer.inputs[1].shape)
    return windows


def refusal(layer: AnyLayer) -> str | None:
    _, rows, columns, depth = layer.inputs[1].shape
    is_depthwise = isinstance(layer.descriptor, ann.DepthwiseConvolution2dDescriptor)
    filter_axis, depth = (3, 1) if is_depthwise else (0, depth)
    reason = layout_refusal(layer) or reach_refusal(_windows(layer))
    return reason or filters.refusal(layer, filter_axis, rows * columns, depth)


def dense(planner: Planner, layer: AnyLayer) -> None:
    image, weights = layer.inputs[:2]
    windows, groups = _windows(layer), layer.descriptor.groups
    is_transposed = isinstance(layer.descriptor, ann.TransposeConvolution2dDescriptor)
    product = Product(image.shape, windows, weights.shape[3], weights.shape[0] // groups, groups, is_transposed)
    if all((window.size, window.stride, window.before, window.after) == (1, 1, 0, 0) for window in windows):
        product = Product.of_matrices(product.pixels, product.depth, product.filters, groups)
    multiply(planner, layer, product, planner.tensor(image), panels_of(planner, weights, product, filters_first=True))


def depthwise(planner: Planner, layer: AnyLayer) -> None:
    image, weights = planner.tensor(layer.inputs[0]), planner.tensor(layer.inputs[1])
    shape, (batch, height, width, channels) = image.info.dims, layer.output.shape
    taps, vector = weights.info.size // channels, max(lanes(image.info), planner.device.float_lanes)
    pixels = min(_DEPTHWISE_PIXELS, _DEPTHWISE_TOTALS // vector)
    # With several filters for each channel, the channels are repeated first.
    repeats = Strided.dense((image.info.size, 1)).broadcast_to((image.info.size, channels // shape[3]))
    planner.launch_with_epilogue(
        "depthwise",
        {**filters.term_macros(planner, layer), "LANES": vector, "PIXELS": pixels},
        macs=layer.output.info.size * taps,
        items=batch * height * ceil_div(width, pixels) * ceil_div(channels, vector),
        input=gathered(planner, image, repeats),
        weights=weights,
        filters=filters.filter_table(planner, layer, channels, taps, 1, vector),
        **window_arguments(_windows(layer), shape),
        channels=channels,
        input_zero_point=zero_point(image.info),
    )
