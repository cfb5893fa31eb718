"""Faults too rare for the first cases of the fuzzer to meet."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.armnn import serialize
from tests.support.accelerated import check_against_reference
from tests.support.armnn_examples import f32, one_layer, u8, weights


@pytest.mark.parametrize("field", ["dilation_y", "stride_x", "pad_top"])
def test_a_window_beyond_31_bits_is_refused(field):
    descriptor = ann.DepthwiseConvolution2dDescriptor(data_layout="NHWC", padding="same_upper", **{field: 2**63 - 1})
    with pytest.raises(ann.LayerValidationError, match="31 bits"):
        one_layer(descriptor, f32(1, 8, 8, 4), weights(1, 1, 3, 4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("x", [f32(1, 3), u8(1, 3, scale=3e38)], ids=["float", "quantised"])
def test_scales_that_overflow_raise_no_warning(x):
    matrix, bias = (np.full((3, 2), 200, np.uint8), ann.Quantization(3e38)), (np.int32([1, 2]), ann.Quantization(1.0))
    content = serialize(one_layer(ann.FullyConnectedDescriptor(bias_enabled=True), x, matrix, bias))
    (result,) = ann.load(content).run(np.full(x.shape, 130, x.dtype))
    assert (result == (255 if x.quantization else np.inf)).all()


def test_every_nan_stays_one_in_float16():
    values = np.int32([0x7FFFFFFF, -1, 0x7FC00000, 0x7FFFF000]).view(np.float32)
    check_against_reference(one_layer(ann.ConvertFp32ToFp16Descriptor(), f32(4)), [values])
