import pytest

from armnn_py import layers
from armnn_py.optimizer.passes import rescaling
from tests.support.rewriting import Graph, apply, assert_untouched, kinds


@pytest.mark.parametrize(
    ("size", "fields", "folds"),
    [(1, {}, True), (1, {"groups": 2}, True), (1, {"pad_top": 1}, False), (3, {"padding": "same_upper"}, False)],
)
def test_only_a_convolution_without_padding_takes_them_in(size, fields, folds):
    g, descriptor = Graph(), layers.Convolution2dDescriptor(data_layout="NHWC", **fields)
    x = g.binary("add", g.binary("mul", g.input(1, 5, 5, 6), -1.5), 0.25)
    apply(g.returning(g.add(descriptor, x, g.weights(4, size, size, 6 // descriptor.groups))), *rescaling.RULES)
    assert kinds(g) == (["Convolution2d"] if folds else ["Activation", "Convolution2d"])


def test_a_scale_for_each_channel_stays():
    g = Graph()
    assert_untouched(g.returning(g.binary("add", g.binary("mul", g.input(5, 6), g.weights(6)), 0.25)), *rescaling.RULES)
