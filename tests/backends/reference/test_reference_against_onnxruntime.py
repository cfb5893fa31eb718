"""Layers beside the ONNX operators that mean the same, with no importer in between."""

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.graph import TensorInfo
from tests.support.layers import floats, run_layer

onnx = pytest.importorskip("onnx")
ort = pytest.importorskip("onnxruntime")

RANDOM = np.random.default_rng(0)
INT64 = TensorInfo(None, "int64")


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def integers(low, high, *shape):
    return RANDOM.integers(low, high, shape)


def peer(operator, *operands, outputs=1, **attributes):
    make, feeds = onnx.helper, {f"in{index}": np.asarray(array) for index, array in enumerate(operands)}
    results = [f"out{index}" for index in range(outputs)]
    graph = make.make_graph(
        [make.make_node(operator, list(feeds), results, **attributes)],
        operator,
        [
            make.make_tensor_value_info(name, make.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ],
        [make.make_empty_tensor_value_info(name) for name in results],
    )
    model = make.make_model(graph, ir_version=9, opset_imports=[make.make_opsetid("", 20)])
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    answers = ort.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"]).run(None, feeds)
    return answers[0] if outputs == 1 else answers


def assert_agree(ours, theirs):
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5)


UNARY = (
    "Abs Exp Sqrt Neg Log Sin Ceil Floor Round Sign Reciprocal Erf Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh"
)


@pytest.mark.parametrize("operator", UNARY.split())
def test_unary(operator):
    x = floats([-2.5, -0.5, -1e-3, 0.25, 0.5, 1.5, 7])
    assert_agree(run_layer(L.ElementwiseUnaryDescriptor(operator.lower()), x), peer(operator, x))


@pytest.mark.parametrize(
    ("operation", "operator", "attributes", "dtype"),
    [
        ("power", "Pow", {}, "f4"),
        ("div", "Div", {}, "i8"),
        ("floor_mod", "Mod", {}, "i4"),
        ("truncate_mod", "Mod", {"fmod": 1}, "f4"),
        ("bitwise_and", "BitwiseAnd", {}, "i2"),
        ("bitwise_or", "BitwiseOr", {}, "i4"),
        ("bitwise_xor", "BitwiseXor", {}, "u1"),
        ("shift_left", "BitShift", {"direction": "LEFT"}, "u1"),
        ("shift_right", "BitShift", {"direction": "RIGHT"}, "u8"),
    ],
)
def test_binary(operation, operator, attributes, dtype):
    a, b = np.array([[-19], [0], [23]]).astype(dtype), np.array([1, 3, 7]).astype(dtype)
    assert_agree(run_layer(L.ElementwiseBinaryDescriptor(operation), a, b), peer(operator, a, b, **attributes))


@pytest.mark.parametrize(("function", "approximate"), [("gelu", "none"), ("gelu_tanh", "tanh")])
def test_gelu(function, approximate):
    x = normal(50) * 3
    assert_agree(run_layer(L.ActivationDescriptor(function), x), peer("Gelu", x, approximate=approximate))


