"""The single-step LSTMs: the float one by its formula, and the quantised ones against it."""

import itertools
import math

import numpy as np
import pytest

from armnn_py import layers as L
from armnn_py.graph import Quantization, TensorInfo
from tests.support.layers import Quantized, floats, refusal, run_layer
from tests.support.lstm import BATCH, DEPTH, UNITS, float_parameters, integer_parameters, state_width

SCALES = {f"{gate}_intermediate_scale": 2**-12 for gate in ("input", "forget", "cell", "output")}


def state(width, dtype, scale, zero_point=0):
    info = TensorInfo(None, dtype, Quantization(scale, zero_point))
    return Quantized(info.quantize(np.random.default_rng(width).uniform(-0.9, 0.9, (BATCH, width))), info.quantization)


def real(operand):
    return TensorInfo(None, operand.values.dtype, operand.quantization).dequantize(operand.values)


def q_lstm_operands(descriptor):
    x = state(DEPTH, "int8", 1 / 128, 2)
    states = state(state_width(descriptor), "int8", 1 / 64, -3), state(UNITS, "int16", 2**-13)
    return [x, *states, *integer_parameters(descriptor, x.quantization)]


def test_a_coupled_cell_without_activation_by_its_formula():
    # Each gate is its bias alone: forget 3/4, candidate 8, output 1/2.
    weights, biases = [floats([[0]])] * 6, floats([[math.log(3)], [8], [0]])
    scratch, h, c, output = run_layer(
        L.LstmDescriptor(activation_func=0), *floats([[[1]], [[1]], [[4]]]), *weights, *biases
    )
    np.testing.assert_allclose([c, h, output], [[[5]], [[2.5]], [[2.5]]], rtol=1e-6)
    np.testing.assert_allclose(scratch, [[5, 0.25, 2.5]], rtol=1e-6)
    assert not np.shares_memory(h, output)


@pytest.mark.parametrize("parts", list(itertools.product([False, True], repeat=4)), ids=str)
def test_q_lstm_follows_the_float_cell(parts):
    descriptor = L.QLstmDescriptor(*parts, 0.7, 0.9, hidden_state_scale=1 / 128, hidden_state_zero_point=1, **SCALES)
    operands = q_lstm_operands(descriptor)
    h, c, _ = run_layer(descriptor, *operands)
    _, real_h, real_c, _ = run_layer(L.LstmDescriptor(*parts, 4, 0.7, 0.9), *map(real, operands))
    np.testing.assert_allclose(real(operands[1]._replace(values=h)), real_h, atol=(3 if parts[2] else 1) / 64)
    np.testing.assert_allclose(real(operands[2]._replace(values=c)), real_c, atol=2e-3)


def test_quantized_lstm_follows_the_float_cell():
    descriptor, twin = L.QuantizedLstmDescriptor(), L.LstmDescriptor(cifg_enabled=False, activation_func=4)
    x, h, c = state(DEPTH, "uint8", 1 / 128, 128), state(UNITS, "uint8", 1 / 128, 128), state(UNITS, "int16", 2**-11)
    named = dict(
        zip(descriptor.parameter_names(), integer_parameters(descriptor, x.quantization, "uint8"), strict=True)
    )
    new_c, new_h = run_layer(descriptor, x, c, h, *named.values())
    _, real_h, real_c, _ = run_layer(twin, *map(real, [x, h, c, *map(named.get, twin.parameter_names())]))
    np.testing.assert_allclose(real(h._replace(values=new_h)), real_h, atol=1 / 128)
    np.testing.assert_allclose(real(c._replace(values=new_c)), real_c, atol=2 * 2**-11)


def test_quantised_weights_serve_a_float_sequence_and_no_steps_keep_the_state():
    descriptor = L.UnidirectionalSequenceLstmDescriptor(activation_func=4)
    h = c = real(state(UNITS, "int8", 1 / 128))
    weights, x = integer_parameters(descriptor, Quantization(0.01)), np.ones((BATCH, 3, DEPTH), "f4")
    exact = run_layer(descriptor, x, h, c, *float_parameters(descriptor))[2]
    np.testing.assert_allclose(run_layer(descriptor, x, h, c, *weights)[2], exact, atol=0.01)
    np.testing.assert_array_equal(run_layer(descriptor, x[:, :0], h, c, *weights)[0], h)


def test_missing_quantisation_is_refused_by_name():
    descriptor = L.QLstmDescriptor(hidden_state_scale=0.01, **SCALES)
    operands = q_lstm_operands(descriptor)
    assert refusal(descriptor, *operands) is None
    assert "hidden_state_scale" in refusal(descriptor.replace(hidden_state_scale=0), *operands)
    assert "cell_intermediate_scale" in refusal(descriptor.replace(cell_intermediate_scale=math.nan), *operands)
    assert "input_to_forget_weights" in refusal(descriptor, *operands[:3], real(operands[3]), *operands[4:])
