import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from tests.support.accelerated import check_against_reference, compile_network, guarded, random_values, run_reference
from tests.support.tensors import BYTES, like, one_layer, types, widths

layouts = st.sampled_from([ann.DataLayout.NHWC] * 2 + [ann.DataLayout.NCHW])


def check_among_channels(descriptor, source, output, sliced):
    """With `sliced`, the input and the output are some of the channels of wider images."""
    network, axis = ann.Network(), descriptor.data_layout.index("C")
    x = network.add_input(source)
    if sliced and source.dims[axis] > 1:
        x = network.add(ann.SplitterDescriptor.along(axis, [1, source.dims[axis] - 1], 4), x)[1]
    y = network.add(descriptor, x, output_info=output)
    network.add_output(network.add(ann.ConcatDescriptor(axis), y, y) if sliced else y)
    check_against_reference(network)


@pytest.mark.parametrize("pool_type", ["max", "average"])
@given(data=st.data(), layout=layouts, channels=widths, sliced=st.booleans())
def test_pooling(pool_type, data, layout, channels, sliced):
    info = data.draw(types())
    height, width = data.draw(st.tuples(st.integers(1, 5), st.integers(1, 5)))
    pads = [data.draw(st.integers(0, size - 1)) for size in (width, width, height, height)]
    strides = data.draw(st.tuples(st.integers(1, 3), st.integers(1, 3)))
    choices = [data.draw(st.sampled_from(list(kind))) for kind in (ann.OutputShapeRounding, ann.PaddingMethod)]
    descriptor = ann.Pooling2dDescriptor(pool_type, *pads, width, height, *strides, *choices, layout)
    spatial = height + data.draw(st.integers(0, 6)), width + data.draw(st.integers(0, 6))
    source = info.with_shape(layout.pack(data.draw(st.integers(1, 2)), spatial, channels))
    check_among_channels(descriptor, source, data.draw(like(info)), sliced)


@pytest.mark.parametrize("pool_type", ["max", "average"])
@given(
    info=types(), size=st.integers(1, 5), pads=st.integers(0, 24), width=st.integers(5, 90), channels=st.integers(1, 3)
)
def test_pooling_slides_along_rows_of_few_channels(pool_type, info, size, pads, width, channels):
    left, right = pads % size, pads // size % size
    descriptor = ann.Pooling2dDescriptor(pool_type, left, right, 1, 0, size, 2, 1, 1, data_layout="NHWC")
    check_against_reference(one_layer(descriptor, info.with_shape((2, 3, width, channels))))


