import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN
from armnn_py.optimizer.passes.enlarging import RULES
from tests.support.rewriting import Graph, apply, assert_untouched, canonicalize, evaluate, kinds


def resized(g, channels, size=6, method="bilinear", **fields):
    x = g.activation("relu", g.input(OPEN, 3, 3, channels))
    return g.add(layers.ResizeDescriptor(size, size, method, "NHWC", **fields), x)


def convolution(g, x, filters=4, **fields):
    return g.convolution(x, filters, data_layout="NHWC", bias_enabled=True, **fields)


@pytest.mark.parametrize("method", ["bilinear", "nearest_neighbor"])
@pytest.mark.parametrize("fields", [{}, {"align_corners": True}, {"half_pixel_centers": True}], ids=str)
def test_a_pointwise_convolution_goes_first(fields, method):
    g = Graph()
    apply(g.returning(convolution(g, resized(g, 64, method=method, **fields))), *RULES)
    assert kinds(g)[:3] == ["Activation", "Convolution2d", "Resize"]


def test_a_patch_of_zeros_still_gives_exactly_the_bias():
    g = Graph()
    y = convolution(g, resized(g, 64, size=7), 40)
    bias = y.layer.inputs[2].value
    apply(g.returning(y), *RULES)
    assert kinds(g)[1:3] == ["Convolution2d", "Resize"]
    assert (evaluate(g, [np.zeros((1, 3, 3, 64), np.float32)])[0] == bias).all()


def test_pixels_that_could_cancel_are_blended_first():
    g = Graph()
    x = g.add(layers.ResizeDescriptor(6, 6, "bilinear", "NHWC"), g.input(1, 3, 3, 64))
    assert_untouched(g.returning(convolution(g, x)), *RULES)


@pytest.mark.parametrize("fields", [{"size": 3}, {"pad_top": 1}, {"stride_x": 2}, {"filters": 16}], ids=str)
def test_other_convolutions_stay(fields):
    g = Graph()
    assert_untouched(g.returning(convolution(g, resized(g, 8, method="nearest_neighbor"), **fields)), *RULES)


def test_a_convolution_stays_after_an_image_shrinks():
    g = Graph()
    assert_untouched(g.returning(convolution(g, resized(g, 64, size=2))), *RULES)


@pytest.mark.parametrize("order", [1, -1])
def test_the_enlarged_part_of_a_concat_is_convolved_while_it_is_small(order):
    g = Graph()
    joined = g.add(layers.ConcatDescriptor(-1), *[resized(g, 64), g.input(OPEN, 6, 6, 5)][::order])
    apply(g.returning(convolution(g, joined), convolution(g, joined, 7)), canonicalize)
    assert "Concat" not in kinds(g)
    shapes = sorted(layer.inputs[0].shape[1:] for layer in g if layer.type == "Convolution2d")
    assert shapes == [(3, 3, 64), (3, 3, 64), (6, 6, 5), (6, 6, 5)]


def test_a_concat_that_is_needed_anyway_stays_whole():
    g = Graph()
    joined = g.add(layers.ConcatDescriptor(3), resized(g, 64), g.input(OPEN, 6, 6, 5))
    assert_untouched(g.returning(convolution(g, joined), joined), *RULES)
