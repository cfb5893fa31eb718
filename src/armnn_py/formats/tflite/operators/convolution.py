"""Convolutions, pooling and matrix products."""

from __future__ import annotations

import struct
from functools import partial
from typing import Any

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tflite import schema
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.formats.waiting import NotKnownYet
from armnn_py.graph import OPEN, OutputSlot, Quantization, Shape, TensorInfo
from armnn_py.layers.conversion import QuantizeDescriptor
from armnn_py.layers.convolution import (
    Convolution2dDescriptor,
    Convolution3dDescriptor,
    DepthwiseConvolution2dDescriptor,
    TransposeConvolution2dDescriptor,
)
from armnn_py.layers.elementwise import BinaryOperation, ElementwiseBinaryDescriptor
from armnn_py.layers.matmul import BatchMatMulDescriptor, FullyConnectedDescriptor
from armnn_py.layers.movement import TransposeDescriptor
from armnn_py.layers.pooling import Pooling2dDescriptor, Pooling3dDescriptor, PoolingAlgorithm
from armnn_py.layers.shapes import require, require_rank
from armnn_py.layers.window import DataLayout, Padding

_PADDINGS = {schema.SAME: Padding.SAME_UPPER, schema.VALID: Padding.EXPLICIT}


def _window(options: dict[str, Any], layout: DataLayout = DataLayout.NHWC) -> dict[str, Any]:
    """The descriptor fields that all windowed operators share."""
    if options["padding"] not in _PADDINGS:
        raise UnsupportedError(f"padding {options['padding']}")
    require(options["stride_w"] > 0 and options["stride_h"] > 0, "its strides must be positive")
    return {
        "padding": _PADDINGS[options["padding"]],
        "stride_x": options["stride_w"],
        "stride_y": options["stride_h"],
        "dilation_x": options.get("dilation_w", 1),
        "dilation_y": options.get("dilation_h", 1),
        "data_layout": layout,
    }


def _parameters(node: Node, bias: int = 2) -> list[OutputSlot]:
    """The weights and, if there is one, the bias."""
    parameters = [node.weights(1)] if node.optional(bias) is None else [node.weights(1), node.weights(bias)]
    is_float = node.output.dtype.kind == "f"
    if any((slot.info.dtype.kind == "f") != is_float for slot in parameters):
        raise UnsupportedError(f"{node.output.dtype} with parameters of {parameters[-1].info.dtype}")
    return parameters


