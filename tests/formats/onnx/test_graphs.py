"""Whole graphs: open shapes, functions, and what is refused."""

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import Fed, assert_agrees, feeds, floats, helper, ints, load, model, node, onnx, single

X = Fed(floats(2, 3))


def read(proto, **options):
    return ann.read_network(proto.SerializeToString(), **options)


def test_shape_arithmetic_keeps_rank_and_channels_known():
    nodes = [
        node("Shape", "x", "outer", end=2),
        node("Concat", "outer inner", "target", axis=0),
        node("Reshape", "x target", "y"),
    ]
    proto = model(nodes, {"x": Fed(floats(1, 1, 12), (0, 1)), "inner": ints(-1, 4)})
    network = read(proto)
    assert network.outputs[0].inputs[0].shape == (-1, -1, 3, 4)
    assert "Shape" not in [layer.type for layer in network]
    assert_agrees(proto, {"x": floats(2, 5, 12)}, {"x": floats(1, 7, 12)})


def test_layers_after_suppression_take_any_number_of_boxes():
    nodes = [
        node("NonMaxSuppression", "boxes scores most overlap least", "kept"),
        node("Gather", "kept column", "indices", axis=1),
        node("Gather", "boxes indices", "chosen", axis=1),
        node("Mul", "chosen overlap", "y"),
    ]
    boxes = np.float32([[[0, 0, 1, 1], [0, 0.1, 1, 1.1], [5, 5, 6, 6], [8, 8, 9, 9]]])
    operands = {"boxes": Fed(boxes), "scores": Fed(floats(1, 1, 4)), "most": ints(9), "column": np.int64(2)}
    proto = model(nodes, operands | {"overlap": np.float32([0.5]), "least": np.float32([0.5])})
    scenes = ([0, 0, 0, 0], [0.9, 0.8, 0, 0], [0.6, 0.7, 0.8, 0.9])
    assert_agrees(proto, *[{"boxes": boxes, "scores": np.float32([[scores]])} for scores in scenes])


def function(name, nodes, **options):
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, opsets, **options)


def test_functions_take_attributes_and_defaults():
    leaky = node("LeakyRelu", "a", "b")
    leaky.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    defined = function("Leaky", [leaky], attribute_protos=[helper.make_attribute("slope", 0.5)])
    nodes = [node("local.Leaky", "x", "once", slope=0.25), node("local.Leaky", "once", "y")]
    (y,) = load(model(nodes, {"x": X}, functions=[defined])).run(X.array)
    np.testing.assert_array_equal(y, np.where(X.array < 0, X.array / 8, X.array))


def test_functions_cannot_recurse_or_multiply_without_bound():
    with pytest.raises(ann.UnsupportedError, match="nested"):
        read(model([node("local.F", "x", "y")], {"x": X}, functions=[function("F", [node("local.F", "a", "b")])]))
    doubling = [
        function(f"F{n}", [node(f"local.F{n + 1}", "a", "t"), node(f"local.F{n + 1}", "t", "b")]) for n in range(25)
    ]
    with pytest.raises(ann.UnsupportedError, match=r"limits\.layers"):
        read(model([node("local.F0", "x", "y")], {"x": X}, functions=doubling))


def test_nodes_may_be_out_of_order_but_not_in_a_cycle():
    (y,) = load(model([node("Neg", "t", "y"), node("Abs", "x", "t")], {"x": X})).run(X.array)
    np.testing.assert_array_equal(y, -np.abs(X.array))
    with pytest.raises(ann.ParseError, match="depends on its own output"):
        read(model([node("Neg", "t", "y"), node("Add", "x y", "t")], {"x": X}))
    with pytest.raises(ann.ParseError, match="'t' is read before"):
        read(model([node("Neg", "t", "y")], {"x": X}))


