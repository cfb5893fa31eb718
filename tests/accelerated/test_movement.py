import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import check_against_reference, compile_network, random_values
from tests.support.convolutions import Builder
from tests.support.tensors import like, one_layer, shapes, types, widths

any_type = types(["float32", "float16", "int8", "uint8", "int16", "int64"])
layouts = st.sampled_from(["NHWC", "NCHW"])


def check_exactly(network, inputs=None):
    return check_against_reference(network, inputs, steps=0, tolerance=1e-30)


@given(st.data(), shapes(1, 5), any_type)
def test_transpose(data, shape, info):
    order = data.draw(st.permutations(range(len(shape))))
    check_exactly(one_layer(ann.TransposeDescriptor(order), info.with_shape(shape)))


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5, 16, 35, 70])
def test_transpose_between_planes_and_pixels(dtype, channels):
    for shape in ((2, channels, 131), (2, 131, channels)):
        check_exactly(one_layer(ann.TransposeDescriptor((0, 2, 1)), ann.TensorInfo(shape, dtype)))


@given(st.data(), shapes(), any_type)
def test_strided_slices_feed_other_layers(data, shape, info):
    strides = [data.draw(st.sampled_from([1, 1, 2, -1, -3])) for _ in shape]
    begin = [data.draw(st.integers(0, size - 1)) for size in shape]
    network = ann.Network()
    part = network.add(
        ann.StridedSliceDescriptor(begin, begin, strides, end_mask=15), network.add_input(info.with_shape(shape))
    )
    network.add_output(network.add(ann.ReshapeDescriptor((-1,)), part))
    network.add_output(network.add(ann.MaximumDescriptor(), part, part))
    check_exactly(network)


@given(st.data(), shapes(), any_type)
def test_concat_stack_and_split(data, shape, info):
    axis, network = data.draw(st.integers(-len(shape), len(shape) - 1)), ann.Network()
    a, b = (network.add_input(data.draw(like(info)).with_shape(shape)) for _ in range(2))
    whole = network.add(ann.ConcatDescriptor(axis), a, network.add(ann.MaximumDescriptor(), b, b), a, output_info=info)
    parts = network.add(ann.SplitterDescriptor.along(axis, [shape[axis]] * 3, len(shape)), whole)
    network.add_output(network.add(ann.StackDescriptor(axis), *parts[::-1], b, output_info=data.draw(like(info))))
    check_against_reference(network)


def test_layers_write_straight_into_a_concatenation():
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((9, 40)))
    parts = [network.add(ann.ActivationDescriptor(function), x) for function in ("relu", "abs")]
    network.add_output(network.add(ann.ConcatDescriptor(1), *parts))
    assert check_exactly(network) == ["unary_f32"] * 2


def test_a_layer_writes_straight_into_its_channel_padding():
    network = ann.Network()
    x = network.add(ann.ActivationDescriptor("abs"), network.add_input(ann.TensorInfo((2, 9, 24))))
    network.add_output(network.add(ann.PadDescriptor([(0, 0), (0, 0), (3, 0)], 7), x))
    assert check_exactly(network) == ["unary_f32", "copy_any"]


@given(st.data(), shapes(), any_type, st.sampled_from([ann.PaddingMode.CONSTANT] * 3 + list(ann.PaddingMode)))
def test_pad(data, shape, info, mode):
    pads = [data.draw(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, 5]))) for _ in shape]
    check_exactly(one_layer(ann.PadDescriptor(pads, 3, mode), info.with_shape(shape), output=data.draw(like(info))))


@given(st.data(), shapes(), any_type)
def test_tile_broadcast_and_reverse(data, shape, info):
    network = ann.Network()
    x = network.add(
        ann.TileDescriptor([data.draw(st.integers(1, 3)) for _ in shape]), network.add_input(info.with_shape(shape))
    )
    x = network.add(ann.ReverseV2Descriptor(), x, np.int32([data.draw(st.integers(-1, len(shape) - 1))]))
    x = network.add(ann.ReshapeDescriptor((*x.shape, 1)), x)
    network.add_output(
        network.add(ann.BroadcastToDescriptor((2, *x.shape[:-1], data.draw(st.sampled_from([1, 3, 17])))), x)
    )
    check_exactly(network)


@given(any_type, layouts, st.integers(1, 3), st.integers(1, 3), widths)
def test_blocks(info, layout, block, batch, channels):
    image = info.with_shape(ann.DataLayout(layout).pack(batch, (2 * block, 3 * block), channels))
    deep = info.with_shape(ann.DataLayout(layout).pack(batch, (2, 3), channels * block**2))
    stacked = info.with_shape(ann.DataLayout(layout).pack(batch * 2 * block, (2, 3), channels))
    check_exactly(one_layer(ann.SpaceToDepthDescriptor(block, layout), image))
    check_exactly(one_layer(ann.DepthToSpaceDescriptor(block, layout), deep))
    check_exactly(one_layer(ann.SpaceToBatchNdDescriptor((2, block), ((1, 1), (0, block)), layout), image))
    check_exactly(one_layer(ann.BatchToSpaceNdDescriptor((2, block), ((1, 0), (0, 1)), layout), stacked))
    check_exactly(one_layer(ann.ChannelShuffleDescriptor(block, layout.index("C")), deep))


