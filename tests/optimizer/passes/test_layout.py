import sys

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN
from armnn_py.optimizer.passes.layout import prefer_channels_last
from tests.support.rewriting import Graph, apply, assert_untouched, canonicalize, kinds, only

BETWEEN_CONVOLUTIONS = {
    "residual": lambda g, x: g.binary("add", g.activation("relu", g.convolution(x)), x),
    "per-channel constant": lambda g, x: g.add(layers.PreluDescriptor(), x, g.weights(4, 1, 1)),
    "per-column constant": lambda g, x: g.binary("mul", x, g.weights(6)),
    "squeeze and excite": lambda g, x: g.binary("mul", x, g.convolution(g.add(layers.MeanDescriptor((2, 3), True), x))),
    "split and concat": lambda g, x: g.add(
        layers.ConcatDescriptor(-3), *g.add(layers.SplitterDescriptor.along(1, (1, 3), 4), x)[::-1]
    ),
    "slice": lambda g, x: g.add(layers.SliceDescriptor((0, 1, 0, 2), (-1, 2, 5, 3)), x),
    "strided slice": lambda g, x: g.add(layers.StridedSliceDescriptor((0, -1), (0, 0), (1, -1), 1, 1), x),
    "pad": lambda g, x: g.add(layers.PadDescriptor(((0, 0), (0, 0), (1, 2), (2, 0)), 0, "reflect"), x),
    "softmax": lambda g, x: g.add(layers.SoftmaxDescriptor(axis=1), x),
    "gather": lambda g, x: g.add(layers.GatherDescriptor(1), x, np.int32([3, 0])),
    "tile": lambda g, x: g.add(layers.TileDescriptor((1, 2, 1, 3)), x),
    "resize": lambda g, x: g.add(layers.ResizeDescriptor(7, 9), x),
    "depth to space": lambda g, x: g.add(layers.DepthToSpaceDescriptor(2, "NCHW"), x),
    "instance norm": lambda g, x: g.add(layers.InstanceNormalizationDescriptor(), x),
    "local response norm": lambda g, x: g.add(layers.NormalizationDescriptor(norm_size=3, alpha=1, beta=1, k=1), x),
    "transposed convolution": lambda g, x: g.add(
        layers.TransposeConvolution2dDescriptor(stride_x=2, output_shape=(1, 3, 6, 13)), x, g.weights(3, 4, 2, 2)
    ),
    "quantisation": lambda g, x: g.dequantize(g.quantize(x, 1)),
    "flat activation": lambda g, x: g.reshape(g.activation("sigmoid", g.reshape(x, -1, 4, 30)), -1, 4, 5, 6),
}


@pytest.mark.parametrize("batch", [2, OPEN])
@pytest.mark.parametrize("name", BETWEEN_CONVOLUTIONS)
def test_transposes_remain_only_at_the_edges(name, batch):
    g = Graph()
    g.returning(g.convolution(BETWEEN_CONVOLUTIONS[name](g, g.convolution(g.input(batch, 3, 5, 6)))))
    apply(g, prefer_channels_last)
    assert "Transpose" not in kinds(g)[1:-1]
    assert all(getattr(layer.descriptor, "data_layout", "NHWC") == "NHWC" for layer in g)


def test_a_channel_shuffle_moves_to_the_last_axis():
    g = Graph()
    parts = g.transpose(g.reshape(g.convolution(g.input(1, 3, 5, 5), 6), 1, 2, 3, 5, 5), 0, 2, 1, 3, 4)
    apply(g.returning(g.convolution(g.reshape(parts, 1, 6, 5, 5))), canonicalize)
    orders = [layer.descriptor.axes for layer in g if layer.type == "Transpose"]
    assert orders == [(0, 2, 3, 1), (0, 1, 2, 4, 3), (0, 3, 1, 2)]


def test_a_detection_head_needs_no_transpose():
    g = Graph()
    x, levels = g.input(1, 3, 8, 8), []
    for stride in (1, 2):
        parts = [g.convolution(x, filters, stride_x=stride) for filters in (4, 1, 8)]
        levels.append(g.reshape(g.add(layers.ConcatDescriptor(1), *parts), 1, 13, -1))
    apply(g.returning(g.transpose(g.add(layers.ConcatDescriptor(2), *levels), 0, 2, 1)), canonicalize)
    assert kinds(g).count("Transpose") == 1


@pytest.mark.parametrize("descriptor", [layers.MeanDescriptor((2, 3)), layers.ArgMinMaxDescriptor("max", 1)], ids=repr)
def test_a_layer_that_drops_axes_swallows_the_transpose(descriptor):
    g = Graph()
    apply(g.returning(g.add(descriptor, g.convolution(g.input(2, 3, 4, 5)))), prefer_channels_last)
    assert kinds(g) == ["Transpose", "Convolution2d", descriptor.layer_type]


def test_an_activation_stays_beside_its_convolution_and_the_weights_are_a_view():
    g = Graph()
    g.returning(g.activation("relu", g.convolution(g.input(1, 3, 5, 5), size=3, name="conv")))
    weights = only(g, "Convolution2d").inputs[1].value
    apply(g, prefer_channels_last)
    assert kinds(g) == ["Transpose", "Convolution2d", "Activation", "Transpose"]
    assert np.shares_memory(only(g, "Convolution2d").inputs[1].value, weights)
    assert only(g, "Convolution2d").name == "conv"


def test_a_transpose_is_not_traded_for_more():
    g = Graph()
    x = g.transpose(g.input(4, 5), 1, 0)
    assert_untouched(g.returning(g.binary("add", x, g.input(5, 4))), prefer_channels_last)


def test_a_tensor_plus_its_own_transpose():
    g = Graph()
    x = g.activation("relu", g.transpose(g.input(5, 5), 1, 0))
    apply(g.returning(g.transpose(g.binary("sub", x, g.transpose(x, 1, 0)), 1, 0)), prefer_channels_last)
    assert kinds(g).count("Transpose") == 1


CHAINS = {
    "convolutions": lambda g, x, i: g.activation("relu", x) if i % 2 else g.convolution(x),
    "transposes": lambda g, x, i: g.activation("sigmoid", x) if i % 2 else g.transpose(x, 0, 2, 3, 1),
    "products": lambda g, x, i: g.binary("mul", x, 1.01),
}


@pytest.mark.parametrize("name", CHAINS)
def test_work_grows_in_proportion_to_the_layers(name):
    def calls(length):
        g = Graph()
        x = g.input(1, 4, 4, 4)
        for i in range(length):
            x = CHAINS[name](g, x, i)
        g.returning(x)
        events, earlier = [], sys.getprofile()
        sys.setprofile(lambda frame, event, argument: events.append(event))
        try:
            canonicalize(g)
        finally:
            sys.setprofile(earlier)
        return len(events)

    assert calls(300) < 12 * calls(30)


@pytest.mark.parametrize("kind", ["max", "average"])
@pytest.mark.parametrize("follows_convolution", [False, True])
def test_pooling_needs_no_transposes_of_its_own(kind, follows_convolution):
    g = Graph()
    x = g.input(2, 3, 4, 40)
    x = g.binary("mul", g.convolution(x, 3) if follows_convolution else x, g.weights(4, 1))
    pooled = g.add(layers.Pooling2dDescriptor(kind, 1, 1, 1, 1, 3, 3, 1, 1, data_layout="NCHW"), x)
    apply(g.returning(g.binary("sub", pooled, x)), canonicalize)
    assert kinds(g).count("Transpose") == 2 * follows_convolution
