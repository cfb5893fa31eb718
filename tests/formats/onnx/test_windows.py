"""Convolution, pooling and resizing against ONNX Runtime, with drawn shapes and attributes."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.onnx import Fed, check, floats, ints, single

small = st.integers(1, 3)


def per_axis(rank, low, high):
    return st.lists(st.integers(low, high), min_size=rank, max_size=rank)


@st.composite
def windows(draw, ranks=(1, 2, 2, 3), auto_pads=("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")):
    """An input's spatial sizes, and attributes whose window fits in them."""
    rank, auto_pad = draw(st.sampled_from(ranks)), draw(st.sampled_from(auto_pads))
    kernel = draw(per_axis(rank, 1, 3))
    attributes = {"kernel_shape": kernel, "auto_pad": auto_pad}
    attributes["strides"] = [draw(st.integers(1, size if "SAME" in auto_pad else 3)) for size in kernel]
    if auto_pad == "NOTSET":
        attributes["pads"] = [draw(st.integers(0, size - 1)) for size in kernel * 2]
        attributes["dilations"] = draw(per_axis(rank, 1, 2))
    return draw(per_axis(rank, 5, 8)), attributes


def image(batch, channels, lengths, is_open):
    return Fed(floats(batch, channels, *lengths), (0, *range(2, 2 + len(lengths))) if is_open else ())


@given(windows(), small, small, small, small, st.booleans(), st.booleans())
def test_conv(window, batch, groups, depth, filters, has_bias, is_open):
    lengths, attributes = window
    weights, bias = floats(groups * filters, depth, *attributes["kernel_shape"]), floats(groups * filters)
    x = image(batch, groups * depth, lengths, is_open)
    check("Conv", x, weights, bias if has_bias else None, group=groups, **attributes)


@given(windows(), small, small, small, st.booleans(), st.data())
def test_conv_transpose(window, groups, depth, filters, is_open, data):
    lengths, attributes = window
    if "SAME" not in attributes["auto_pad"]:
        attributes["output_padding"] = [data.draw(st.integers(0, step - 1)) for step in attributes["strides"]]
    weights, bias = floats(groups * depth, filters, *attributes["kernel_shape"]), floats(groups * filters)
    check("ConvTranspose", image(2, groups * depth, lengths, is_open), weights, bias, group=groups, **attributes)


@pytest.mark.parametrize("size", [(8, 9), (9, 8), (7, 7), (8, 9, 7), (9, 7, 8)])
def test_conv_transpose_to_a_stated_size(size):
    x, weights = Fed(floats(1, 2, *[4] * len(size))), floats(2, 3, *[3] * len(size))
    check("ConvTranspose", x, weights, strides=[2] * len(size), output_shape=size)


def test_a_nan_in_a_transposed_volume_reaches_only_its_window():
    x = floats(1, 2, 4, 4, 4)
    x[0, 1, 2, 1, 3] = np.nan
    check("ConvTranspose", Fed(x), floats(2, 3, 3, 2, 2), strides=(2, 2, 2))


@pytest.mark.parametrize(
    ("image", "block", "count", "attributes"),
    [
        ([9], [3], 3, {"strides": [3]}),
        ([5, 6], [2, 3], 16, {}),
        ([7, 8], [3, 2], 9, {"strides": [2, 3], "dilations": [2, 1], "pads": [1, 0, 2, 1]}),
        ([3, 4, 5], [2, 1, 2], 32, {}),
    ],
)
def test_col2im(image, block, count, attributes):
    x = Fed(floats(2, 3 * int(np.prod(block)), count), (0,))
    check("Col2Im", x, np.int64(image), np.int64(block), **attributes)


@given(windows(), st.booleans(), st.booleans(), st.sampled_from(["y", "y indices"]), st.integers(0, 1))
def test_max_pool(window, is_open, ceil, outputs, order):
    lengths, attributes = window
    attributes["ceil_mode"] = ceil and attributes["auto_pad"] == "NOTSET"
    check("MaxPool", image(2, 3, lengths, is_open), outputs=outputs, storage_order=order, **attributes)


@given(windows(), st.booleans(), st.booleans(), st.booleans())
def test_average_pool(window, is_open, ceil, counts_padding):
    lengths, attributes = window
    attributes["ceil_mode"] = ceil and attributes["auto_pad"] == "NOTSET"
    if ceil and counts_padding:
        attributes.pop("dilations", None)
    check("AveragePool", image(2, 3, lengths, is_open), count_include_pad=counts_padding, **attributes)


