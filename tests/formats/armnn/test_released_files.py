"""Files that release 0.1 wrote. Later releases must keep reading them, so they are never written again."""

from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.armnn import serialize
from tests.support.armnn_examples import form, run, s8

FILES = {None: "written_by_0.1.armnn", "20.08": "written_by_0.1_for_20.08.armnn"}


def small_network():
    network, scales = ann.Network(), np.float32([0.5, 0.25])
    image = network.add_input(s8(1, 2, 2, 1, scale=1, zero_point=-3), "image", binding_id=7)
    filters = network.add_constant(np.int8([[[[2, -4], [4, 8]]]]), ann.Quantization(scales, 0, 3))
    bias = network.add_constant(np.int32([2, 4]), ann.Quantization(scales, 0, 0))
    depthwise = ann.DepthwiseConvolution2dDescriptor(bias_enabled=True, data_layout="NHWC")
    real = network.add(ann.DequantizeDescriptor(), network.add(depthwise, image, filters, bias, name="depthwise"))
    network.add_output(network.add(ann.TransposeDescriptor((0, 3, 1, 2)), real, name="transpose"), "planes")
    return network


@pytest.mark.parametrize("target", FILES)
def test_a_released_file_is_read_as_it_was_meant(target):
    network = ann.read_network(Path(__file__).with_name(FILES[target]))
    assert form(network) == form(small_network())
    assert run(network, np.int8([-2, -1, 0, 1]).reshape(1, 2, 2, 1))[0].ravel().tolist() == [6, 12, 4, 6]


@pytest.mark.parametrize("target", FILES)
def test_the_writer_gives_the_released_bytes(target):
    assert serialize(small_network(), target) == Path(__file__).with_name(FILES[target]).read_bytes()