@given(st.data(), shapes(2), any_type, st.sampled_from(["int32", "int64"]))
def test_gather(data, shape, info, index_type):
    axis = data.draw(st.integers(0, len(shape) - 1))
    batch_dims, rng = data.draw(st.integers(0, axis)), np.random.default_rng(0)
    values = random_values(info.with_shape(shape), rng)
    along = rng.integers(-shape[axis], shape[axis], (*shape[:batch_dims], 2, 3), index_type)
    sizes = np.array(shape[batch_dims : axis + 1])
    points = rng.integers(-sizes, sizes, (*shape[:batch_dims], 5, len(sizes)), index_type)
    for descriptor, indices in (
        (ann.GatherDescriptor(axis, batch_dims), along),
        (ann.GatherNdDescriptor(batch_dims), points),
    ):
        operands = info.with_shape(shape), ann.TensorInfo(indices.shape, index_type)
        check_exactly(one_layer(descriptor, *operands, output=data.draw(like(info))), [values, indices])


@given(st.data(), shapes(), types(["float32", "float16", "int64", "bool"]), st.sampled_from(["int32", "int64"]))
def test_gather_elements(data, shape, info, index_type):
    axis, rng = data.draw(st.integers(-len(shape), len(shape) - 1)), np.random.default_rng(0)
    sizes = [data.draw(st.integers(1, size)) for size in shape]
    sizes[axis] = data.draw(widths)
    values, indices = (
        random_values(info.with_shape(shape), rng),
        rng.integers(-shape[axis], shape[axis], sizes, index_type),
    )
    operands = info.with_shape(shape), ann.TensorInfo(indices.shape, index_type)
    check_exactly(one_layer(ann.GatherElementsDescriptor(axis), *operands), [values, indices])


@given(st.data(), shapes(), any_type, st.sampled_from(["int32", "int64"]))
def test_scatter(data, shape, info, index_type):
    sizes, rng = np.array(shape[: data.draw(st.integers(1, len(shape)))]), np.random.default_rng(0)
    indices = rng.integers(-sizes, sizes, (2, 3, len(sizes)), index_type)
    values, updates = info.with_shape(shape), info.with_shape((2, 3, *shape[len(sizes) :]))
    network = one_layer(ann.ScatterNdDescriptor(), values, ann.TensorInfo(indices.shape, index_type), updates)
    check_exactly(network, [random_values(values, rng), indices, random_values(updates, rng)])


def test_scatter_checks_its_indices():
    operands = np.ones(3, np.float32), ann.TensorInfo((2, 1), "int64"), np.ones(2, np.float32)
    with pytest.raises(ann.InvalidArgumentError, match=r"Scatter.*out of range.*\[-3, 3\)"):
        compile_network(one_layer(ann.ScatterNdDescriptor(), *operands))([np.int64([[0], [3]])])


@pytest.mark.parametrize("index", [3, -4, 2**40])
@pytest.mark.parametrize(
    ("descriptor", "shape"), [(ann.GatherDescriptor(), (3, 2)), (ann.GatherElementsDescriptor(), 3)]
)
def test_an_index_out_of_range_is_an_error(descriptor, shape, index):
    workload = compile_network(one_layer(descriptor, np.ones(shape, np.float32), ann.TensorInfo((2,), "int64")))
    with pytest.raises(ann.InvalidArgumentError, match=r"Gather.*out of range.*\[-3, 3\)"):
        workload([np.int64([0, index])])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("operand", ["padded", "enlarged", "one pixel"])
def test_an_operand_that_comes_after_the_convolution_still_joins_its_epilogue(dtype, operand):
    b = Builder(dtype)
    x, small = b.input(1, 6, 6, 5), b.input(1, *[1 if operand == "one pixel" else 3] * 2, 8)
    y, enlarge = b.convolution(x, 8), ann.ResizeDescriptor(6, 6, "bilinear", "NHWC")
    small = b.network.add(
        ann.PadDescriptor([(0, 0), (1, 2), (3, 0), (0, 0)]) if operand == "padded" else enlarge, small
    )
    kernels = check_against_reference(b.finish(b.network.add(ann.AdditionDescriptor(), y, small)), steps=3)
    assert not any(kernel.startswith("binary") for kernel in kernels)
