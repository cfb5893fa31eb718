"""Operators that read images at computed places, or cut them."""

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import Fed, check, floats, load, single

IMAGE = Fed(floats(2, 4, 7, 8), (0, 2))


@pytest.mark.parametrize(("groups", "offset_groups", "has_mask"), [(1, 1, False), (2, 1, True), (4, 2, True)])
def test_deform_conv(groups, offset_groups, has_mask):
    window = {"strides": (2, 1), "dilations": (1, 2), "pads": (1, 0, 2, 1)}
    offsets, mask = (Fed(2 * floats(2, offset_groups * 6 * each, 4, 7), (0,)) for each in (2, 1))
    operands = IMAGE, floats(8, 4 // groups, 3, 2), offsets, floats(8), mask if has_mask else None
    check("DeformConv", *operands, opset=22, group=groups, offset_group=offset_groups, **window)


@pytest.mark.parametrize("rank", [2, 3])
def test_whole_offsets_give_an_exact_convolution(rank):
    x, weights = Fed(np.round(9 * floats(1, 2, *[7] * rank))), np.round(floats(3, 2, *[2] * rank))
    offsets = Fed(np.ones((1, rank * 2**rank, *[6] * rank), np.float32))
    proto, inputs = single("DeformConv", x, weights, offsets)
    padded, _ = single("Conv", x, weights, pads=[0] * rank + [1] * rank)
    expected = load(padded, backends=["CpuRef"]).run(x.array)[0][:, :, *[slice(1, None)] * rank]
    np.testing.assert_array_equal(load(proto).run(inputs)[0], expected)


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("size", [(3, 5), (1, 2)])
def test_crop_and_resize(mode, size):
    boxes = np.float32([[0, 0, 1, 1], [0.1, 0.2, 0.8, 0.6], [0.9, 0.7, 0.3, 0.1], [-0.2, 0.5, 0.7, 1.3]])
    operands = IMAGE, Fed(boxes, (0,)), Fed(np.int32([1, 0, 0, 1]), (0,)), np.int32(size)
    check("com.microsoft.CropAndResize", *operands, mode=mode, extrapolation_value=7.0)


def test_crop_and_resize_checks_the_batch_index():
    operands = IMAGE, np.float32([[0, 0, 1, 1]]), Fed(np.int32([2**30])), np.int32([2, 2])
    proto, inputs = single("com.microsoft.CropAndResize", *operands)
    with pytest.raises(ann.InvalidArgumentError, match="out of range"):
        load(proto).run(inputs)


@pytest.mark.parametrize("scale", [None, (2, 3)])
def test_crop(scale):
    check("Crop", IMAGE, opset=8, border=(1, 2, 0, 3), scale=scale)


def test_image_scaler():
    check("ImageScaler", IMAGE, opset=8, scale=0.25, bias=(1.0, -2.0, 3.0, 0.5))