@given(data=st.data(), info=types(), channels=widths, rounding=st.sampled_from(ann.OutputShapeRounding))
def test_dilated_max_pooling(data, info, channels, rounding):
    height, width, stride_y, stride_x, down, across = (data.draw(st.integers(1, 3)) for _ in range(6))
    extents = (height - 1) * down + 1, (width - 1) * across + 1
    pads = [data.draw(st.integers(0, extents[axis] // 2)) for axis in (1, 1, 0, 0)]
    fields = {"data_layout": "NHWC", "dilation_x": across, "dilation_y": down}
    descriptor = ann.Pooling2dDescriptor("max", *pads, width, height, stride_x, stride_y, rounding, **fields)
    spatial = (extent + data.draw(st.integers(2, 20)) for extent in extents)
    check_against_reference(one_layer(descriptor, info.with_shape((2, *spatial, channels))))


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_an_8_bit_average_differs_from_cpuref_only_at_exact_halves(dtype):
    info = ann.TensorInfo((1, 20, 20, 9), dtype, ann.Quantization(0.02, 7))
    x = random_values(info, np.random.default_rng(0))
    network = one_layer(ann.Pooling2dDescriptor("average", 0, 0, 0, 0, 2, 2, 2, 2, data_layout="NHWC"), info)
    means = x.reshape(1, 10, 2, 10, 2, 9).mean((2, 4))
    for (result,) in (compile_network(network)([x]), run_reference(network, [x])):
        assert np.abs(result - means).max() <= 0.5


@pytest.mark.parametrize("method", ann.ResizeMethod)
@given(data=st.data(), info=types(), layout=layouts, channels=widths, sliced=st.booleans())
def test_resize(method, data, info, layout, channels, sliced):
    spatial = data.draw(st.tuples(st.integers(1, 7), st.integers(1, 7)))
    height, width = (data.draw(st.just(2 * size) | st.integers(1, 15)) for size in spatial)
    centres = data.draw(st.sampled_from([(False, False), (True, False), (False, True)]))
    source = info.with_shape(layout.pack(data.draw(st.integers(1, 2)), spatial, channels))
    check_among_channels(
        ann.ResizeDescriptor(width, height, method, layout, *centres), source, data.draw(like(info)), sliced
    )


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize("channels", [3, 17, 37])
def test_float16_is_resized_and_averaged(channels, sliced):
    info = ann.TensorInfo((2, 9, 8, channels), "float16")
    for descriptor in (
        ann.ResizeDescriptor(13, 20, "bilinear", "NHWC"),
        ann.Pooling2dDescriptor("average", 1, 1, 1, 1, 3, 3, 2, 1, data_layout="NHWC"),
    ):
        check_among_channels(descriptor, info, info.with_shape(None), sliced)


def test_a_flat_float16_image_stays_flat():
    levels = np.float16([*range(256), 65504])
    image = np.tile(levels, (1, 3, 5, 1))
    network = one_layer(ann.ResizeDescriptor(23, 7, "bilinear", "NHWC"), ann.TensorInfo(image.shape, image.dtype))
    for isa in available_instruction_sets():
        assert (compile_network(network, isa)([image])[0] == levels).all()


@given(st.data(), types(["float32", *BYTES, "int16"]), layouts, st.sampled_from([1, 2, 5, 21]), widths)
def test_labelling_an_enlarged_image_gives_what_two_steps_give(data, info, layout, channels, width):
    source = info.with_shape(layout.pack(2, (3, data.draw(st.integers(2, 6))), channels))
    image = random_values(source, np.random.default_rng(0))
    if info.quantization:
        image //= 32  # for ties
    else:
        image.flat[5] = np.nan
    resize, axis = ann.ResizeDescriptor(width, 9, "bilinear", layout, True), layout.index("C")
    network = ann.Network()
    network.add_output(
        network.add(ann.ArgMinMaxDescriptor("max", axis), network.add(resize, network.add_input(source)))
    )
    (enlarged,) = compile_network(one_layer(resize, source))([image])
    for isa in available_instruction_sets():
        workload = compile_network(network, isa, threads=3)
        np.testing.assert_array_equal(workload([guarded(image)])[0], enlarged.argmax(axis))
    assert workload.steps[-1].kernel.startswith("bilinear_arg_max")


@given(st.tuples(*[st.integers(1, 5)] * 5), widths, st.sampled_from(["zeros", "border"]), st.booleans())
def test_grid_sample(sizes, channels, outside, align_corners):
    rng, (batch, height, width, *points) = np.random.default_rng(0), sizes
    image = rng.standard_normal((batch, channels, height, width), np.float32)
    grid = rng.uniform(-1.6, 1.6, (batch, *points, 2)).astype(np.float32)
    grid.flat[2:8] = [-1, 1, np.nan, 0, 1e30, -np.inf]
    grid.flat[:2] = 0
    descriptor = ann.GridSampleDescriptor("linear", outside, align_corners)
    check_against_reference(
        one_layer(descriptor, ann.TensorInfo(image.shape), ann.TensorInfo(grid.shape)), [image, grid]
    )


@given(
    st.sampled_from(["float32", "float16"]), st.tuples(*[st.integers(2, 40)] * 4), st.integers(1, 3), st.integers(0, 99)
)
def test_resampling_the_height_and_then_the_width_is_one_step(dtype, sizes, channels, seed):
    network, rng = ann.Network(), np.random.default_rng(seed)
    x = network.add_input(ann.TensorInfo((2, *sizes[:2], channels), dtype))
    for axis, outputs in enumerate(sizes[2:], 1):
        indices = rng.integers(0, x.shape[axis], (outputs, 2 + axis))
        x = network.add(ann.ResampleDescriptor(axis), x, indices, rng.uniform(0.1, 1, indices.shape))
    network.add_output(x)
    assert len(check_against_reference(network)) == 1


def boxes_network(descriptor, image, boxes, batch_indices):
    arrays = [image, np.float32(boxes), batch_indices]
    return one_layer(descriptor, *(ann.TensorInfo(each.shape, each.dtype) for each in arrays)), arrays


@given(st.tuples(*[st.integers(1, 7)] * 4), widths, st.integers(0, 3), st.booleans(), st.integers(0, 99))
def test_roi_align(sizes, channels, ratio, half_pixel, seed):
    rng, (height, width, *bins) = np.random.default_rng(seed), sizes
    boxes = [*rng.uniform(-6, 20, (5, 4)), (-300.3, -90.1, 200.7, 400.2), (3.3, 3.3, 3.3, 3.3)]
    image = rng.standard_normal((2, channels, height, width), np.float32)
    image[1, 0, 0, 0] = np.nan
    descriptor = ann.RoiAlignDescriptor(*bins, ratio, 0.5, half_pixel=half_pixel)
    check_against_reference(*boxes_network(descriptor, image, boxes, rng.integers(0, 2, 7, ["i4", "i8"][seed % 2])))


@pytest.mark.parametrize(("corner", "index"), [(np.nan, 0), (1e30, 0), (2, 1)])
def test_roi_align_checks_its_boxes(corner, index):
    image = np.ones((1, 2, 3, 3), np.float32)
    network, inputs = boxes_network(ann.RoiAlignDescriptor(), image, [[0, 0, 2, corner]], np.int64([index]))
    with pytest.raises(ann.InvalidArgumentError, match="batch index is out of range, or a box has a corner"):
        compile_network(network)(inputs)
