from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.backends.accelerated.matmul import strassen
from tests.support.accelerated import check_against_reference, compile_network

RNG = np.random.default_rng(0)
WEIGHTS, ROWS = RNG.standard_normal((256, 256), np.float32), RNG.standard_normal((64, 256), np.float32)


def layer(rows, weights, followers=()):
    network = ann.Network()
    x, bias = network.add_input(ann.TensorInfo((1, rows, len(weights)))), weights[0] + 1
    y = network.add(ann.FullyConnectedDescriptor(True), x, weights, bias)
    for name in followers:
        if name == "add":
            y = network.add(ann.AdditionDescriptor(), y, network.add_input(y.info))
        else:
            y = network.add(ann.ActivationDescriptor(name), y)
    network.add_output(y)
    return network


def kernel_of(workload):
    return workload.steps[0].kernel.split("_")[0]


@given(
    st.sampled_from([2, 13, 64, 131]),
    st.sampled_from([256, 288]),
    st.sampled_from([256, 321, 400]),
    st.sampled_from([(), ("gelu",), ("add", "relu"), ("swish", "add")]),
    st.sampled_from([4, 30, 256]),
)
def test_any_band_and_epilogue(rows, depth, columns, followers, band_rows):
    network = layer(rows, np.random.default_rng(1).standard_normal((depth, columns), np.float32), followers)
    with mock.patch.object(strassen, "_band_rows", return_value=min(band_rows, rows)):
        assert check_against_reference(network, tolerance=2e-5) == ["strassen_f32"]


@pytest.mark.parametrize("isa", available_instruction_sets())
@pytest.mark.parametrize("factor", [np.nan, np.inf, 1e9])
def test_a_wild_row_does_not_spoil_its_partner(isa, factor):
    workload, x = compile_network(layer(64, WEIGHTS), isa), ROWS.copy()
    x[5, 7] *= factor
    assert kernel_of(workload) == "strassen"
    got, want = np.delete(workload([x[None]])[0], 5, 0), np.delete(ROWS @ WEIGHTS + WEIGHTS[0] + 1, 5, 0)
    np.testing.assert_allclose(got, want, atol=1e-3)


def test_features_of_very_different_sizes_take_the_usual_product():
    weights = WEIGHTS.copy()
    weights[9] *= 1e-6
    assert kernel_of(compile_network(layer(64, weights))) == "convolution"


@pytest.mark.parametrize(("first", "kernel"), [(3, "convolution"), (64, "strassen")])
def test_only_the_first_shape_pays_for_the_sums_of_the_weights(first, kernel):
    model = ann.load(layer(-1, WEIGHTS), threads=1)
    model.run(ROWS[None, :first])
    assert model.profile(np.tile(ROWS, (1, 2, 1)))[0].kernel.startswith(kernel)


def test_the_option_that_saves_memory_turns_it_off():
    assert kernel_of(compile_network(layer(64, WEIGHTS), WinogradEnabled=False)) == "convolution"
