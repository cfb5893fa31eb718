"""PReLU's slopes and squeeze-excite's factors, which convolutions apply to the channels of a band in cache."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from armnn_py.backends.accelerated.convolution import winograd
from armnn_py.backends.accelerated.lowering import convolution
from armnn_py.layers import MultiplicationDescriptor, SliceDescriptor
from tests.support.accelerated import check_against_reference, compile_network, random_values
from tests.support.convolutions import Builder, channel_counts, dtypes, seeds

CHAIN_STEPS = 8
SAME = {"padding": "same_upper"}
MAKERS = {
    "narrow": lambda b: b.convolution(b.input(1, 2, 75, 5), 2, (1, 5), **SAME),
    "one column": lambda b: b.convolution(b.input(2, 37, 1, 4), 12, (3, 1), **SAME),
    "narrow groups": lambda b: b.convolution(b.input(1, 4, 5, 9), 15, (3, 3), 3, **SAME),
    "wide groups": lambda b: b.convolution(b.input(1, 3, 4, 64), 70, groups=2),
    "transposed": lambda b: b.convolution(b.input(1, 4, 6, 5), 3, (2, 2), transposed=True, stride_x=2, stride_y=2),
    "winograd": lambda b: b.convolution(b.input(1, 9, 7, 16), 70, (3, 3), **SAME),
    "multiplier": lambda b: b.depthwise(b.input(1, 6, 7, 5), multiplier=2),
    "fully connected": lambda b: b.fully_connected(b.input(3, 20), 150, 20),
}


def families(kernels):
    return [name.rsplit("_", 1)[0] for name in kernels if not name.startswith("flip")]


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("maker", MAKERS)
def test_prelu_joins_every_kind_of_convolution(dtype, maker):
    b = Builder(dtype)
    with mock.patch.object(winograd, "_by_cost", return_value=[2, None]):
        kernels = check_against_reference(b.finish(b.prelu(MAKERS[maker](b))), steps=CHAIN_STEPS)
    assert "binary" not in families(kernels)


@pytest.mark.parametrize(("shape", "joins"), [((), True), ((1, 1, 6), True), ((6, 1), False), ((6, 6, 6), False)])
def test_only_slopes_by_channel_join(shape, joins):
    b = Builder("float32")
    kernels = check_against_reference(b.finish(b.prelu(b.convolution(b.input(1, 6, 6, 3), 6), shape)))
    assert families(kernels) == (["convolution"] if joins else ["convolution", "binary"])


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_bottleneck_with_prelu_is_one_step(dtype):
    b = Builder(dtype, narrow=True)
    y = b.prelu(b.depthwise(b.prelu(b.convolution(b.input(1, 25, 9, 8), 124)), **SAME))
    kernels = check_against_reference(b.finish(b.prelu(b.convolution(y, 8))), steps=CHAIN_STEPS)
    assert families(kernels) == ["separable"]


def excited(dtype, seed, shape, columns):
    b = Builder(dtype, seed)
    x, factors = b.input(*shape[:3], shape[3] + seed % 2), b.input(shape[0], 1, 1, shape[3])
    x = b.network.add(SliceDescriptor((0, 0, 0, 0), shape), x)
    operands = (x, factors) if seed % 3 else (factors, x)
    y = b.convolution(b.network.add(MultiplicationDescriptor(), *operands, output_info=b.info()), columns)
    return b.finish(b.add(y, b.input(*y.shape)))


@given(dtypes, st.integers(2, 25), st.integers(1, 25), channel_counts, channel_counts, seeds)
def test_a_projection_scales_its_input_and_changes_no_bit(dtype, height, width, channels, columns, seed):
    network = excited(dtype, seed, (1, height, width, channels), columns)
    inputs = [random_values(layer.output.info, np.random.default_rng(seed)) for layer in network.inputs]
    with mock.patch.object(convolution, "repays_scaling", return_value=False):
        (apart,) = compile_network(network)(inputs)
    with mock.patch.object(convolution, "repays_scaling", return_value=True):
        assert "binary" not in families(check_against_reference(network, inputs, steps=CHAIN_STEPS))
        np.testing.assert_array_equal(compile_network(network)(inputs)[0], apart)


@pytest.mark.parametrize(
    ("shape", "fuses"), [((1, 14, 14, 16), True), ((1, 7, 7, 16), False), ((2, 14, 14, 16), False)]
)
def test_only_one_large_image_is_scaled_by_its_projection(shape, fuses):
    steps = compile_network(excited("float32", 0, shape, 8)).steps
    assert any(step.kernel.startswith("binary") for step in steps) != fuses