@pytest.mark.parametrize("groups", [1, 2, 6])
def test_grouped_convolutions(groups):
    x, weights, bias = normal(2, 6, 7, 8), normal(12, 6 // groups, 2, 3), normal(12)
    fields, attributes = (1, 0, 2, 1, 2, 3, 2, 1, True), {"pads": [2, 1, 1, 0], "strides": [3, 2], "dilations": [1, 2]}
    ours = run_layer(L.Convolution2dDescriptor(*fields, groups=groups), x, weights, bias)
    assert_agree(ours, peer("Conv", x, weights, bias, group=groups, **attributes))

    inputs_first = weights.reshape(groups, -1, 6 // groups, 2, 3).swapaxes(1, 2).reshape(6, -1, 2, 3)
    ours = run_layer(
        L.TransposeConvolution2dDescriptor(*fields, groups=groups, output_padding=(2, 1)), x, weights, bias
    )
    assert_agree(ours, peer("ConvTranspose", x, inputs_first, bias, group=groups, output_padding=[2, 1], **attributes))


def channels_last(x):
    return np.moveaxis(x, 1, -1)


@pytest.mark.parametrize(("layout", "arrange"), [("NCDHW", np.asarray), ("NDHWC", channels_last)])
def test_convolution_3d(layout, arrange):
    x, weights, bias = normal(2, 3, 6, 7, 8), normal(4, 3, 2, 3, 4), normal(4)
    descriptor = L.Convolution3dDescriptor(0, 1, 2, 0, 1, 2, 1, 2, 3, 1, 1, 2, True, layout)
    theirs = peer("Conv", x, weights, bias, pads=[1, 2, 0, 2, 0, 1], strides=[3, 2, 1], dilations=[2, 1, 1])
    assert_agree(run_layer(descriptor, arrange(x), weights.transpose(2, 3, 4, 1, 0), bias), arrange(theirs))


@pytest.mark.parametrize("ceil", [False, True])
@pytest.mark.parametrize(
    ("fields", "operator", "attributes"),
    [
        ({"pool_type": "max", "dilation_y": 2}, "MaxPool", {"dilations": [1, 2, 1]}),
        ({"pool_type": "average"}, "AveragePool", {}),
        ({"pool_type": "average", "padding_method": "ignore_value"}, "AveragePool", {"count_include_pad": 1}),
    ],
)
def test_pooling_3d(fields, operator, attributes, ceil):
    x, rounding = normal(2, 2, 7, 9, 8), "ceiling" if ceil else "floor"
    descriptor = L.Pooling3dDescriptor("max", 0, 1, 1, 0, 1, 1, 4, 3, 2, 3, 2, 2, rounding).replace(**fields)
    geometry = {"kernel_shape": [2, 3, 4], "pads": [1, 1, 0, 1, 0, 1], "strides": [2, 2, 3], "ceil_mode": ceil}
    assert_agree(run_layer(descriptor, x), peer(operator, x, **geometry, **attributes))


@pytest.mark.parametrize("operation", L.ReduceOperation)
@pytest.mark.parametrize(("axes", "keep"), [([0, -1], False), ([1], True), ([], False)])
def test_reduce(operation, axes, keep):
    x = normal(2, 3, 4)
    theirs = peer(f"Reduce{operation.title()}", x, np.int64(axes), keepdims=keep)
    assert_agree(run_layer(L.ReduceDescriptor(axes, keep, operation), x), theirs)


@pytest.mark.parametrize("mode", ["reflect", "edge", "wrap"])
def test_pad(mode):
    x = normal(3, 4)
    assert_agree(
        run_layer(L.PadDescriptor([(2, 0), (1, 3)], 0, mode), x), peer("Pad", x, np.int64([2, 1, 0, 3]), mode=mode)
    )


@pytest.mark.parametrize(
    ("descriptor", "operands", "operator", "extra", "attributes"),
    [
        (L.BatchMatMulDescriptor(), [normal(2, 1, 3, 4), normal(5, 4, 2)], "MatMul", [], {}),
        (L.LayerNormalizationDescriptor(), [normal(2, 3, 8), normal(8), normal(8)], "LayerNormalization", [], {}),
        (L.TileDescriptor((2, 1, 3)), [normal(2, 3, 2)], "Tile", [[2, 1, 3]], {}),
        (L.BroadcastToDescriptor((2, 3, 4)), [normal(3, 1)], "Expand", [[2, 3, 4]], {}),
        (L.DepthToSpaceDescriptor(2, "NCHW"), [normal(2, 8, 2, 3)], "DepthToSpace", [], {"blocksize": 2}),
        (L.GatherDescriptor(-2), [normal(2, 5, 3), integers(-5, 5, 2, 4)], "Gather", [], {"axis": -2}),
        (L.GatherNdDescriptor(), [normal(3, 3, 2), integers(-3, 3, 4, 2)], "GatherND", [], {}),
        (L.GatherNdDescriptor(2), [normal(2, 3, 4, 5), integers(-4, 4, 2, 3, 6, 1)], "GatherND", [], {"batch_dims": 2}),
        (L.CumSumDescriptor(1), [normal(2, 4, 3)], "CumSum", [1], {}),
        (L.CumSumDescriptor(-1, True, True), [integers(0, 9, 2, 4)], "CumSum", [-1], {"exclusive": 1, "reverse": 1}),
        (L.NonZeroDescriptor(), [integers(0, 2, 2, 3, 4)], "NonZero", [], {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_same_operands(descriptor, operands, operator, extra, attributes):
    assert_agree(run_layer(descriptor, *operands), peer(operator, *operands, *map(np.int64, extra), **attributes))


@pytest.mark.parametrize("function", ["add", "mul", "max", "min"])
def test_scatter_accumulates_duplicates(function):
    operands = normal(3, 2, 4), integers(-2, 2, 3, 4, 2), normal(3, 4, 4)
    assert_agree(
        run_layer(L.ScatterNdDescriptor(function), *operands), peer("ScatterND", *operands, reduction=function)
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_one_hot(axis):
    indices = integers(-6, 6, 3, 5)
    ours = run_layer(L.OneHotDescriptor(4, axis, wrap_negative=True), indices, floats(2), floats(-1))
    assert_agree(ours, peer("OneHot", indices, np.int64(4), floats([-1, 2]), axis=axis))


@pytest.mark.parametrize("largest", [False, True])
def test_top_k_with_ties(largest):
    x = integers(0, 4, 2, 9, 3).astype(np.float32)
    ours = run_layer(L.TopKDescriptor(5, 1, largest), x, output=[TensorInfo(None), INT64])
    for pair in zip(ours, peer("TopK", x, np.int64([5]), outputs=2, axis=1, largest=largest), strict=True):
        assert_agree(*pair)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(
    ("most", "iou", "score"), [(5, 0.2, -np.inf), (99, 0.0, 0.5), (99, 0.5, 0), (0, 0.5, 0), (9, 1, 9)]
)
def test_non_max_suppression(centred, most, iou, score):
    operands = np.abs(normal(2, 40, 4)), normal(2, 3, 40).round(1), np.int64([most]), floats([iou]), floats([score])
    theirs = peer("NonMaxSuppression", *operands, center_point_box=centred)
    assert_agree(run_layer(L.NonMaxSuppressionDescriptor(centred), *operands), theirs)
