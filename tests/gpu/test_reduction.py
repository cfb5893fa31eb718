"""Pooling, reductions and softmax."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import run_reference
from tests.support.convolutions import channel_counts, geometries, seeds
from tests.support.gpu import DTYPES, check, check_exactly, workload_of
from tests.support.planting import planted
from tests.support.tensors import like, one_layer, shapes, types

pytestmark = pytest.mark.usefixtures("device")
each_dtype = pytest.mark.parametrize("dtype", DTYPES)
operations = st.sampled_from(["sum", "mean", "max", "min"])


@st.composite
def poolings(draw):
    image, size, fields = draw(geometries())
    descriptor = ann.Pooling2dDescriptor(
        draw(st.sampled_from(ann.PoolingAlgorithm)),
        pool_height=size[0],
        pool_width=size[1],
        output_shape_rounding=draw(st.sampled_from(ann.OutputShapeRounding)),
        padding_method=draw(st.sampled_from(ann.PaddingMethod)),
        data_layout="NHWC",
        **fields,
    )
    return descriptor, (2, *image, draw(channel_counts))


@each_dtype
@given(st.data(), poolings())
def test_pooling(dtype, data, pooling):
    info = data.draw(types([dtype])).with_shape(pooling[1])
    check(one_layer(pooling[0], info, output=data.draw(like(info))))


@given(poolings(), st.sampled_from(["nan", "infinity"]), seeds)
def test_a_bad_value_reaches_just_its_own_windows(pooling, plant, seed):
    rng = np.random.default_rng(seed)
    check(one_layer(pooling[0], ann.TensorInfo(pooling[1])), [planted(rng.random(pooling[1], np.float32), plant, rng)])


@each_dtype
@given(st.data(), shapes(), operations, st.booleans())
def test_reduce(dtype, data, shape, operation, keep_dims):
    info = data.draw(types([dtype])).with_shape(shape)
    axes = data.draw(st.lists(st.integers(-len(shape), len(shape) - 1), max_size=3))
    check(one_layer(ann.ReduceDescriptor(tuple(axes), keep_dims, operation), info, output=data.draw(like(info))))


@pytest.mark.parametrize("operation", ["sum", "mean", "max", "min"])
@pytest.mark.parametrize(("shape", "passes"), [((2, 70_001, 1), 3), ((2, 257, 5), 2)])
def test_a_long_reduction_takes_passes(operation, shape, passes):
    assert check(one_layer(ann.ReduceDescriptor((1,), False, operation), ann.TensorInfo(shape))) == ["reduce"] * passes


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([1, 5]), st.integers(-(2**24), 2**24))
def test_the_mean_of_equal_integers_is_exact(height, width, channels, value):
    x = np.full((1, height, width, channels), value, np.float32)
    pooling = ann.Pooling2dDescriptor("average", pool_height=height, pool_width=width, data_layout="NHWC")
    for descriptor in (ann.MeanDescriptor((1, 2)), pooling):
        assert (workload_of(one_layer(descriptor, ann.TensorInfo(x.shape)))([x])[0] == value).all()


def test_float16_is_summed_in_float32():
    x = np.full((3, 200), 60_000, np.float16)
    check_exactly(one_layer(ann.MeanDescriptor((1,)), ann.TensorInfo(x.shape, x.dtype)), [x])


@each_dtype
@given(st.data(), shapes(), st.sampled_from([1.0, 0.0, 2.5, -0.5]), st.booleans())
def test_softmax(dtype, data, shape, beta, is_logarithm):
    info, axis = data.draw(types([dtype])).with_shape(shape), data.draw(st.integers(-len(shape), len(shape) - 1))
    output = info.with_shape(None)
    if info.quantization and not is_logarithm:
        output = output.with_type(dtype, ann.Quantization(1 / 256, np.iinfo(dtype).min))
    descriptor = ann.LogSoftmaxDescriptor if is_logarithm else ann.SoftmaxDescriptor
    check(one_layer(descriptor(beta, axis), info, output=output))


@pytest.mark.parametrize("descriptor", [ann.SoftmaxDescriptor(), ann.LogSoftmaxDescriptor()])
def test_softmax_keeps_extreme_rows_apart(descriptor):
    x = np.float32([[0, -np.inf, 1], [np.nan, 0, 0], [3e38, -3e38, 0], [30, 0, 1], [-np.inf] * 3, [1, 2, 3]])
    network = one_layer(descriptor, ann.TensorInfo(x.shape))
    np.testing.assert_allclose(workload_of(network)([x])[0], run_reference(network, [x])[0], rtol=1e-5)
