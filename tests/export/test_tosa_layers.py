"""Each layer, on Arm's reference model against CpuRef."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support import armnn_examples as examples
from tests.support.convolutions import Builder, channel_counts, geometries, seeds
from tests.support.tensors import like, one_layer, shapes, types
from tests.support.tosa import needs_tools

pytestmark = needs_tools
REAL = ["float32", "int8", "uint8"]
each_dtype = pytest.mark.parametrize("dtype", ["float32", "int8"])
any_dtype = st.sampled_from([*REAL, "float16", "int16"])
few_channels = st.integers(1, 5)
REFUSED = {
    "concat_grid": "Concat of views",
    "floor_div": "FLOOR_DIV of float32",
    "lstm_without_peephole": "Lstm",
    "scatter_nd": "ScatterNd",
    "sequence_lstm": "UnidirectionalSequenceLstm",
}


@pytest.mark.parametrize("name", examples.EXAMPLES)
def test_the_examples_of_the_armnn_format(tosa, name):
    network = examples.EXAMPLES[name]
    with pytest.raises(ann.UnsupportedError, match=REFUSED[name]) if name in REFUSED else nullcontext():
        tosa.check(network, examples.sample_inputs(network))


@given(any_dtype, geometries(), few_channels, few_channels, st.integers(1, 3), seeds)
def test_convolution(tosa, dtype, geometry, depth, filters, groups, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    x = build.input(2, *image, depth * groups)
    tosa.check(build.finish(build.convolution(x, filters * groups, size, groups, **fields)))


@given(st.sampled_from(REAL), geometries(), few_channels, st.integers(1, 2), st.integers(0, 2), seeds)
def test_transposed_convolution(tosa, dtype, geometry, depth, groups, extra, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    x = build.input(1, image[0] + 8, image[1] + 8, depth * groups)
    tosa.check(build.finish(build.convolution(x, 2 * groups, size, groups, True, output_padding=(extra, 0), **fields)))


@given(st.sampled_from(REAL), geometries(), few_channels, st.integers(1, 3), seeds)
def test_depthwise_convolution(tosa, dtype, geometry, channels, multiplier, seed):
    (image, size, fields), build = geometry, Builder(dtype, seed)
    tosa.check(build.finish(build.depthwise(build.input(1, *image, channels), size, multiplier, **fields)))


@given(any_dtype, channel_counts, channel_counts, st.booleans(), st.booleans(), seeds)
def test_fully_connected(tosa, dtype, depth, columns, transposed, keep_dims, seed):
    build = Builder(dtype, seed)
    y = build.fully_connected(build.input(2, 3, depth), columns, depth, transposed, keep_dims=keep_dims)
    tosa.check(build.finish(y))


@given(st.data(), types(REAL), st.lists(st.sampled_from([(), (3,), (2, 1), (2, 3)]), min_size=2, max_size=2))
def test_batch_mat_mul(tosa, data, info, stacks):
    descriptor = ann.BatchMatMulDescriptor(data.draw(st.booleans()), data.draw(st.booleans()))
    output = info.with_type(info.dtype, info.quantization and ann.Quantization(1.5, 3))
    tosa.check(one_layer(descriptor, *(info.with_shape((*stack, 4, 4)) for stack in stacks), output=output))


@each_dtype
@given(st.data(), geometries(), st.sampled_from(ann.PoolingAlgorithm), st.sampled_from(ann.PaddingMethod))
def test_pooling(tosa, dtype, data, geometry, algorithm, method):
    (image, size, fields), info = geometry, data.draw(types([dtype]))
    fields = {name: min(each, min(size) - 1) if "pad_" in name else each for name, each in fields.items()}
    descriptor = ann.Pooling2dDescriptor(
        algorithm,
        pool_height=size[0],
        pool_width=size[1],
        output_shape_rounding=data.draw(st.sampled_from(ann.OutputShapeRounding)),
        padding_method=method,
        data_layout="NHWC",
        **fields | {"dilation_x": 1, "dilation_y": 1},
    )
    tosa.check(one_layer(descriptor, info.with_shape((1, *image, 3)), output=data.draw(like(info))))


@each_dtype
@given(
    st.data(),
    st.lists(st.integers(1, 40), min_size=4, max_size=4),
    st.sampled_from(ann.ResizeMethod),
    st.sampled_from([(False, False), (True, False), (False, True)]),
)
def test_resize(tosa, dtype, data, sizes, method, corners):
    info = data.draw(types([dtype])).with_shape((1, *sizes[:2], 2))
    tosa.check(
        one_layer(ann.ResizeDescriptor(*sizes[2:], method, "NHWC", *corners), info, output=data.draw(like(info)))
    )


@pytest.mark.parametrize(
    "descriptor",
    [ann.ResizeDescriptor(8, 6), ann.Pooling2dDescriptor(pool_width=2, pool_height=2, stride_x=1, stride_y=1)],
)
def test_an_image_of_plain_bytes(tosa, descriptor):
    tosa.check(one_layer(descriptor, ann.TensorInfo((1, 2, 3, 4), "uint8")))


@pytest.mark.parametrize("function", ann.ActivationFunction)
@pytest.mark.parametrize("info", [examples.f32(64), examples.u8(256)], ids=["float32", "uint8"])
def test_activation(tosa, function, info):
    x = np.arange(256, dtype=np.uint8) if info.quantization else np.linspace(-8, 8, 64, dtype=np.float32)
    x = np.abs(x) if function == "sqrt" else x
    tosa.check(one_layer(ann.ActivationDescriptor(function, 0.75, 0.25), info), [x], steps=0, tolerance=1e-6)


@pytest.mark.parametrize("operation", ["add", "sub", "mul", "maximum", "minimum", "sq_diff", "prelu"])
@given(st.data(), types([*REAL, "int32"]), shapes(max_rank=3))
def test_arithmetic(tosa, operation, data, info, shape):
    descriptor = ann.PreluDescriptor() if operation == "prelu" else ann.ElementwiseBinaryDescriptor(operation)
    other = data.draw(like(info)).with_shape(shape[data.draw(st.integers(0, len(shape))) :])
    assume(info.dtype != np.int32 or operation != "sq_diff")
    if data.draw(st.booleans()) and not info.quantization:
        other = examples.sample(other)
    tosa.check(one_layer(descriptor, info.with_shape(shape), other, output=data.draw(like(info))))


@pytest.mark.parametrize("operation", ["round", "sign", "floor", "ceil", "neg", "expm1", "log1p", "erf", "sqrt"])
def test_unary_operation(tosa, operation):
    x = np.float32([0, 0.5, 1.5, 2.5, -0.5, -0.75, 3, 1e10])[: 8 if operation == "round" else 7]
    network = one_layer(ann.ElementwiseUnaryDescriptor(operation), examples.f32(len(x)))
    np.testing.assert_allclose(tosa.run(network, [x])[0], examples.run(network, [x])[0], rtol=1e-6)


@pytest.mark.parametrize("exponent", [2, 3, -2, 0.5])
def test_a_power_of_a_negative_base(tosa, exponent):
    network = one_layer(ann.ElementwiseBinaryDescriptor("power"), examples.f32(4), np.float32(exponent))
    tosa.check(network, [np.float32([-2, -0.5, 1, 3])])


@given(st.data(), types([*REAL, "int32"]), shapes(), st.sampled_from(["sum", "mean", "max", "min"]), st.booleans())
def test_reduce(tosa, data, info, shape, operation, keep_dims):
    axes = data.draw(st.lists(st.integers(-len(shape), len(shape) - 1), max_size=3))
    descriptor = ann.ReduceDescriptor(tuple(axes), keep_dims, operation)
    tosa.check(one_layer(descriptor, info.with_shape(shape), output=data.draw(like(info))))


@given(st.data(), types(REAL), shapes(), st.sampled_from(ann.ArgMinMaxFunction))
def test_arg_min_max(tosa, data, info, shape, function):
    descriptor = ann.ArgMinMaxDescriptor(function, data.draw(st.integers(-len(shape), len(shape) - 1)))
    tosa.check(one_layer(descriptor, info.with_shape(shape), output=ann.TensorInfo(None, "int64")))


@each_dtype
@given(st.data(), shapes() | st.just((2, 2048)), st.sampled_from([1.0, 0.0, 2.5, -0.5]), st.sampled_from([256, 3000]))
def test_softmax(tosa, dtype, data, shape, beta, levels):
    info, axis = data.draw(types([dtype])).with_shape(shape), data.draw(st.integers(-len(shape), len(shape) - 1))
    output = ann.TensorInfo(None, dtype, info.quantization and ann.Quantization(1 / levels, -128))
    tosa.check(one_layer(ann.SoftmaxDescriptor(beta, axis), info, output=output))


@given(types(), types(), st.sampled_from(ann.Rounding))
def test_changes_of_quantisation(tosa, source, target, rounding):
    descriptor = ann.QuantizeDescriptor(rounding) if target.quantization else ann.DequantizeDescriptor()
    assume(target.quantization or source.quantization)
    tosa.check(one_layer(descriptor, source.with_shape((300,)), output=target))


@pytest.mark.parametrize("source", ["bool", "uint8", "int8", "int32", "float32"])
@pytest.mark.parametrize("target", ["bool", "uint8", "int16", "int32", "float16"])
def test_cast(tosa, source, target):
    x = np.array([0, 1, -1, 2.5, -2.5, 3.7, -3.7, 127, 200, -300, 1000]).astype(source if source == "float32" else int)
    for saturate in (False, True):
        network = one_layer(
            ann.CastDescriptor(saturate), ann.TensorInfo(x.shape, source), output=ann.TensorInfo(None, target)
        )
        tosa.check(network, [x.astype(source)])


@given(st.data(), types(REAL), shapes())
def test_strided_slice(tosa, data, info, shape):
    begin = [data.draw(st.integers(0, size - 1)) for size in shape]
    stride = [data.draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
    shrunk = data.draw(st.integers(0, 2 ** len(shape) - 1))
    descriptor = ann.StridedSliceDescriptor(tuple(begin), shape, tuple(stride), end_mask=15, shrink_axis_mask=shrunk)
    tosa.check(one_layer(descriptor, info.with_shape(shape)), steps=0)


@given(st.data(), types(REAL), shapes(), st.sampled_from(ann.PaddingMode), st.sampled_from([0, -3.75, 300]))
def test_pad(tosa, data, info, shape, mode, value):
    pads = tuple((data.draw(st.integers(0, 3)), data.draw(st.integers(0, 3))) for _ in shape)
    tosa.check(one_layer(ann.PadDescriptor(pads, value, mode), info.with_shape(shape), output=data.draw(like(info))))


def test_a_concat_of_more_tensors_than_one_operator_takes(tosa):
    parts = [examples.s8(2, 1 + each % 3, zero_point=each) for each in range(70)]
    tosa.check(one_layer(ann.ConcatDescriptor(1), *parts))


@pytest.mark.parametrize("batch_dims", [0, 1])
def test_gathers_of_computed_and_negative_indices(tosa, batch_dims):
    x, indices = examples.sample(examples.u8(2, 3, 4)), np.int32([[[0, -1], [1, 2]], [[-2, 0], [1, 1]]])
    for descriptor in (ann.GatherDescriptor(1, batch_dims), ann.GatherNdDescriptor(batch_dims)):
        tosa.check(one_layer(descriptor, examples.u8(2, 3, 4), examples.i32(2, 2, 2)), [x, indices], steps=0)


@pytest.mark.parametrize(
    ("descriptor", "shape"),
    [
        (ann.SpaceToDepthDescriptor(2), (2, 4, 6, 3)),
        (ann.DepthToSpaceDescriptor(2), (2, 2, 3, 12)),
        (ann.SpaceToBatchNdDescriptor((2, 3), ((1, 0), (0, 2)), "NHWC"), (2, 3, 4, 2)),
        (ann.BatchToSpaceNdDescriptor((2, 3), ((1, 0), (1, 2)), "NCHW"), (12, 2, 3, 4)),
        (ann.InstanceNormalizationDescriptor(1.5, 0.5, 1e-3), (2, 3, 4, 5)),
        (ann.L2NormalizationDescriptor(), (2, 3, 4, 5)),
        (ann.NormalizationDescriptor("across", norm_size=5, alpha=0.1, beta=0.75, k=2), (1, 7, 2, 3)),
        (ann.NormalizationDescriptor("within", norm_size=3, alpha=0.1, beta=0.5, k=1), (1, 2, 4, 5)),
        (ann.LogSoftmaxDescriptor(0.5, 1), (2, 5, 3)),
    ],
    ids=lambda value: getattr(value, "layer_type", ""),
)
@pytest.mark.parametrize("info", [examples.f32, examples.u8])
def test_a_layer_that_is_spelled_out(tosa, descriptor, shape, info):
    tosa.check(one_layer(descriptor, info(*shape)))