@translates("CONV_2D", 8, "Conv2D")
def _convolution(node: Node) -> OutputSlot:
    require_rank(node[0].shape, 4)
    require_rank(node[1].shape, 4, "the weights")
    channels, depth = node[0].shape[3], node[1].shape[3]
    if OPEN in (channels, depth):
        raise NotKnownYet(sizes=True)
    parameters, groups = _parameters(node), max(channels // max(depth, 1), 1)
    descriptor = Convolution2dDescriptor(**_window(node.options), bias_enabled=len(parameters) > 1, groups=groups)
    return node.emit(descriptor, node[0], *parameters)


@translates("DEPTHWISE_CONV_2D", 7, "DepthwiseConv2D")
def _depthwise(node: Node) -> OutputSlot:
    parameters = _parameters(node)
    descriptor = DepthwiseConvolution2dDescriptor(**_window(node.options), bias_enabled=len(parameters) > 1)
    return node.emit(descriptor, node[0], *parameters)


@translates("CONV_3D", 1, "Conv3D")
def _convolution_3d(node: Node) -> OutputSlot:
    fields = _window(node.options, DataLayout.NDHWC)
    fields |= {"stride_z": node.options["stride_d"], "dilation_z": node.options["dilation_d"]}
    parameters = _parameters(node)
    return node.emit(Convolution3dDescriptor(**fields, bias_enabled=len(parameters) > 1), node[0], *parameters)


def _transposed(options: dict[str, Any], shape: Shape, kernel: Shape) -> TransposeConvolution2dDescriptor:
    """With SAME padding, the result is cropped by what the forward convolution would pad."""
    descriptor = TransposeConvolution2dDescriptor(**_window(options), output_shape=shape)
    require(all(size > 0 for size in shape[1:3]), f"{shape} is not an output shape")
    if descriptor.padding is Padding.EXPLICIT:
        return descriptor
    vertical, horizontal = Convolution2dDescriptor(**_window(options)).windows(shape, kernel)
    return descriptor.replace(pad_top=vertical.before, pad_left=horizontal.before, padding=Padding.EXPLICIT)


@translates("TRANSPOSE_CONV", 5, "TransposeConv", shape_operands=(0,))
def _transpose_convolution(node: Node) -> OutputSlot:
    descriptor = _transposed(node.options, node.integers(0, 4), node.static_shape(1))
    parameters = _parameters(node, bias=3)
    return node.emit(descriptor.replace(bias_enabled=len(parameters) > 1), node[2], *parameters)


@translates("CONV_3D_TRANSPOSE", 1, "Conv3D", shape_operands=(0,))
def _transpose_convolution_3d(node: Node) -> OutputSlot:
    """The weights are [D, H, W, O, I]."""
    if node.output.dtype.kind != "f":
        raise UnsupportedError(f"{node.output.dtype}")
    require_rank(node.static_shape(1), 5, "the weights")
    require_rank(node.static_shape(2), 5)
    options, (_, depth, height, width, _) = node.options, node.integers(0, 5)
    weights, *bias = _parameters(node, bias=3)
    planar = _transposed(options, (OPEN, height, width, OPEN), (OPEN, *weights.shape[1:3], OPEN))
    depth_options = options | {"stride_h": options["stride_d"], "dilation_h": options["dilation_d"]}
    along_depth = _transposed(depth_options, (OPEN, depth, 1, OPEN), (OPEN, weights.shape[0], 1, OPEN))
    weights = node.step(TransposeDescriptor((3, 0, 1, 2, 4)), weights)
    from armnn_py.formats.overlap import transpose_convolve_volume

    result = transpose_convolve_volume(node.step, node[2], weights, planar, along_depth)
    return (
        node.emit(ElementwiseBinaryDescriptor(BinaryOperation.ADD), result, *bias) if bias else node.activated(result)
    )


@translates("custom 'Convolution2DTransposeBias'")
def _mediapipe_transpose_convolution(node: Node) -> OutputSlot:
    """Its options are a C struct, in which padding counts from 1."""
    require(len(node.options["custom"]) >= 12, "its options are too short")
    if any(node.options["custom"][12:16]):
        raise UnsupportedError("fused activation")
    padding, stride_w, stride_h = struct.unpack_from("<3i", node.options["custom"])
    window = _window({"padding": padding - 1, "stride_w": stride_w, "stride_h": stride_h})
    parameters = _parameters(node)
    return node.emit(TransposeConvolution2dDescriptor(**window, bias_enabled=len(parameters) > 1), node[0], *parameters)


def _pool(algorithm: PoolingAlgorithm, node: Node) -> OutputSlot:
    size = {"pool_width": node.options["filter_w"], "pool_height": node.options["filter_h"]}
    return node.emit(Pooling2dDescriptor(algorithm, **size, **_window(node.options)), node[0])


translates("AVERAGE_POOL_2D", 3, "Pool2D", copies=(0,))(partial(_pool, PoolingAlgorithm.AVERAGE))
translates("MAX_POOL_2D", 3, "Pool2D", copies=(0,))(partial(_pool, PoolingAlgorithm.MAX))
translates("L2_POOL_2D", 1, "Pool2D")(partial(_pool, PoolingAlgorithm.L2))


def _pool_3d(algorithm: PoolingAlgorithm, node: Node) -> OutputSlot:
    options = node.custom_options({"ksize": list, "strides": list, "padding": str}, {"data_format": "NDHWC"})
    size, stride = options["ksize"], options["strides"]
    require(all(isinstance(each, int) for each in size + stride), "its sizes and strides must be integers")
    if options["data_format"] != "NDHWC" or size[::4] != [1, 1] or stride[::4] != [1, 1]:
        raise UnsupportedError("pooling across the batch or the channels")
    padding = {"SAME": schema.SAME, "VALID": schema.VALID}.get(options["padding"], options["padding"])
    fields = _window({"padding": padding, "stride_h": stride[2], "stride_w": stride[3]}, DataLayout.NDHWC)
    fields |= {"pool_depth": size[1], "pool_height": size[2], "pool_width": size[3], "stride_z": stride[1]}
    return node.emit(Pooling3dDescriptor(algorithm, **fields), node[0])


translates("custom 'AveragePool3D'")(partial(_pool_3d, PoolingAlgorithm.AVERAGE))
translates("custom 'MaxPool3D'")(partial(_pool_3d, PoolingAlgorithm.MAX))


@translates("FULLY_CONNECTED", 17, "FullyConnected")
def _fully_connected(node: Node) -> OutputSlot:
    if node.options["weights_format"]:
        raise UnsupportedError("shuffled weights")
    parameters = _parameters(node)
    descriptor = FullyConnectedDescriptor(
        bias_enabled=len(parameters) > 1, transpose_weight_matrix=True, keep_dims=node.options["keep_num_dims"]
    )
    x, codes = node[0], node[0].info.quantization
    if codes and x.info.dtype.itemsize == 1 and node.output.dtype == "int16":
        # The same steps fit 16 bits without a zero point, which makes it an ordinary int16x8 layer.
        x = node.step(QuantizeDescriptor(), x, info=TensorInfo(None, "int16", Quantization(codes.scale)))
    return node.emit(descriptor, x, *parameters)


@translates("BATCH_MATMUL", 5, "BatchMatMul")
def _batch_matmul(node: Node) -> OutputSlot:
    """TFLite's "adjoint" is the transpose."""
    transpose_x, transpose_y = node.options["adj_x"], node.options["adj_y"]
    if node[1].value is not None and node[1].info.rank == 2 and node[0].info.rank >= 2 and not transpose_x:
        descriptor = FullyConnectedDescriptor(transpose_weight_matrix=transpose_y, keep_dims=True)
        return node.emit(descriptor, node[0], node.weights(1))
    return node.emit(BatchMatMulDescriptor(transpose_x, transpose_y), node[0], node.weights(1))
