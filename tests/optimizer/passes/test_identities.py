import numpy as np
import pytest

from armnn_py import layers
from armnn_py.graph import OPEN, Quantization, TensorInfo
from armnn_py.optimizer.passes.identities import RULES
from armnn_py.optimizer.passes.siblings import merge_equal_siblings
from tests.support.rewriting import Graph, apply, assert_untouched, kinds, only

NO_PADS = ((0, 0),) * 4


@pytest.mark.parametrize(
    "descriptor",
    [
        layers.TransposeDescriptor((0, 1, 2, 3)),
        layers.ReshapeDescriptor((-1, 3, 3, 3)),
        layers.SliceDescriptor((0, 0, 0, 0), (-1, 3, 3, 3)),
        layers.StridedSliceDescriptor((0,), (2**63 - 1,), (1,)),
        layers.PadDescriptor(NO_PADS),
        layers.TileDescriptor((1, 1, 1, 1)),
        layers.ConcatDescriptor(1),
        layers.CastDescriptor(),
        layers.ResizeDescriptor(3, 3, "bilinear"),
        layers.Pooling2dDescriptor(pool_width=1, pool_height=1, stride_x=1, stride_y=1),
        layers.ActivationDescriptor("linear", 1, 0),
    ],
    ids=repr,
)
def test_copies_go(descriptor):
    g = Graph()
    apply(g.returning(g.add(descriptor, g.input(OPEN, 3, 3, 3))), *RULES)
    assert kinds(g) == []


@pytest.mark.parametrize(
    "descriptor",
    [
        layers.TransposeDescriptor((0, 2, 1, 3)),
        layers.StridedSliceDescriptor((1,), (2**63 - 1,), (1,)),
        layers.StridedSliceDescriptor((0,), (-1,), (1,)),
        layers.StridedSliceDescriptor((0, 0), (0, 0), (1, -1), 3, 3),
        layers.PadDescriptor(((1, 0), *NO_PADS[1:])),
        layers.TileDescriptor((2, 1, 1, 1)),
        layers.Pooling2dDescriptor("l2", pool_width=1, pool_height=1, stride_x=1, stride_y=1),
    ],
    ids=repr,
)
def test_layers_that_only_keep_the_declared_shape_stay(descriptor):
    g = Graph()
    assert_untouched(g.returning(g.add(descriptor, g.input(OPEN, 3, 3, 3))), *RULES)


def test_relabelling_stays_but_once():
    g = Graph()
    x = g.input(4, dtype="int8")
    for scale in (1, 2):
        x = g.add(layers.CastDescriptor(), x, output_info=TensorInfo(None, "int8", Quantization(scale)))
    apply(g.returning(x), *RULES)
    assert kinds(g) == ["Cast"]


@pytest.mark.parametrize(("operation", "value"), [("add", 0), ("sub", 0), ("mul", 1), ("div", 1), ("power", 1)])
def test_neutral_operands_go(operation, value):
    g = Graph()
    apply(g.returning(g.binary(operation, g.input(OPEN, 3), np.full(3, value, np.float32))), *RULES)
    assert kinds(g) == []


def test_a_neutral_operand_stays_if_it_grows_the_shape_or_comes_first():
    g = Graph()
    x = g.input(1, 3)
    grown = g.binary("mul", x, np.ones((2, 3), np.float32)), g.binary("add", x, np.zeros((1, 1, 1), np.float32))
    assert_untouched(g.returning(*grown, g.binary("sub", 0, x), g.binary("div", 1, x)), *RULES)


def test_a_power_of_two_is_a_square():
    g = Graph()
    apply(g.returning(g.binary("power", g.input(5), 2)), *RULES)
    assert only(g, "Activation").descriptor.function == "square"


@pytest.mark.parametrize(("other", "left"), [((2, 3), 1), ((1, 3), 2)])
def test_a_broadcast_goes_only_if_the_result_keeps_its_shape(other, left):
    g = Graph()
    stretched = g.add(layers.BroadcastToDescriptor((2, 3)), g.input(3))
    apply(g.returning(g.binary("add", stretched, g.input(*other))), *RULES)
    assert len(kinds(g)) == left


def test_empty_parts_of_a_concat_go():
    g = Graph()
    apply(g.returning(g.add(layers.ConcatDescriptor(1), g.input(2, 0), g.input(2, 3))), *RULES)
    assert kinds(g) == []


@pytest.mark.parametrize(
    "descriptor",
    [
        layers.MeanDescriptor((1,)),
        layers.StackDescriptor(1),
        layers.StridedSliceDescriptor((0, 0), (0, 1), (1, 1), 1, 1, shrink_axis_mask=2),
    ],
    ids=repr,
)
def test_layers_that_only_add_or_drop_ones_are_reshapes(descriptor):
    g = Graph()
    apply(g.returning(g.add(descriptor, g.input(OPEN, 1, 3))), *RULES)
    assert kinds(g) == ["Reshape"]


def test_equal_branches_merge_and_keep_both_names():
    g = Graph()
    x = g.input(2, 3)
    branches = [g.add(layers.SoftmaxDescriptor(), g.binary("mul", x, 2), name=name) for name in "ab"]
    assert apply(g.returning(*branches), merge_equal_siblings) == {"merge_equal_siblings": 2}
    assert only(g, "Softmax").sources == ("a", "b")


def test_siblings_that_differ_in_a_constant_or_a_type_stay():
    g = Graph()
    x = g.input(2, 3)
    g.returning(g.binary("mul", x, 2), g.binary("mul", x, 3), g.quantize(x, 0.1), g.quantize(x, 0.2))
    assert_untouched(g, merge_equal_siblings)