def test_one_error_lists_all_that_is_missing():
    nodes = [
        node("Unheard", "x", "a"),
        node("Unheard", "a", "b"),
        node("local.Other", "b", "c"),
        node("Relu", "c", "d", slope=2),
        node("Gelu", "d", "e", approximate="cubic"),
        node("Cast", "e", "y", to=onnx.TensorProto.BFLOAT16),
    ]
    proto = model(nodes, {"x": X})
    with pytest.raises(ann.UnsupportedError) as error:
        read(proto)
    assert str(error.value).endswith(
        "Cast with the type bfloat16 (1), Gelu with approximate='cubic' (1), Relu with the attribute 'slope' (1), "
        "Unheard (2), local.Other (1)"
    )
    stand_ins = [layer.name for layer in read(proto, stand_in_for_unsupported=True) if layer.type == "StandIn"]
    assert stand_ins == ["Unheard", "Unheard", "local.Other", "Relu", "Gelu", "Cast"]


@pytest.mark.parametrize(
    ("operator", "operands", "options", "problem"),
    [
        ("Relu", [X], {"opset": 99}, "operator set version 99"),
        ("Add", [X, X], {"opset": 6, "broadcast": 1}, "the attribute 'broadcast'"),
        ("Relu", [X, X], {}, "more than 1 input"),
        ("Relu", [X], {"outputs": "y z"}, "output 1"),
        ("Pad", [X, Fed(ints(0, 0, 1, 1))], {"mode": "spiral"}, "mode='spiral'"),
        ("RandomNormalLike", [X], {"seed": 1.0}, "the attribute 'seed'"),
        ("ConstantOfShape", [ints(2**20, 2**20)], {}, r"limits\.tensor_bytes"),
    ],
)
def test_nothing_is_ignored(operator, operands, options, problem):
    with pytest.raises(ann.UnsupportedError, match=problem):
        read(single(operator, *operands, **options)[0])


def test_a_malformed_node_is_named():
    with pytest.raises(ann.LayerValidationError, match="Reshape node 'y'"):
        read(single("Reshape", X, ints(4, 4))[0])


def test_an_index_out_of_range_is_an_error():
    proto, inputs = single("GatherElements", X, Fed(ints(0, 1, 2).reshape(1, 3)))
    with pytest.raises(ann.ArmnnError, match="out of range"):
        load(proto).run(inputs)


@pytest.mark.parametrize(("sum_axis", "is_fused"), [(1, True), (0, False)])
def test_a_spelt_out_log_softmax_is_fused(sum_axis, is_fused):
    nodes = [
        node("ReduceMax", "x", "top", axes=[1]),
        node("Sub", "x top", "shifted"),
        node("Exp", "shifted", "powers"),
        node("ReduceSum", "powers", "total", axes=[sum_axis]),
        node("Log", "total", "logarithm"),
        node("Sub", "shifted logarithm", "y"),
    ]
    proto = model(nodes, {"x": X}, opset=11)
    assert_agrees(proto, {"x": X.array})
    assert ("LogSoftmax" in [layer.type for layer in ann.optimize(read(proto), ("CpuRef",))]) == is_fused


@pytest.mark.parametrize("split", [None, np.int64(2), ints(1, 4)])
def test_sequences_between_nodes(split):
    nodes = [
        node("SplitToSequence", "x" if split is None else "x split", "parts", axis=1, keepdims=int(split is not None)),
        node("SequenceAt", "parts last", "a"),
        node("Neg", "a", "b"),
        node("SequenceConstruct", "a", "one"),
        node("SequenceInsert", "one b", "two"),
        node("SequenceAt", "two last", "y"),
        node("ConcatFromSequence", "two", "z", axis=1, new_axis=1),
    ]
    operands = {"x": Fed(floats(2, 5), (1,)), "last": np.int64(-1)} | ({} if split is None else {"split": split})
    assert_agrees(model(nodes, operands, "y z"), feeds(operands))
    with pytest.raises(ann.UnsupportedError, match="SequenceInsert"):
        read(model(nodes, operands, "two"))