@given(windows(), small)
def test_lp_pool(window, p):
    check("LpPool", image(1, 2, window[0], False), p=p, **window[1])


@given(
    per_axis(2, 1, 9),
    st.one_of(per_axis(2, 2, 14), st.lists(st.sampled_from([0.5, 0.75, 1.5, 2.0, 3.0]), min_size=2, max_size=2)),
    st.sampled_from(["nearest", "nearest", "linear", "cubic"]),
    st.sampled_from(["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"]),
    st.sampled_from(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    st.booleans(),
)
def test_resize(lengths, target, mode, transformation, rounding, is_open):
    if isinstance(target[0], int):
        operands, sizes = (None, ints(2, 3, *target)), target
    else:
        operands, sizes = (np.float32([1, 1, *target]),), [int(a * b) for a, b in zip(lengths, target, strict=True)]
    assume(min(sizes) > 0 and all(a != b for a, b in zip(sizes, lengths, strict=True)))
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    check("Resize", image(2, 3, lengths, is_open), None, *operands, **attributes)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("operator", "opset", "scales"),
    [("Upsample", 9, (1, 1, 2, 3)), *(("Resize", 10, (1, 1, *each)) for each in [(0.6, 0.5), (1.5, 2), (2, 0.7)])],
)
def test_old_resizes(operator, opset, scales, mode):
    check(operator, Fed(floats(1, 2, 5, 6)), np.float32(scales), opset=opset, mode=mode)


@pytest.mark.parametrize(
    ("length", "transformation", "rounding", "picks"),
    [
        (20, "half_pixel", "round_prefer_ceil", [1, 5, 8, 11, 15, 18]),
        (20, "half_pixel", "round_prefer_floor", [1, 4, 8, 11, 14, 18]),
        (15, "asymmetric", "round_prefer_ceil", [0, 4, 8, 11]),
    ],
)
def test_a_tie_that_float32_misses_is_still_a_tie(length, transformation, rounding, picks):
    attributes = {"coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    proto, inputs = single("Resize", Fed(np.arange(length, dtype="f4")), None, None, ints(len(picks)), **attributes)
    assert ann.load(proto.SerializeToString()).run(inputs)[0].tolist() == picks


def test_nan_stays_within_the_filter_of_an_antialiased_resize():
    x = np.where(np.arange(25) == 8, np.nan, 1).astype("f4")
    proto, inputs = single("Resize", Fed(x), None, None, ints(10), mode="linear", antialias=1)
    centres = (np.arange(10) + 0.5) * 2.5 - 0.5
    np.testing.assert_array_equal(np.isnan(ann.load(proto.SerializeToString()).run(inputs)[0]), abs(centres - 8) < 2.5)


@pytest.mark.parametrize(
    ("mode", "transformation", "rounding"),
    [
        ("nearest", "asymmetric", "floor"),
        ("nearest", "half_pixel", "round_prefer_floor"),
        ("linear", "pytorch_half_pixel", "floor"),
        ("linear", "align_corners", "floor"),
    ],
)
@pytest.mark.parametrize("scales", [(1, 1, 2, 2), (1, 2, 2, 1)])
def test_common_resizes_are_one_layer(mode, transformation, rounding, scales):
    attributes = {"mode": mode, "coordinate_transformation_mode": transformation, "nearest_mode": rounding}
    proto, _ = single("Resize", Fed(floats(1, 5, 7, 9)), None, np.float32(scales), **attributes)
    assert [layer.type for layer in ann.read_network(proto.SerializeToString())] == ["Input", "Resize", "Output"]


@given(
    st.sampled_from(["linear", "nearest", "cubic"]), st.sampled_from(["zeros", "border", "reflection"]), st.booleans()
)
def test_grid_sample(mode, outside, corners):
    grid = np.tanh(floats(2, 4, 5, 2)) * (1 if mode == "cubic" else 2.5)
    check("GridSample", Fed(floats(2, 3, 6, 7)), Fed(grid), mode=mode, padding_mode=outside, align_corners=corners)


@given(st.sampled_from([10, 16]), st.integers(0, 2), small, small)
def test_roi_align(opset, ratio, height, width):
    boxes = np.float32([[1, 2, 9, 13], [-3, 0, 20, 5], [4, 4, 4.5, 4.5]])
    attributes = {"sampling_ratio": ratio, "output_height": height, "output_width": width, "spatial_scale": 0.5}
    check("RoiAlign", Fed(floats(2, 3, 7, 8)), Fed(boxes), Fed(ints(1, 0, 1)), opset=opset, **attributes)
