"""Layers that move elements, and Resize."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.convolutions import channel_counts
from tests.support.gpu import DTYPES, check, check_exactly
from tests.support.tensors import like, one_layer, shapes, types

pytestmark = pytest.mark.usefixtures("device")
each_size = pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])


@each_size
@given(st.data(), shapes(max_rank=6), st.sampled_from([ann.TransposeDescriptor, ann.PermuteDescriptor]))
def test_transpose(dtype, data, shape, kind):
    mapping = tuple(data.draw(st.permutations(range(len(shape)))))
    check_exactly(one_layer(kind(mapping), data.draw(types([dtype])).with_shape(shape)))


def test_a_reshape_takes_no_step():
    assert check(one_layer(ann.ReshapeDescriptor((-1, 2)), ann.TensorInfo((3, 4)))) == []


@each_size
@given(st.data(), shapes())
def test_strided_slice(dtype, data, shape):
    begin = [data.draw(st.integers(-size, size - 1)) for size in shape]
    end = [data.draw(st.integers(-size - 1, size)) for size in shape]
    stride = [data.draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
    masks = {f"{name}_mask": data.draw(st.integers(0, 15)) for name in ("end", "shrink_axis", "new_axis")}
    masks["shrink_axis_mask"] *= not masks["new_axis_mask"]
    descriptor = ann.StridedSliceDescriptor(tuple(begin), tuple(end), tuple(stride), **masks)
    network = one_layer(descriptor, data.draw(types([dtype])).with_shape(shape))
    assume(network.outputs[0].inputs[0].info.size and network.outputs[0].inputs[0].info.rank <= 6)
    check_exactly(network)


@each_size
@given(st.data(), shapes(), st.lists(st.integers(1, 18), min_size=1, max_size=3))
def test_concat_split_and_slice(dtype, data, shape, sizes):
    info, axis = data.draw(types([dtype])), data.draw(st.integers(0, len(shape) - 1))
    parts = [data.draw(like(info)).with_shape((*shape[:axis], size, *shape[axis + 1 :])) for size in sizes]
    joined = one_layer(ann.ConcatDescriptor(axis), *parts, output=info)
    check_exactly(joined)
    whole, splitter = joined.outputs[0].inputs[0].info, ann.SplitterDescriptor.along(axis, sizes, len(shape))
    check_exactly(one_layer(splitter, whole, output=[part.with_shape(None) for part in parts]))
    check_exactly(one_layer(ann.SliceDescriptor(splitter.view_origins[-1], splitter.view_sizes[-1]), whole))


def test_a_concat_with_a_gap_and_an_overlap():
    info = ann.TensorInfo((2, 3), "int8", ann.Quantization(0.5, 9))
    check_exactly(one_layer(ann.ConcatDescriptor(view_origins=((0, 0), (1, 2))), info, info))


@each_size
@given(st.data(), shapes(), st.integers(1, 3))
def test_stack(dtype, data, shape, count):
    parts = [data.draw(types([dtype])).with_shape(shape) for _ in range(count)]
    check_exactly(one_layer(ann.StackDescriptor(data.draw(st.integers(-len(shape) - 1, len(shape)))), *parts))


@each_size
@given(st.data(), shapes(), st.sampled_from(ann.PaddingMode), st.sampled_from([0, -3.75, 300, -np.inf]))
def test_pad(dtype, data, shape, mode, value):
    info = data.draw(types([dtype])).with_shape(shape)
    pads = tuple((data.draw(st.integers(0, 3)), data.draw(st.integers(0, 3))) for _ in shape)
    check_exactly(one_layer(ann.PadDescriptor(pads, value, mode), info, output=data.draw(like(info))))


@pytest.mark.parametrize("dtype", DTYPES)
@given(
    st.data(),
    st.lists(st.integers(1, 12), min_size=4, max_size=4),
    channel_counts,
    st.sampled_from(ann.ResizeMethod),
    st.sampled_from([(False, False), (True, False), (False, True)]),
)
def test_resize(dtype, data, sizes, channels, method, corners):
    info = data.draw(types([dtype])).with_shape((2, *sizes[:2], channels))
    descriptor = ann.ResizeDescriptor(*sizes[2:], method, "NHWC", *corners)
    (check if method == "bilinear" else check_exactly)(one_layer(descriptor, info, output=data.draw(like(info))))


def test_bilinear_does_not_read_a_pixel_whose_weight_is_zero():
    x = np.float32([[1, np.inf], [2, np.nan]]).reshape(1, 2, 2, 1)
    check_exactly(one_layer(ann.ResizeDescriptor(4, 4, "bilinear", "NHWC"), ann.TensorInfo(x.shape)), [x])
