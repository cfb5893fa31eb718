import math

import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, Quantization
from armnn_py.optimizer.passes.windows import RULES
from tests.support.rewriting import Graph, apply, kinds, only

BORDER = ((0, 0), (0, 0), (1, 0), (1, 1))


def pooling(kind, size=3, **fields):
    return layers.Pooling2dDescriptor(kind, pool_width=size, pool_height=size, stride_x=2, stride_y=2, **fields)


@pytest.mark.parametrize(
    ("pad", "fields", "height", "folds"),
    [
        (layers.PadDescriptor(BORDER), {"pad_top": 1}, OPEN, True),
        (layers.PadDescriptor(BORDER), {"padding": "same_upper", "stride_y": 2}, 5, True),
        (layers.PadDescriptor(BORDER), {"padding": "same_upper", "stride_y": 2}, OPEN, False),
        (layers.PadDescriptor(BORDER, 1), {}, 5, False),
        (layers.PadDescriptor(BORDER, 0, "reflect"), {}, 5, False),
        (layers.PadDescriptor(BORDER), {"data_layout": "NHWC"}, 5, False),
    ],
)
def test_pad_into_convolution(pad, fields, height, folds):
    g = Graph()
    apply(g.returning(g.convolution(g.add(pad, g.input(1, 3, height, 5)), size=3, **fields)), *RULES)
    assert ("Pad" not in kinds(g)) == folds


@pytest.mark.parametrize(("value", "folds"), [(7, True), (0, False)])
def test_a_quantised_pad_folds_if_it_holds_the_zero_point(value, folds):
    g = Graph()
    x = g.add(layers.PadDescriptor(BORDER, value), g.input(1, 2, 4, 4, dtype="int8", quantization=Quantization(1, 7)))
    weights = g.add_constant(g.random.integers(-9, 9, (1, 3, 3, 2), "int8"), Quantization(0.02))
    apply(g.returning(g.add(layers.DepthwiseConvolution2dDescriptor(), x, weights)), *RULES)
    assert ("Pad" not in kinds(g)) == folds


@pytest.mark.parametrize(
    ("descriptor", "value", "after_relu", "folds"),
    [
        (pooling("average"), 0, False, True),
        (pooling("l2", pad_top=1, padding_method="ignore_value"), 0, False, True),
        (pooling("average", pad_top=1), 0, False, False),
        (pooling("average", output_shape_rounding="ceiling"), 0, False, False),
        (pooling("max"), -math.inf, False, True),
        (pooling("max"), 0, False, False),
        (pooling("max"), 0, True, True),
        (pooling("max", size=1), -math.inf, False, False),
    ],
)
def test_pad_into_pooling_only_where_it_is_exact(descriptor, value, after_relu, folds):
    g = Graph()
    x = g.input(1, 8, 6, 6)
    padded = g.add(layers.PadDescriptor(BORDER, value), g.activation("relu", x) if after_relu else x)
    apply(g.returning(g.add(descriptor, padded)), *RULES)
    assert ("Pad" not in kinds(g)) == folds


@pytest.mark.parametrize(
    ("descriptor", "becomes"),
    [
        (pooling("average"), "Mean"),
        (pooling("average", data_layout="NHWC"), "Mean"),
        (pooling("max"), "Reduce"),
        (pooling("average", pad_top=1), "Pooling2d"),
        (pooling("average", size=2), "Pooling2d"),
    ],
)
def test_global_pooling_is_a_reduction(descriptor, becomes):
    g = Graph()
    apply(g.returning(g.add(descriptor, g.input(OPEN, 3, 3, 3))), *RULES)
    assert kinds(g) == [becomes]


@pytest.mark.parametrize("padding", ["explicit", "same_upper"])
@pytest.mark.parametrize("stride", [1, 2])
def test_space_to_batch_around_a_convolution_is_dilation(stride, padding):
    g = Graph()
    x = g.add(layers.SpaceToBatchNdDescriptor((2, 3), ((2, 3), (3, 5)), "NHWC"), g.input(2, 7, 7, 2))
    x = g.activation("relu", g.convolution(x, size=3, data_layout="NHWC", stride_x=stride, padding=padding))
    apply(g.returning(g.add(layers.BatchToSpaceNdDescriptor((2, 3), ((0, 1), (0, 2)), "NHWC"), x)), *RULES)
    assert (kinds(g) == ["Convolution2d", "Activation"]) == (stride == 1)
    assert only(g, "Convolution2d").descriptor.dilation_x == (3 if stride == 1 else 1)
