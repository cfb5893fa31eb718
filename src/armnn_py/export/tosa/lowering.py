"""The decompositions that TOSA needs: for layers that it has no operator for, or only a narrower one."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from armnn_py import layers
from armnn_py.export.tosa.images import resize_samplings
from armnn_py.export.tosa.tables import table_input
from armnn_py.export.tosa.values import is_8_bit, scale
from armnn_py.formats.decompositions import (
    arithmetic,
    attention,
    block_quantized,
    blocks,
    decompose,
    movement,
    normalization,
    windows,
)
from armnn_py.formats.decompositions.building import Term, instead
from armnn_py.formats.decompositions.narrowing import narrow_int64
from armnn_py.formats.tosa.schema import DTYPES
from armnn_py.graph import Layer, Network, Quantization
from armnn_py.graph.rewrite import Replacement, Rule, rule
from armnn_py.layers import ActivationFunction, PaddingMode, UnaryOperation


def _elu(d: Any, x: Term) -> Term:
    return x.activation("relu") + x.activation("bounded_relu", 0, -math.inf).unary("exp").linear(d.a, -d.a)


_FORMULAS: arithmetic.Formulas = {
    **{member: arithmetic.FORMULAS[member] for member in arithmetic.FORMULAS if type(member) is ActivationFunction},
    ActivationFunction.SOFT_RELU: arithmetic.soft_relu,
    ActivationFunction.ELU: _elu,
    ActivationFunction.HARD_SWISH: lambda d, x: x * x.activation("hard_sigmoid", 1 / 6, 0.5),
    ActivationFunction.GELU: lambda d, x: x * x.linear(math.sqrt(0.5)).unary("erf").linear(0.5, 0.5),
    UnaryOperation.EXPM1: lambda d, x: x.unary("exp").linear(1, -1),
    UnaryOperation.LOG1P: lambda d, x: x.linear(1, 1).unary("log"),
    UnaryOperation.TAN: lambda d, x: x.unary("sin") / x.unary("cos"),
}


def _only_if(condition: Callable[[Layer[Any]], bool], shared: Rule) -> Rule:
    return shared._replace(apply=lambda network, layer: shared.apply(network, layer) if condition(layer) else None)


def _has_stride(layer: Layer[layers.StridedSliceDescriptor]) -> bool:
    return any(each.step != 1 and len(each) > 1 for each in movement.sliced_ranges(layer))


@rule(layers.Pooling2dDescriptor)
def finer_average_as_convolution(network: Network, layer: Layer[layers.Pooling2dDescriptor]) -> Replacement:
    """AVG_POOL2D rounds at its input's scale. A filter of ones keeps the exact sums."""
    descriptor, (image,) = layer.descriptor, layer.inputs
    is_finer = is_8_bit(image.info, layer.output.info) and scale(layer.output.info) < scale(image.info)
    if descriptor.pool_type is not layers.PoolingAlgorithm.AVERAGE or not is_finer:
        return None
    rows, columns = descriptor.windows(image.shape)
    for each, length in zip((rows, columns), image.shape[1:3], strict=True):
        if each.before or each.dilation > 1 or each.output != (length - each.size) // each.stride + 1:
            return None  # some window is not all on the image
    ones = np.ones((1, rows.size, columns.size, image.shape[3]), np.int8)
    filters = layers.DepthwiseConvolution2dDescriptor(
        stride_y=rows.stride, stride_x=columns.stride, data_layout=descriptor.data_layout
    )
    weights = network.add_constant(ones, Quantization(1 / (rows.size * columns.size)), copy=False)
    return instead(network, layer, filters, image, weights)


_RULES = (
    *block_quantized.RULES,
    *attention.RULES,
    windows.spell_out_transposed_kernel,
    windows.split_groups,
    windows.split_groups_of_volume,
    windows.resample_by_gather,
    windows.l2_pool_as_average,
    finer_average_as_convolution,
    _only_if(lambda layer: resize_samplings(layer) is None, movement.resize_by_gather),
    _only_if(lambda layer: table_input(layer) is None, arithmetic.by_formula(_FORMULAS)),
    _only_if(lambda layer: layer.output.info.dtype in DTYPES, arithmetic.floor_integer_division),
    arithmetic.one_hot_as_select,
    *normalization.RULES,
    *blocks.RULES,
    movement.copy_as_reshape,
    movement.broadcast_as_tile,
    movement.pad_by_gather(PaddingMode.EDGE, PaddingMode.WRAP, PaddingMode.REFLECT, PaddingMode.SYMMETRIC),
    _only_if(_has_stride, movement.strided_slice_by_gather),
    movement.reverse_by_gather,
    movement.shuffle_by_gather,
    movement.gather_nd_as_gather,
    movement.known_result_as_constant,
)


def lower(network: Network) -> None:
    narrow_int64(network)
    decompose(network, _RULES)
