import itertools

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, Quantization, TensorInfo
from armnn_py.layers import AdditionDescriptor
from armnn_py.optimizer.passes import movement
from armnn_py.optimizer.passes.axes import inverse, permute, reshaped_axis, transpose_after_reshape
from tests.support.rewriting import Graph, apply, assert_untouched, kinds, only


def test_transpose_and_permute_with_one_mapping_cancel():
    g = Graph()
    y = g.add(layers.PermuteDescriptor((0, 2, 3, 1)), g.transpose(g.input(2, 3, 4, 5), 0, 2, 3, 1))
    apply(g.returning(y), movement.merge_transposes)
    assert kinds(g) == []


def test_neighbouring_transposes_merge():
    g = Graph()
    apply(g.returning(g.transpose(g.transpose(g.input(2, 3, 4), 1, 2, 0), 0, 2, 1)), movement.merge_transposes)
    assert only(g, "Transpose").descriptor.axes == (1, 0, 2)


def test_inverse_transposes_keep_a_change_of_quantisation():
    g = Graph()
    x = g.transpose(g.input(2, 3, dtype="int8", quantization=Quantization(1)), 1, 0)
    y = g.add(layers.TransposeDescriptor((1, 0)), x, output_info=TensorInfo(None, "int8", Quantization(2)))
    apply(g.returning(y), movement.merge_transposes)
    assert kinds(g) == ["Transpose"]


@pytest.mark.parametrize(
    ("shape", "becomes"),
    [
        ((1, 1, 4, 4), "Reshape"),
        ((OPEN, 4, 1, 1), "Reshape"),
        ((1, 2, 4, 4), "Transpose"),
        ((1, OPEN, 4, 1), "Transpose"),
    ],
)
def test_a_transpose_that_moves_no_data_is_a_reshape(shape, becomes):
    g = Graph()
    apply(g.returning(g.transpose(g.input(*shape), 0, 2, 3, 1)), movement.transpose_as_reshape)
    assert kinds(g) == [becomes]


def test_consecutive_reshapes_merge():
    g = Graph()
    apply(g.returning(g.reshape(g.reshape(g.input(OPEN, 6), -1, 2, 3), -1, 3)), movement.merge_reshapes)
    assert kinds(g) == ["Reshape"]


@pytest.mark.parametrize(("target", "first"), [((-1, 5, 12), "Reshape"), ((-1, 15, 4), "Transpose")])
def test_a_transpose_passes_a_reshape_that_merges_old_neighbours(target, first):
    g = Graph()
    y = g.reshape(g.transpose(g.input(OPEN, 3, 4, 5), 0, 3, 1, 2), *target)
    apply(g.returning(y), movement.sink_transpose_below_reshape)
    assert kinds(g)[0] == first


def test_every_sunk_transpose_is_right():
    x, found = np.arange(24).reshape(2, 1, 3, 4), 0
    targets = [
        t for rank in (1, 2, 3, 4) for t in itertools.product((1, 2, 3, 4, 6, 12), repeat=rank) if np.prod(t) == 24
    ]
    for axes, target in itertools.product(itertools.permutations(range(4)), targets):
        if (after := transpose_after_reshape(x.shape, axes, target)) is not None:
            found += 1
            sunk = x.reshape(permute(target, inverse(after))).transpose(after)
            assert np.array_equal(sunk, x.transpose(axes).reshape(target))
    assert found > 500


def test_where_a_reshape_puts_an_axis():
    assert reshaped_axis((OPEN, 4, 4), (OPEN, 4), 2) == 1
    assert reshaped_axis((4, 2, 2), (2, 2, 4), 0) is None


def test_a_residual_moves_up_to_the_convolution():
    g = Graph()
    image = g.convolution(g.input(1, 2, 3, 3))
    y = g.add(AdditionDescriptor(), g.input(1, 36), g.reshape(image, 1, 36))
    apply(g.returning(y), movement.addition_before_reshape)
    assert sorted(kinds(g)[:2]) + kinds(g)[2:] == ["Convolution2d", "Reshape", "Addition", "Reshape"]


def test_an_activation_moves_up_to_the_weights():
    g = Graph()
    y = g.activation("relu", g.reshape(g.convolution(g.input(1, 2, 3, 3)), 1, 36))
    apply(g.returning(y), movement.activation_before_reshape)
    assert kinds(g) == ["Convolution2d", "Activation", "Reshape"]


@pytest.mark.parametrize("parts", [(-1, 2, 3, 4, 5), (-1, 2, 3, 20)])
def test_a_channel_shuffle_is_recognised_and_spelled_out_again(parts):
    g = Graph()
    swapped = g.transpose(g.reshape(g.input(OPEN, 6, 4, 5), *parts), 0, 2, 1, *range(3, len(parts)))
    apply(g.returning(g.reshape(swapped, -1, 6, 4, 5)), movement.recognise_channel_shuffle)
    assert kinds(g) == ["ChannelShuffle"]
    apply(g, movement.channel_shuffle_as_transpose)
    assert kinds(g) == ["Reshape", "Transpose", "Reshape"]


def test_a_swap_of_other_axes_is_no_channel_shuffle():
    g = Graph()
    y = g.reshape(g.transpose(g.reshape(g.input(1, 6, 6, 1), 6, 2, 3, 1), 0, 2, 1, 3), 1, 6, 6, 1)
    assert_untouched(g.returning(y), movement.recognise_channel_shuffle)
